import type { Dialect, OwnPool } from "../database/dialect.js";
import type { Attempt } from "../worker/results.js";

/** No real wait is half as long. */
const PARKED_MS = 10_000 * 365 * 86_400_000;
const MAX_LISTED = 100_000;

/** Each value as text, or undefined if it is NULL or empty. */
type Row = (string | undefined)[];

/** Reads effects, and moves their times. It changes no state, so what follows is still for Onceward to decide. */
export class Schedule {
  private readonly queue: string;
  private readonly view: string;

  constructor(
    private readonly pool: OwnPool,
    private readonly dialect: Dialect,
  ) {
    [this.queue, this.view] = [`${dialect.prefix}effect_queue`, `${dialect.prefix}effects`];
  }

  /** JSON is read as text, since the driver would round its numbers. */
  effects(type: string, eventId: string | undefined): Promise<Row[]> {
    const columns =
      "e.key, event_id, recipient, ordering_key, state, attempts, last_error, concat(payload), concat(response)";
    const [condition, values] = eventId === undefined ? ["", [type]] : ["AND event_id = ?", [type, eventId]];
    return this.run(
      `SELECT ${columns} FROM ${this.view} e WHERE type = ? ${condition} ORDER BY id LIMIT ${MAX_LISTED}`,
      values,
    );
  }

  /** Ages each effect by what remains of its wait. */
  async skipWaits(types: string[]): Promise<void> {
    await this.unpark(); // In case an earlier run was killed.
    const now = Number((await this.run(`SELECT ${this.dialect.nowMs}`))[0]?.[0]);
    const aged = ["sent_at", "keyed_at", "doubt_until"].map((time) => `${time} = ${time} - (due_at - ${now})`);
    const waiting = `state <> 'sending' AND due_at > ${now} AND type IN (${marks(types)})`;
    await this.run(`UPDATE ${this.queue} SET ${aged.join(", ")}, due_at = ${now} WHERE ${waiting}`, types);
  }

  /** Puts off the effect's next call until {@link unpark}, since a random backoff can be as short as nothing. */
  async park({ type, eventId, recipient = "" }: Attempt): Promise<void> {
    const find = `SELECT id FROM ${this.view} WHERE type = ? AND event_id = ? AND recipient = ?`;
    for (const [id = ""] of await this.run(find, [type, eventId, recipient])) {
      await this.run(`UPDATE ${this.queue} SET due_at = due_at + ${PARKED_MS} WHERE id = ?`, [id]);
    }
  }

  async unpark(): Promise<void> {
    await this.run(`UPDATE ${this.queue} SET due_at = due_at - ${PARKED_MS} WHERE due_at > ${PARKED_MS / 2}`);
  }

  /** Those of the types that have an effect due. */
  async dueTypes(types: string[]): Promise<string[]> {
    const due = `due_at <= ${this.dialect.nowMs} AND type IN (${marks(types)})`;
    return (await this.run(`SELECT DISTINCT type FROM ${this.queue} WHERE ${due}`, types)).map(([type = ""]) => type);
  }

  private async run(sql: string, parameters: string[] = []): Promise<Row[]> {
    const rows = (await this.pool.run((query) => query(sql, parameters))) as (string | number | Buffer | null)[][];
    return rows.map((row) => row.map((value) => value?.toString() || undefined));
  }
}

function marks(values: unknown[]): string {
  return values.map(() => "?").join(", ");
}

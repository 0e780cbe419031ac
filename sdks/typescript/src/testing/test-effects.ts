import { AssertionError, deepStrictEqual } from "node:assert";

import { type Id, idText, optional } from "../arguments.js";
import type { Effect, EnqueueOptions } from "../effect.js";
import { OncewardError } from "../errors.js";
import { parseJson } from "../json.js";
import type { Onceward } from "../onceward.js";
import type { Runtime } from "../runtime.js";
import { now, within } from "../time.js";
import { type Attempt, Outcome, type Result } from "../worker/results.js";
import { Schedule } from "./schedule.js";

const POLL_WAIT_MS = 10;
/** When no call comes for this long, a circuit may be open. */
const STALL_MS = 300;
const PATIENCE_MS = 60_000;
const MAX_CALLS = 10_000;
const MAX_QUOTED = 20;

/** An effect as it is now. */
export interface EnqueuedEffect {
  key: string;
  eventId: string;
  recipient: string | undefined;
  orderingKey: string | undefined;
  /** Such as `pending`, `succeeded`, `failed` or `unknown`. */
  state: string;
  attempts: number;
  lastError: string | undefined;
  /** As `parseJson` reads it. So is the response. */
  payload: unknown;
  response: unknown;
}

/** Starts an Onceward whose handlers run only when the test says so. A later `ow.start()` changes nothing. */
export async function testEffects<Tx extends object>(ow: Onceward<Tx>): Promise<TestEffects<Tx>> {
  await ow.runtime.start("manual");
  if (ow.runtime.mode !== "manual") throw new OncewardError("Call testEffects(ow) before ow.start().");
  return new TestEffects(ow.runtime);
}

/** Shows what the application has committed, and runs it through a real Onceward. It works with any test runner. */
export class TestEffects<Tx extends object> {
  private readonly schedule: Schedule;
  private lastRun: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(private readonly runtime: Runtime<Tx>) {
    this.schedule = new Schedule(runtime.pool, runtime.settings.dialect);
  }

  /** The effects of a type in any state, oldest first, up to 100,000. With an event id, only that event's. */
  async enqueued(effect: { type: string }, eventId?: Id): Promise<EnqueuedEffect[]> {
    const rows = await this.schedule.effects(
      effect.type,
      optional(eventId, (id) => idText("event id", id)),
    );
    return rows.map(
      ([key = "", eventId = "", recipient, orderingKey, state = "", attempts, lastError, payload, response]) => ({
        key,
        eventId,
        recipient,
        orderingKey,
        state,
        attempts: Number(attempts),
        lastError,
        payload: optional(payload, parseJson),
        response: optional(response, parseJson),
      }),
    );
  }

  /** Takes what `enqueue` takes. Checks the key, the payload and the ordering key, and returns the effect. */
  async assertEnqueued<P>(
    effect: Effect<Tx, P>,
    eventId: Id,
    payload: NoInfer<P>,
    options: EnqueueOptions = {},
  ): Promise<EnqueuedEffect> {
    const recipient = optional(options.recipient, String);
    const found = (await this.enqueued(effect, eventId)).find((other) => other.recipient === recipient);
    if (!found) {
      const others = (await this.enqueued(effect)).slice(0, MAX_QUOTED).map(({ key }) => key);
      const wanted = `${effect.type}${recipient === undefined ? "" : ` for ${recipient}`}`;
      fail(`The event ${String(eventId)} enqueued no ${wanted}. Of that type there are [${others.join(", ")}].`);
    }
    deepStrictEqual(
      { payload: found.payload, orderingKey: found.orderingKey },
      { payload: parseJson(effect.payloads.write(payload)), orderingKey: optional(options.orderingKey, String) },
    );
    return found;
  }

  /** Fails if the event has an effect of this type, with any recipient or payload. */
  async assertNotEnqueued(effect: { type: string }, eventId: Id): Promise<void> {
    const [found] = await this.enqueued(effect, idText("event id", eventId));
    if (found) fail(`${found.key} was enqueued.`);
  }

  /**
   * Skips every delay, backoff, pause and lookup's wait, and makes the next call of each effect that has a handler
   * here, one at a time. Effects that the calls enqueue or unblock are run too. A retry or a lookup takes another run.
   *
   * @returns the calls that were made, in order, all of them recorded
   */
  runDue(): Promise<Attempt[]> {
    return this.runInTurn((_, result) => result);
  }

  /** As {@link runDue}, but Onceward never hears how a send ended: each handler runs, and its effect is in doubt. */
  runDueLosingAnswers(): Promise<Attempt[]> {
    return this.runInTurn(({ kind }, result) =>
      kind === "send" ? Outcome.unknown("the test lost the answer") : result,
    );
  }

  private runInTurn(reported: (attempt: Attempt, result: Result) => Result): Promise<Attempt[]> {
    const run = this.lastRun.then(() => this.run(reported));
    this.lastRun = run.catch(() => undefined);
    return run;
  }

  private async run(reported: (attempt: Attempt, result: Result) => Result): Promise<Attempt[]> {
    const { worker, handlers, around } = this.runtime;
    if (!worker) throw new OncewardError("This Onceward has no handlers, or has been stopped.");
    const types = handlers.map(({ type }) => type);
    const made: Attempt[] = [];
    this.runtime.around = async (attempt, call) => {
      made.push(attempt);
      return reported(attempt, await around(attempt, call));
    };
    try {
      await this.schedule.skipWaits(types);
      for (let lastCallAt = now(), resumeAt = now() + STALL_MS; (await this.schedule.dueTypes(types)).length > 0;) {
        if (made.length >= MAX_CALLS) fail(`Effects are still due after ${MAX_CALLS} calls.`);
        if (now() - lastCallAt > PATIENCE_MS) fail("Effects are due, but no call came for a minute.");
        if (now() > resumeAt) {
          await this.resume(await this.schedule.dueTypes(types));
          resumeAt = now() + STALL_MS;
        }
        const count = made.length;
        await within(PATIENCE_MS, worker.runNext(POLL_WAIT_MS), () => fail("A handler has not returned in a minute."));
        for (const attempt of made.slice(count)) {
          await this.schedule.park(attempt);
          [lastCallAt, resumeAt] = [now(), now() + STALL_MS];
        }
      }
      return made;
    } finally {
      this.runtime.around = around;
      await this.schedule.unpark();
    }
  }

  /** After a few tests of failures, a circuit would hold the next test's call back for up to 30 minutes. */
  private async resume(types: string[]): Promise<void> {
    for (const { declaration } of this.runtime.handlers.filter(({ type }) => types.includes(type))) {
      await this.runtime.command(
        "providers",
        "resume",
        "--operator=test",
        "--reason=runDue",
        "--",
        declaration.provider,
      );
    }
  }
}

function fail(message: string): never {
  throw new AssertionError({ message });
}

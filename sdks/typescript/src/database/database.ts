import { setTimeout as sleep } from "node:timers/promises";

import { notATransaction, PartialCommitError, TransactionError } from "../errors.js";
import { within } from "../time.js";
import { type Argument, type Dialect, type Named, onlyValue } from "./dialect.js";
import type { Driver, Isolation, Query } from "./driver.js";
import { errorCodes } from "./error-codes.js";
import { lend } from "./lend.js";
import { Watched } from "./watched.js";

const MAX_TRIES = 10;

/** The application's transaction, as one of Onceward's calls sees it. */
export interface Session {
  call(routine: string, required: Argument[], optional?: Named): Promise<string>;
  /** Undefined unless Onceward began the transaction. */
  readonly owned: Owned | undefined;
}

/** What has happened in a transaction that Onceward began. */
export interface Owned {
  readonly calls: [name: string, result: Watched<unknown>][];
  readonly received: [consumer: string, eventId: string][];
  hasEnqueued: boolean;
}

export interface Plan<T> {
  timeoutMs: number;
  isolation?: Isolation | undefined;
  /** Runs after the work, unless that has failed or run out of time. It throws to roll back. */
  last?: (query: Query, value: T) => Promise<void>;
  /** Is told how far the transaction has come, which says what a failure means. */
  onStage?: (stage: Stage) => void;
}

export type Stage = "beginning" | "working" | "committing";

/** The application's database, reached through the application's own driver. */
export class Database<Tx extends object> {
  private readonly owned = new WeakMap<Tx, Owned>();

  constructor(
    private readonly driver: Driver<Tx>,
    readonly dialect: Dialect,
    private readonly onEnqueued: () => void,
  ) {}

  /**
   * Runs one of the library's calls in the application's transaction. A call that nobody awaits is an error, because
   * its promise counts as true, and its refusal or its statement would come after the commit.
   */
  join<T>(tx: Tx, name: string, work: (session: Session) => Promise<T>): Promise<T> {
    const owned = this.owned.get(tx);
    const start = async (): Promise<T> => {
      const query = this.driver.queryIn(tx);
      const { isInTransaction } = this.dialect;
      const call: Session["call"] = async (...parameters) => {
        if (!owned && isInTransaction && !(await isInTransaction(query))) {
          throw notATransaction("It was never begun, or a commit, a rollback or a deadlock has ended it.");
        }
        return this.dialect.call(query, ...parameters);
      };
      return work({ owned, call });
    };
    const result = Watched.of(start());
    if (owned) {
      owned.calls.push([name, result]);
    } else {
      // We cannot stop this commit. But the rejection comes before any I/O, and by default ends the process.
      const error = notAwaited(name);
      queueMicrotask(() => process.nextTick(() => void (result.isAwaited || Promise.reject(error))));
    }
    return result;
  }

  /** Runs a transaction, and again if it loses a race with another. */
  transaction<T>(work: (tx: Tx) => Promise<T>, plan: Plan<T>): Promise<T> {
    return retryingLostRaces(this.dialect, () => this.attempt(work, plan));
  }

  /** Resolves only if all the work has committed. */
  async attempt<T>(work: (tx: Tx) => Promise<T>, plan: Plan<T>): Promise<T> {
    const owned: Owned = { calls: [], received: [], hasEnqueued: false };
    let value!: T;
    const run = (tx: Tx): Promise<T> => {
      this.owned.set(tx, owned);
      return within(plan.timeoutMs, work(tx), () => {
        throw new TransactionError(`The transaction took more than ${plan.timeoutMs}ms, and was rolled back.`);
      });
    };
    plan.onStage?.("beginning");
    await this.driver.transaction(async (tx) => {
      const query: Query = async (...statement) => this.driver.queryIn(tx)(...statement);
      const guarded = async (): Promise<void> => {
        plan.onStage?.("working");
        value = await lend(tx, run);
        const [forgotten] = owned.calls.find(([, result]) => !result.isAwaited || !result.isSettled) ?? [];
        if (forgotten !== undefined) throw notAwaited(forgotten);
        await plan.last?.(query, value);
        for (const event of owned.received) {
          await this.dialect.call(query, "confirm", event);
          if (this.dialect.ddlCommits) await this.dialect.call(query, "unwatch", event);
        }
        plan.onStage?.("committing");
      };
      try {
        await this.dialect.guard(query, guarded);
      } catch (error) {
        // Of a batch, the last event that survived is the one that was cut short. The others are set aside too.
        for (const event of [...owned.received].reverse()) {
          if (await this.hasMarkSurvived(query, event)) throw new PartialCommitError(...event, error);
        }
        throw error;
      }
    }, plan);
    if (owned.hasEnqueued) this.onEnqueued();
    return value;
  }

  /** Ask on the same connection, after the rollback: `confirm` fails for a mark that another connection made. */
  private async hasMarkSurvived(query: Query, event: [string, string]): Promise<boolean> {
    if (!this.dialect.ddlCommits) return false;
    return this.dialect.call(query, "confirm", event).then(
      () => true,
      () => false,
    );
  }

  isOutage(error: unknown): boolean {
    return errorCodes(error).some((code) => this.dialect.isOutage(code));
  }

  /** This works before the schema has been installed. */
  async identity(): Promise<string> {
    let rows: unknown[][] = [];
    const read = async (tx: Tx): Promise<void> => void (rows = await this.driver.queryIn(tx)(this.dialect.identitySql));
    await this.driver.transaction(read, { timeoutMs: 10_000 });
    return onlyValue(rows);
  }
}

export async function retryingLostRaces<T>(dialect: Dialect, transaction: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await transaction();
    } catch (error) {
      // Another try would take the event for a duplicate.
      if (error instanceof PartialCommitError) throw error;
      if (tries === MAX_TRIES || !errorCodes(error).some((code) => dialect.isLostRace(code))) throw error;
      await sleep(Math.random() * 2 ** tries);
    }
  }
}

function notAwaited(name: string): TransactionError {
  return new TransactionError(`${name}() was not awaited. Await each of Onceward's calls where you make it.`);
}

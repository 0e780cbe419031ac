import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { retryingLostRaces } from "../database/database.js";
import { type Argument, type Dialect, isTrue, type Named, type OwnPool } from "../database/dialect.js";
import type { Query } from "../database/driver.js";
import { errorCodes } from "../database/error-codes.js";
import { describe } from "../errors.js";
import type { Checked } from "../settings.js";
import type { Logger } from "../telemetry.js";
import { after, now } from "../time.js";
import { digest } from "./digest.js";
import { type Answer, Problem, type ProblemCode } from "./problem.js";

const RETRY_FOR_MS = 3_600_000;
const RETRY_PAUSE_MS = 500;
const DRAIN_PAUSE_MS = 10;

/** The key, the scope and the caller identify a request's record. */
export interface KeyedRequest {
  key: string;
  scope: string;
  /** Only a digest goes to the database, so this may be a secret. */
  caller: string;
  fingerprint: Buffer;
  /** The method and path, for operators. */
  summary: string;
  host: string | null;
  transactional: boolean;
}

/** What an answer did to its key. After `not_recorded`, the write is retried in the background. */
export type Ending = "saved" | "released" | "unknown" | "lost" | "not_recorded";

/** A running request's hold on its key. The lease is renewed until the request is completed or released. */
export interface Claim {
  /** Saves a 2xx or 3xx answer in the handler's transaction. Call `release` unless that commits. */
  completeIn(query: Query, answer: Answer): Promise<Ending>;
  /** Records the answer of a request that had no transaction, or whose transaction has been rolled back. */
  complete(answer: Answer, threw: boolean): Promise<Ending>;
  /** Frees the key of a request that did nothing. This leaves a saved answer alone. */
  release(): Promise<void>;
}

/** One claim's arguments, which start every call, and its name for the log. */
interface Holder {
  name: string;
  identity: Argument[];
}

/** Claims request keys, on connections of its own: handlers that held them all would starve their own leases. */
export class KeyStore {
  /** The requests that have yet to record how they ended. */
  private running = 0;
  private isStopped = false;

  constructor(
    private readonly dialect: Dialect,
    private readonly pool: OwnPool,
    private readonly limits: Checked["requests"],
    private readonly logger: Logger,
  ) {}

  /** Gives a claim, or the answer to replay. Throws a problem if the request must neither run nor be replayed. */
  async claim(request: KeyedRequest): Promise<Claim | Answer> {
    const { key, scope, summary, transactional } = request;
    const token = randomBytes(8).readBigInt64BE().toString();
    const holder = {
      name: `${summary} with the key ${key}`,
      identity: [key, scope, digest("caller", [request.caller]), token],
    };
    const required = [...holder.identity, request.fingerprint, summary, request.host, transactional];
    const { leaseMs, timeoutMs, ttlMs } = this.limits;
    const timing = { lease: { ms: leaseMs }, timeout: { ms: timeoutMs }, ttl: { ms: ttlMs } };
    let mayHaveWon = false as boolean;
    try {
      const askedAt = now();
      const { outcome, detail, ...saved } = await this.write(async (query) => {
        const row = await this.dialect.claimRequest(query, required, timing);
        mayHaveWon = row.outcome === "run";
        return row;
      });
      if (outcome === "replayed") return saved;
      if (outcome !== "run") throw new Problem(outcome as ProblemCode, detail);
      // In a transaction, the fenced write at its end makes an expired lease safe.
      if (!transactional && now() - askedAt >= leaseMs / 4) await this.confirm(holder);
      return this.hold(holder);
    } catch (error) {
      if (error instanceof Problem) throw error;
      if (mayHaveWon) void this.retry(holder, (query) => this.call(query, holder, "release_request"));
      throw this.unavailable(error);
    }
  }

  /** The cause is logged and not sent, because it may name hosts that the client must not see. */
  unavailable(cause: unknown): Problem {
    this.logger.warn(`The key store is unavailable: ${describe(cause)}`);
    return new Problem("store_unavailable", "The request was not run. Retry it with the same key.");
  }

  /** Counts a request as running until the work has ended. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    this.running++;
    try {
      return await work();
    } finally {
      this.running--;
    }
  }

  /** Waits for the running requests. After that, a key is left to its lease, as after a crash. */
  async stop(timeoutMs: number): Promise<void> {
    for (const giveUpAt = now() + timeoutMs; this.running > 0 && now() < giveUpAt;) await sleep(DRAIN_PAUSE_MS);
    this.isStopped = true;
  }

  /** The claim was so slow that an operator may have seen the key as unknown, and resolved it. */
  private async confirm(holder: Holder): Promise<void> {
    const askedAt = now();
    if (!(await this.renew(holder)))
      throw new Problem("in_flight", "A retry took this key over while this request waited.");
    if (now() - askedAt >= this.limits.leaseMs) throw new Error("The key store answered after the lease had run out.");
  }

  private hold(holder: Holder): Claim {
    const stopRenewing = this.keepRenewing(holder);
    const complete = async (query: Query, { status, headers, body }: Answer, threw: boolean): Promise<Ending> => {
      // The database would drop cookies, but might log them.
      const kept = { headers: headers.filter(([name]) => name !== "set-cookie") };
      const saved = body.length > this.limits.maxResponseBytes ? null : body;
      return (await this.call(query, holder, "complete_request", [String(status), kept, saved], { threw })) as Ending;
    };
    return {
      completeIn: (query, answer) => {
        stopRenewing();
        return complete(query, answer, false);
      },
      complete: async (answer, threw) => {
        stopRenewing();
        return (await this.writeOrRetry(holder, (query) => complete(query, answer, threw))) ?? "not_recorded";
      },
      release: async () => {
        stopRenewing();
        await this.writeOrRetry(holder, (query) => this.call(query, holder, "release_request"));
      },
    };
  }

  /** Returns the way to stop. */
  private keepRenewing(holder: Holder): () => void {
    let timer: NodeJS.Timeout | undefined;
    const renew = async (): Promise<void> => {
      if (this.isStopped) return;
      try {
        await this.renew(holder);
      } catch (error) {
        this.logger.warn(`Cannot renew the lease of ${holder.name}: ${describe(error)}`);
      }
      if (timer) timer = schedule();
    };
    const schedule = (): NodeJS.Timeout => after(this.limits.leaseMs / 3, () => void renew()).unref();
    timer = schedule();
    return () => {
      clearTimeout(timer);
      timer = undefined;
    };
  }

  private async renew(holder: Holder): Promise<boolean> {
    const lease = { ms: this.limits.leaseMs };
    return isTrue(await this.write((query) => this.call(query, holder, "renew_request", [], { lease })));
  }

  private async writeOrRetry<T>(holder: Holder, write: (query: Query) => Promise<T>): Promise<T | undefined> {
    try {
      return await this.write(write);
    } catch (error) {
      this.logger.warn(`Cannot record the result of ${holder.name} yet: ${describe(error)}`);
      void this.retry(holder, write);
      return undefined;
    }
  }

  /** No claim succeeds in an outage, so only requests that were running when it began can be waiting here. */
  private async retry(holder: Holder, write: (query: Query) => Promise<unknown>): Promise<void> {
    for (const giveUpAt = now() + RETRY_FOR_MS; ;) {
      await sleep(RETRY_PAUSE_MS, undefined, { ref: false });
      try {
        await this.write(write);
        return;
      } catch (error) {
        // A driver's own errors, such as a broken connection, have none of the database's codes, which have digits.
        const codes = errorCodes(error).filter((code) => /^[\dA-Z]*\d[\dA-Z]*$/.test(code));
        const mayPass = codes.length === 0 || codes.some((code) => this.dialect.isOutage(code));
        if (mayPass && now() < giveUpAt && !this.isStopped) continue;
        this.logger.error(`Gave up recording the result of ${holder.name}; it may show as unknown: ${describe(error)}`);
        return;
      }
    }
  }

  /** In a transaction, because a statement under autocommit may commit long after its sender has given up. */
  private write<T>(write: (query: Query) => Promise<T>): Promise<T> {
    return retryingLostRaces(this.dialect, () => this.pool.run(write));
  }

  private call(query: Query, holder: Holder, routine: string, more: Argument[] = [], named?: Named): Promise<string> {
    return this.dialect.call(query, routine, [...holder.identity, ...more], named);
  }
}

import type { IncomingMessage } from "node:http";

import { storable } from "../arguments.js";
import type { Stage } from "../database/database.js";
import type { Query } from "../database/driver.js";
import { classOf, describe, OncewardError, TransactionError } from "../errors.js";
import type { Runtime } from "../runtime.js";
import { within } from "../time.js";
import { fingerprint, splitTarget } from "./fingerprint.js";
import type { HeldResponse } from "./held-response.js";
import { hasKey, keyOf, takesKey } from "./key.js";
import type { Claim, Ending } from "./key-store.js";
import { type Answer, Problem } from "./problem.js";
import type { Route } from "./route.js";

/** What a web framework gives for one request. */
export interface Hosted<Tx, Request> {
  request: Request;
  message: IncomingMessage;
  /** The path and the query as they were sent, before any rewriting. */
  target: string;
  host: string | undefined;
  response: HeldResponse;
  /** Called only if the request has a key. */
  body(): Promise<Buffer | Problem>;
  /** Runs the handler, which may end its answer before or after it returns. */
  run(tx: Tx | undefined): Promise<void>;
  /** Has the application's error handler write the answer. */
  fail(error: unknown): void;
}

/** One guarded request from start to end: admit it, let its handler run, record how it ended, and answer. */
export class Exchange<Tx extends object, Request> {
  /** Undefined unless the request has won a key. */
  private claim: Claim | undefined;
  /** What the handler itself threw. */
  private thrown: { error: unknown } | undefined;
  private outcome = "ran";

  constructor(
    private readonly runtime: Runtime<Tx>,
    private readonly route: Route<Request>,
    private readonly hosted: Hosted<Tx, Request>,
  ) {}

  /** Never rejects. */
  async serve(): Promise<void> {
    const { logger, telemetry } = this.runtime.settings;
    const { message, response } = this.hosted;
    let answer: Answer;
    try {
      answer = await this.runtime.keys.during(() => this.decide());
    } catch (error) {
      const problem = error instanceof Problem ? error : this.failure(error);
      [answer, this.outcome] = [problem.answer(), problem.code];
    }
    try {
      response.send(answer);
      telemetry.count?.("onceward.requests", { outcome: this.outcome });
    } catch (error) {
      logger.error(`The answer to ${this.summary} cannot be sent: ${describe(error, "stack")}`);
      message.destroy();
    }
    message.resume(); // A body that nobody has read would hold up the connection's next request.
  }

  private get summary(): string {
    return `${this.hosted.message.method ?? ""} ${splitTarget(this.hosted.target)[0]}`;
  }

  private async decide(): Promise<Answer> {
    let admission: Claim | Answer | undefined;
    try {
      admission = await this.admit();
    } catch (error) {
      if (error instanceof Problem) throw error;
      return this.answerTo(error);
    }
    if (admission && "status" in admission) {
      this.outcome = "replayed";
      return admission;
    }
    this.claim = admission;
    return this.route.transactional ? this.runInTransaction() : this.runAlone();
  }

  private async admit(): Promise<Claim | Answer | undefined> {
    const { message, request, target, host } = this.hosted;
    const { required, scope = "", transactional } = this.route;
    if (!hasKey(message)) {
      if (required && takesKey(message)) throw new Problem("key_missing", "Send an Idempotency-Key header.");
      return undefined;
    }
    const key = keyOf(message);
    const caller = callerText(await this.route.caller(request));
    const body = await this.hosted.body();
    if (body instanceof Problem) throw body;
    // A saved answer must suit every retry, whatever encodings that accepts.
    delete message.headers["accept-encoding"];
    return this.runtime.keys.claim({
      ...{ key, scope, caller, transactional, summary: this.summary, host: host ?? null },
      fingerprint: fingerprint(message.method ?? "", target, message.headers["content-type"], body),
    });
  }

  private async runInTransaction(): Promise<Answer> {
    const { database, keys, settings } = this.runtime;
    const reached: { stage?: Stage; answer?: Answer; ending?: Ending } = {};
    const last = async (query: Query, answer: Answer): Promise<void> => {
      reached.answer = answer;
      if (answer.status < 400) reached.ending = (await this.claim?.completeIn(query, answer)) ?? "saved";
      if (reached.ending !== "saved") throw new OncewardError("The answer was not saved.");
    };
    try {
      return await database.attempt((tx) => this.runHandler(tx), {
        timeoutMs: settings.requests.timeoutMs,
        isolation: this.route.isolation,
        onStage: (stage) => (reached.stage = stage),
        last,
      });
    } catch (error) {
      const { stage, answer, ending } = reached;
      if (this.thrown) return this.recordThrown(this.thrown.error);
      if (answer && answer.status >= 400) return this.record(answer, false);
      // This does nothing if the commit went through after all, so a retry learns the truth.
      await this.claim?.release();
      if (answer && ending === "released") return answer;
      if (ending === "lost") throw new Problem("in_flight", "A retry took this key over, and this attempt was undone.");
      if (stage === "committing" && !(error instanceof TransactionError)) {
        settings.logger.error(`The commit of ${this.summary} was not confirmed: ${describe(error)}`);
        throw new Problem("outcome_unknown", "The commit was not confirmed.", this.claim !== undefined);
      }
      throw stage === "beginning" || database.isOutage(error) ? keys.unavailable(error) : this.failure(error);
    }
  }

  private async runAlone(): Promise<Answer> {
    let answer: Answer;
    try {
      answer = await this.runHandler(undefined);
    } catch (error) {
      return this.thrown ? this.recordThrown(error) : this.record(this.failure(error).answer(), true);
    }
    return this.record(answer, false);
  }

  private async runHandler(tx: Tx | undefined): Promise<Answer> {
    try {
      await this.hosted.run(tx);
    } catch (error) {
      this.thrown = { error };
      throw error;
    }
    return this.writtenAnswer();
  }

  private async recordThrown(error: unknown): Promise<Answer> {
    const answer = await this.answerTo(error).catch((failure: unknown) => this.failure(failure).answer());
    return this.record(answer, true);
  }

  private async answerTo(error: unknown): Promise<Answer> {
    this.hosted.response.discard();
    this.hosted.fail(
      error instanceof Error ? error : new Error("A value that is no Error was thrown.", { cause: error }),
    );
    return this.writtenAnswer();
  }

  private async writtenAnswer(): Promise<Answer> {
    const answer = await within(this.runtime.settings.requests.timeoutMs, this.hosted.response.answer, () => {
      throw new OncewardError("The application did not end its answer in time.");
    });
    if (!answer) throw new OncewardError("The answer is too large to be held until it has been recorded.");
    return answer;
  }

  private async record(answer: Answer, threw: boolean): Promise<Answer> {
    const ending = await this.claim?.complete(answer, threw);
    // If the database has not said what a failure means, the client must not take it for "not run".
    const isUnexplained =
      (ending === "lost" || ending === "not_recorded") && !this.route.transactional && (threw || answer.status >= 500);
    if (ending === "unknown" || isUnexplained) {
      throw new Problem(
        "outcome_unknown",
        "The handler failed, and may have done its work. " +
          "Do not use a new key: keep this one until the outcome has been settled.",
      );
    }
    return answer;
  }

  private failure(error: unknown): Problem {
    this.runtime.settings.logger.error(`The handler of ${this.summary} failed: ${describe(error, "stack")}`);
    const work = this.route.transactional ? "its work was undone" : "may have done its work";
    return new Problem("handler_failed", `The handler failed, and ${work}.`);
  }
}

function callerText(caller: unknown): string {
  if (caller === undefined || caller === null || caller === "") {
    throw new Problem("caller_missing", "A request with a key must say who sent it.");
  }
  // Every object would be the one caller "[object Object]".
  if (typeof caller !== "string" && typeof caller !== "bigint" && !Number.isSafeInteger(caller)) {
    throw new TypeError(`caller must return a string, a bigint or a safe integer, not ${classOf(caller)}.`);
  }
  return storable("caller", (caller as string | bigint | number).toString());
}

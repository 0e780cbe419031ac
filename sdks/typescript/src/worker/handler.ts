import { types } from "node:util";

import { causesOf, classOf, describe } from "../errors.js";
import type { Payloads } from "../payload.js";
import type { Logger } from "../telemetry.js";
import { type Declaration, declarationOf, type EffectOptions, type ErrorClass, type Send } from "./declaration.js";
import { type Attempt, Finding, Outcome, Result } from "./results.js";

/** Node and the common clients throw these after a request has left, too. `fetch` throws a TypeError. */
const PROVE_NOTHING = new Set(
  `Object Error TypeError SyntaxError AggregateError DOMException AbortError TimeoutError
   AxiosError FetchError RequestError HTTPError UndiciError SocketError HeadersTimeoutError BodyTimeoutError
   StripeError StripeAPIError StripeConnectionError APIError APIConnectionError ServiceException`.split(/\s+/),
);

/** The codes and names of a timeout or a broken connection, which may come after the provider has acted. */
const LOST_ANSWERS = new Set<unknown>(
  `ECONNRESET ECONNABORTED EPIPE ETIMEDOUT UND_ERR_SOCKET UND_ERR_HEADERS_TIMEOUT UND_ERR_BODY_TIMEOUT ERR_CANCELED
   AbortError TimeoutError`.split(/\s+/),
);

/** What the worker needs of a type, whatever its payload. */
export interface AnyHandler {
  readonly type: string;
  readonly declaration: Declaration;
  /** Never rejects. `mayStart` is asked at the last moment before the application's code runs. */
  call(json: unknown, attempt: Attempt, mayStart: () => boolean): Promise<Result>;
}

/** The application's code for one type, and what its results and errors mean. */
export class Handler<P> implements AnyHandler {
  readonly declaration: Declaration;
  private readonly mapped = new Map<unknown, (error: string) => Outcome>();

  constructor(
    readonly type: string,
    private readonly options: EffectOptions<P>,
    private readonly send: Send<P>,
    private readonly payloads: Payloads<P>,
    private readonly logger: Logger,
  ) {
    this.declaration = declarationOf(type, options);
    if (typeof send !== "function" || types.isGeneratorFunction(send)) {
      throw new TypeError(`The handler of "${type}" must be a function, and not a generator.`);
    }
    if (options.keyTtl !== undefined && send.length === 1) {
      throw new TypeError(`"${type}" has a keyTtl, but its handler takes no attempt, so it cannot pass on the key.`);
    }
    if ("refusedOn" in options) this.map(options.refusedOn, (error) => Outcome.refused(error));
    if ("notAppliedOn" in options) this.map(options.notAppliedOn, (error) => Outcome.notApplied(error));
  }

  async call(json: unknown, attempt: Attempt, mayStart: () => boolean): Promise<Result> {
    const isSend = attempt.kind === "send";
    let payload: P;
    try {
      payload = this.payloads.read(json);
    } catch (error) {
      // Not refused: during a deployment, another version of the application may be able to read it.
      const why = `the payload cannot be read: ${classesOf(error)}`;
      return this.logged(attempt, isSend ? Outcome.notApplied(why) : Finding.inconclusive(why), error);
    }
    if (!mayStart()) {
      this.logger.warn(`The lease of ${attempt.key} ended before its handler could start.`);
      return Outcome.NOT_STARTED;
    }
    try {
      if (isSend) return this.outcomeOf(await this.send(payload, attempt), attempt);
      const finding = await this.options.lookup?.find(payload, attempt);
      return finding instanceof Finding ? finding : Finding.inconclusive("this worker's lookup returned no Finding");
    } catch (error) {
      return this.logged(attempt, isSend ? this.meaningOf(error) : Finding.inconclusive(classesOf(error)), error);
    }
  }

  private outcomeOf(returned: unknown, attempt: Attempt): Outcome {
    if (returned instanceof Outcome) return returned;
    if (types.isNativeError(returned)) throw returned;
    const doubt = doubtAbout(returned);
    if (doubt === undefined) return Outcome.applied(isHttpResponse(returned) ? { status: returned.status } : returned);
    this.logger.warn(`The call for ${attempt.key} ended as unknown: ${doubt}.`);
    return Outcome.unknown(doubt);
  }

  /** The nearest mapped class decides. A cause does not, since it may be only the last of several tries. */
  private meaningOf(error: unknown): Outcome {
    if (causesOf(error).some(isLostAnswer)) return Outcome.unknown(classesOf(error));
    for (let kind = error; typeof kind === "object" && kind !== null; kind = Object.getPrototypeOf(kind)) {
      const outcome = this.mapped.get(kind);
      if (outcome) return outcome(classesOf(error));
    }
    return Outcome.unknown(classesOf(error));
  }

  private map(classes: ErrorClass | ErrorClass[] | undefined, outcome: (error: string) => Outcome): void {
    for (const kind of [classes].flat()) {
      if (typeof kind?.prototype !== "object")
        throw new TypeError("refusedOn and notAppliedOn take classes of errors.");
      if (PROVE_NOTHING.has(kind.name)) {
        throw new TypeError(
          `${kind.name} covers timeouts or broken connections, so it cannot prove that nothing was done.`,
        );
      }
      if (this.mapped.has(kind.prototype)) throw new TypeError(`${kind.name} is mapped twice.`);
      this.mapped.set(kind.prototype, outcome);
    }
  }

  private logged(attempt: Attempt, result: Result, error: unknown): Result {
    this.logger.warn(`The call for ${attempt.key} ended as ${result.name}: ${describe(error, "stack")}`);
    return result;
  }
}

/** Why a value does not show that the provider applied the effect. Many clients return their failures. */
function doubtAbout(returned: unknown): string | undefined {
  if (returned === undefined) {
    return "the handler returned nothing; return the provider's response, or Outcome.applied()";
  }
  if (returned instanceof Result) return "the handler returned a Finding";
  if (isHttpResponse(returned) && !returned.ok) return `the handler returned a response with status ${returned.status}`;
  const { error, ok, headers, statusCode, status = statusCode } = Object(returned) as Record<string, unknown>;
  if (headers && typeof status === "number" && status >= 300) {
    return `the handler returned a response with status ${status}`;
  }
  const isFailure = returned === false || Boolean(error) || ok === false;
  return isFailure ? "the handler returned a value that reports an error; return an Outcome" : undefined;
}

function isLostAnswer(error: unknown): boolean {
  const { code, name, syscall } = Object(error) as Record<string, unknown>;
  return syscall !== "connect" && (LOST_ANSWERS.has(code) || LOST_ANSWERS.has(name));
}

function isHttpResponse(value: unknown): value is Response {
  return Object.prototype.toString.call(value) === "[object Response]";
}

/** The text that is stored. It has no messages, since those of HTTP clients quote URLs, headers and bodies. */
export function classesOf(error: unknown): string {
  return causesOf(error).map(classOf).join(", caused by ");
}

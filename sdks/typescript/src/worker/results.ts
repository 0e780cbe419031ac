import { optional } from "../arguments.js";
import { type Duration, milliseconds } from "../time.js";

/** One call for an effect. */
export interface Attempt {
  /** Whether the call applies the effect or looks it up. */
  readonly kind: "send" | "lookup";
  /** The idempotency key to give the provider. It is the same for every attempt of a generation. */
  readonly key: string;
  readonly type: string;
  readonly eventId: string;
  readonly recipient: string | undefined;
  readonly orderingKey: string | undefined;
  readonly traceparent: string | undefined;
  readonly tracestate: string | undefined;
  /** Starts at 1, and grows when an operator retries or resends the effect. */
  readonly generation: number;
  /** The number of the attempt, from 1. */
  readonly number: number;
  /** Whether an earlier send under this key may have been applied. */
  readonly inDoubt: boolean;
  /** The type's `timeout`, for clients that take no signal. */
  readonly timeoutMs: number;
  /** Aborts after that time, or when a stop has waited long enough. Nothing else interrupts a handler. */
  readonly signal: AbortSignal;
}

/** How a call ended. Onceward stores its text and its response, so leave secrets out of them. */
export abstract class Result {
  protected constructor(
    /** The protocol's word for this result, such as `not_applied`. */
    readonly name: string,
    readonly error?: string,
    readonly response?: unknown,
    readonly retryAfterMs?: number,
  ) {}
}

/** What a provider did with one send. When you are not certain, it is {@link Outcome.unknown}. */
export class Outcome extends Result {
  declare readonly name: "applied" | "not_applied" | "refused" | "partial" | "unknown" | "not_started";

  /** @internal The handler or the lookup never ran. Only the worker can know this. */
  static readonly NOT_STARTED = new Outcome("not_started");

  /** The provider applied the effect, now or earlier under this key. */
  static applied(response?: unknown): Outcome {
    return new Outcome("applied", undefined, response);
  }

  /** The provider certainly did nothing, and a later attempt may work. A wait of over an hour counts as an hour. */
  static notApplied(error: string, options: { retryAfter?: Duration } = {}): Outcome {
    const wait = optional(options.retryAfter, (duration) => milliseconds("retryAfter", duration));
    return new Outcome("not_applied", error, undefined, wait);
  }

  /** The provider certainly did nothing, and would decline again. */
  static refused(error: string): Outcome {
    return new Outcome("refused", error);
  }

  /** The provider applied a part and declined the rest, which an operator has to deal with. */
  static partial(error: string, response?: unknown): Outcome {
    return new Outcome("partial", error, response);
  }

  /** The provider may have applied the effect. */
  static unknown(error: string): Outcome {
    return new Outcome("unknown", error);
  }
}

/** What a lookup found out about an effect in doubt. */
export class Finding extends Result {
  declare readonly name: "found" | "absent" | "inconclusive";

  /** The provider has the effect. */
  static found(response?: unknown): Finding {
    return new Finding("found", undefined, response);
  }

  /** The provider says that it does not have the effect, so it may be sent again. */
  static absent(): Finding {
    return new Finding("absent");
  }

  /** The lookup proved nothing, and will be tried again. */
  static inconclusive(error: string): Finding {
    return new Finding("inconclusive", error);
  }
}

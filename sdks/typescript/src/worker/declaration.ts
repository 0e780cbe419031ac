import { onlyKnown, optional, wholeNumber } from "../arguments.js";
import { type Duration, milliseconds } from "../time.js";
import type { Attempt, Finding } from "./results.js";

export type ErrorClass = abstract new (...parameters: never[]) => Error;

/** Applies one effect, and returns the provider's response or an `Outcome`. An exception means unknown. */
export type Send<P> = (payload: P, attempt: Attempt) => PromiseLike<Answered> | Answered;

/** Anything but `undefined`, which is what a handler returns if it has forgotten to wait for its provider. */
type Answered = (object & { then?: never }) | string | number | bigint | boolean | null;

/** What Onceward must know about a type's provider. What you leave out has Onceward's default. */
export interface EffectOptions<P> {
  /** Types with one provider share its pause, concurrency and rate. The default is the type. */
  provider?: string;
  /** How long the provider remembers `attempt.key`. Within it, an effect in doubt is sent again. */
  keyTtl?: Duration;
  /** How long the provider may be at work on one call. */
  timeout?: Duration;
  /** Forbids forced resends. */
  money?: boolean;
  /** The provider's calls at a time in this process. The default is 64. */
  concurrency?: number;
  /** The provider's calls that one Onceward node gives out, such as `"100/s"`. */
  rate?: string;
  /** The attempts and the backoff for an effect that is not applied. */
  retry?: { attempts?: number; base?: Duration; cap?: Duration };
  /** Gives up this long after the effect was first due. */
  expiresAfter?: Duration;
  /** A second effect, which is enqueued with this one's result. */
  onFinish?: { readonly type: string };
  /** Errors which prove that the provider did nothing, and would decline again. A `cause` does not match. */
  refusedOn?: ErrorClass | ErrorClass[];
  /** Errors which prove that the provider did nothing, but may later. A `cause` does not match. */
  notAppliedOn?: ErrorClass | ErrorClass[];
  /** Asks the provider about an effect in doubt. */
  lookup?: {
    /** The longest that the provider takes to show what it did. */
    after: Duration;
    /** Whether `find` asks by `attempt.key`, so that it can settle a forced resend too. */
    byKey?: boolean;
    /** An exception is inconclusive. */
    find: (payload: P, attempt: Attempt) => Promise<Finding> | Finding;
  };
}

const DEFAULT_CONCURRENCY = 64;
const MAX_CONCURRENCY = 4096;

/** @internal */
export interface Declaration extends Record<string, unknown> {
  provider: string;
  concurrency: number;
}

/** @internal The body of `PUT /v1/types/TYPE`. */
export function declarationOf<P>(type: string, options: EffectOptions<P>): Declaration {
  onlyKnown(`The effect "${type}"`, options, [
    ...([
      "provider",
      "keyTtl",
      "timeout",
      "money",
      "concurrency",
      "rate",
      "retry",
      "expiresAfter",
      "onFinish",
    ] as const),
    ...(["refusedOn", "notAppliedOn", "lookup"] as const),
  ]);
  const text = (setting: string, duration: Duration | undefined): string | undefined =>
    optional(duration, () => `${milliseconds(setting, duration)}ms`);
  return {
    provider: options.provider ?? type,
    key_ttl: text("keyTtl", options.keyTtl),
    timeout: text("timeout", options.timeout),
    money: options.money,
    concurrency: wholeNumber("concurrency", options.concurrency ?? DEFAULT_CONCURRENCY, MAX_CONCURRENCY),
    rate: options.rate,
    expires_after: text("expiresAfter", options.expiresAfter),
    on_finish: optional(options.onFinish, (effect) => {
      if (typeof effect.type !== "string") throw new TypeError("onFinish must be an effect, and not its name.");
      return effect.type;
    }),
    retry: optional(options.retry, (retry) => {
      onlyKnown("retry", retry, ["attempts", "base", "cap"]);
      return { attempts: retry.attempts, base: text("retry.base", retry.base), cap: text("retry.cap", retry.cap) };
    }),
    lookup: optional(options.lookup, (lookup) => {
      onlyKnown("lookup", lookup, ["after", "byKey", "find"]);
      if (typeof lookup.find !== "function") throw new TypeError("lookup.find must be a function.");
      return { after: `${milliseconds("lookup.after", lookup.after)}ms`, by_key: lookup.byKey };
    }),
  };
}

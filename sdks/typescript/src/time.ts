/** A length of time with its unit, such as `"500ms"`, `"30s"` or `"24h"`. */
export type Duration = `${number}${"ms" | "s" | "m" | "h" | "d"}`;

const UNITS: Partial<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** @internal */
export function milliseconds(setting: string, duration: unknown, leastMs = 0): number {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?)(\w+)$/.exec(typeof duration === "string" ? duration : "") ?? [];
  const ms = Math.ceil(Number(count) * (UNITS[unit] ?? NaN));
  if (!Number.isSafeInteger(ms)) {
    throw new TypeError(`${setting} is ${String(duration)}. Write a duration with its unit, such as "30s" or "24h".`);
  }
  if (ms < leastMs) throw new RangeError(`${setting} must be at least ${leastMs}ms.`);
  return ms;
}

/** @internal Milliseconds on a monotonic clock that all threads share. */
export function now(): number {
  return Number(process.hrtime.bigint() / 1000n) / 1000;
}

/** @internal */
export function after(ms: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.min(Math.max(ms, 0), LONGEST_TIMER_MS));
}

/** @internal Stops waiting for the work after a time, and ends as `late` does. The work itself goes on. */
export async function within<T>(ms: number, work: Promise<T>, late: () => T): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<void>((resolve) => (timer = after(ms, resolve)));
  try {
    return await Promise.race([work, timeUp.then(late)]);
  } finally {
    clearTimeout(timer);
  }
}

/** @internal A promise that is resolved from outside. */
export function deferred<T = void>(): { promise: Promise<T>; resolve: (value: T) => void } {
  let resolve!: (value: T) => void;
  return { promise: new Promise<T>((settle) => (resolve = settle)), resolve };
}

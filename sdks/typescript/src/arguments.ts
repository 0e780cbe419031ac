import { classOf } from "./errors.js";

/** An event id, an account, a recipient or the like. `7`, `7n` and `"7"` are the same id. */
export type Id = string | bigint | number;

const MAX_ID_BYTES = 500;

/** @internal The text that is stored for an id. Two different ids never become one. */
export function idText(what: string, id: unknown): string {
  if (typeof id === "number" && !Number.isSafeInteger(id)) {
    throw new TypeError(
      `The ${what} ${id} is not a safe integer, so it may have lost digits. Use a bigint or a string.`,
    );
  }
  if (typeof id !== "string" && typeof id !== "number" && typeof id !== "bigint") {
    throw new TypeError(`The ${what} must be a string, a bigint or an integer, not ${classOf(id)}.`);
  }
  const text = storable(what, String(id));
  if (text.trim() === "") throw new TypeError(`The ${what} is empty.`);
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_ID_BYTES) throw new RangeError(`The ${what} is ${bytes} bytes long; the limit is ${MAX_ID_BYTES}.`);
  return text;
}

/** @internal Drivers send every half of a surrogate pair as the same character. */
export function storable(what: string, text: string): string {
  if (text.includes("\0") || !text.isWellFormed()) {
    throw new TypeError(`The ${what} contains a NUL or half of a surrogate pair.`);
  }
  return text;
}

/** @internal For text that is only read by people, and must be stored whatever it holds. */
export function madeStorable(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\uFFFD");
}

/** @internal */
export function optional<T, R>(value: T | null | undefined, convert: (value: T) => R): R | undefined {
  return value === undefined || value === null ? undefined : convert(value);
}

/** @internal */
export function validDate(setting: string, date: unknown): Date {
  if (Object.prototype.toString.call(date) !== "[object Date]" || Number.isNaN(Number(date))) {
    throw new TypeError(`${setting} must be a valid Date.`);
  }
  return date as Date;
}

/** @internal */
export function wholeNumber(setting: string, value: number, most: number): number {
  if (!Number.isInteger(value) || value < 1 || value > most) {
    throw new RangeError(`${setting} must be a whole number from 1 to ${most}, not ${value}.`);
  }
  return value;
}

/** @internal Without a compiler, a misspelt `money` or `recipient` would be ignored. */
export function onlyKnown<T extends object>(what: string, options: T, known: readonly (keyof T & string)[]): void {
  if (typeof options !== "object") throw new TypeError(`The options of ${what} must be an object.`);
  const unknown = Object.keys(options).find((name) => !(known as readonly string[]).includes(name));
  if (unknown !== undefined) throw new TypeError(`${what} has no option "${unknown}". It has ${known.join(", ")}.`);
}

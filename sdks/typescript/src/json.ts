// JSON that keeps every digit. Node 20's own reads and writes numbers only as doubles, so the others pass through it
// as strings with a secret prefix.

import { randomUUID } from "node:crypto";

import { Decimal } from "./decimal.js";
import { classOf } from "./errors.js";

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/** @internal A loop over the escapes would overflow the stack on a long string. */
export const JSON_STRING = String.raw`"[^]*?(?<!\\)(?:\\\\)*"`;
const STRING_OR_NUMBER = new RegExp(String.raw`${JSON_STRING}|-?\d[-+.\deE]*`, "g");
const MAY_BE_INEXACT = /\d[\d.]{15}|\d[eE]/;

/** Like `JSON.parse`, but a number that a double would change becomes a `bigint`, or else a {@link Decimal}. */
export function parseJson(text: string): unknown {
  const parsed: unknown = JSON.parse(text);
  if (!MAY_BE_INEXACT.test(text)) return parsed;
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') || fitsDouble(token) ? token : `"${MARK}${token}"`,
  );
  if (marked.length === text.length) return parsed;

  // A reviver would recurse, and so one deep payload would spoil a whole poll's answer.
  const root = { value: JSON.parse(marked) as unknown };
  const holders: Record<string, unknown>[] = [root];
  for (let holder; (holder = holders.pop());) {
    for (const [name, value] of Object.entries(holder)) {
      if (typeof value === "object" && value !== null) {
        holders.push(value as Record<string, unknown>);
      } else if (typeof value === "string" && value.startsWith(MARK)) {
        const digits = value.slice(MARK.length);
        holder[name] = /^-?\d+$/.test(digits) ? BigInt(digits) : Decimal.from(digits);
      }
    }
  }
  return root.value;
}

function fitsDouble(digits: string): boolean {
  const value = Number(digits);
  const isInRange = Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return isInRange && significantDigits(String(value)) === significantDigits(digits);
}

function significantDigits(number: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(number.replace(/\.|e.*/gi, ""))?.[0] ?? "";
}

/** Like `JSON.stringify`, but a `bigint` or a {@link Decimal} is written as a number with all its digits. */
export function stringifyJson(value: unknown): string {
  return stringifyChecking(value, () => undefined);
}

/** @internal Shows `check` each value as it was before its `toJSON`. */
export function stringifyChecking(value: unknown, check: (value: unknown, name: string) => void): string {
  const text = JSON.stringify(value, function (this: Record<string, unknown>, name, converted: unknown) {
    const original = this[name];
    check(original, name);
    return typeof original === "bigint" || original instanceof Decimal ? MARK + original.toString() : converted;
  }) as string | undefined;
  if (text === undefined) throw new TypeError(`JSON cannot hold ${classOf(value)}.`);
  return text.replace(MARKED, "$1");
}

/** @internal Replaces the escapes of NULs and of half surrogate pairs, which a database refuses. */
export function withoutUnstorable(json: string): string {
  return json.replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (escape) => (escape === "\\\\" ? escape : "\uFFFD"));
}

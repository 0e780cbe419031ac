import { classOf } from "./errors.js";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

/** A decimal number that keeps every digit, and is written to JSON as a number. It does no arithmetic. */
export class Decimal {
  private constructor(private readonly text: string) {}

  /** Takes text such as `"0.10"`, or any number that {@link parseJson} gives. */
  static readonly from = (value: unknown): Decimal => {
    if (value instanceof Decimal) return value;
    const text = ["string", "bigint", "number"].includes(typeof value) ? String(value) : "";
    if (!JSON_NUMBER.test(text)) throw new TypeError(`This ${classOf(value)} is not a decimal number.`);
    return new Decimal(text);
  };

  toString(): string {
    return this.text;
  }

  /** `JSON.stringify` can keep the digits only in a string. {@link stringifyJson} writes a number. */
  toJSON(): string {
    return this.text;
  }

  /** Throws, because `decimal * 2` would round and `decimal + 2` would concatenate. */
  valueOf(): never {
    throw new TypeError("A Decimal does no arithmetic. Pass its toString() to a decimal library.");
  }
}

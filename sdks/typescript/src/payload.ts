import { isDeepStrictEqual } from "node:util";

import { Decimal } from "./decimal.js";
import { classOf, describe } from "./errors.js";
import { parseJson, stringifyChecking, stringifyJson, withoutUnstorable } from "./json.js";

type Validated<P> =
  | { readonly value: P; readonly issues?: undefined }
  | { readonly issues: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[] };

/** A Standard Schema, as Zod, Valibot and ArkType make, or a function that returns the payload or throws. */
export type PayloadSchema<P> =
  | { readonly "~standard": { readonly validate: (json: unknown) => Validated<P> | Promise<Validated<P>> } }
  | ((json: unknown) => P);

/** `P`, if JSON gives it back as it is. Any other payload needs a schema. */
export type PlainJson<P> = P extends bigint | Decimal | Date
  ? never
  : P extends object
    ? { [Name in keyof P]: PlainJson<P[Name]> }
    : P;

/** @internal Writes one type's payloads, and reads them for its handler. */
export class Payloads<P> {
  constructor(
    private readonly type: string,
    private readonly schema: PayloadSchema<P> | undefined,
  ) {}

  /** Fails now, while the transaction can still roll back, unless the handler would get this same payload. */
  write(payload: P): string {
    try {
      if (typeof payload === "string") throw new TypeError("It is a string. Pass the object, and not its JSON.");
      if (typeof payload !== "object" || payload === null) throw new TypeError("It must be an object or an array.");
      const json = stringifyChecking(payload, this.schema ? requireExact : requirePlain);
      if (withoutUnstorable(json) !== json) throw new TypeError("It contains a NUL or half of a surrogate pair.");
      if (this.schema) {
        const arriving = stringifyJson(this.read(parseJson(json)));
        if (!isDeepStrictEqual(parseJson(arriving), parseJson(json))) {
          throw new TypeError("Its schema drops, adds or changes members, so the handler would get another payload.");
        }
      }
      return json;
    } catch (error) {
      throw new TypeError(`The payload of "${this.type}" cannot be enqueued. ${describe(error)}`);
    }
  }

  read(json: unknown): P {
    if (!this.schema) {
      if (typeof json !== "object" || json === null) throw new TypeError("It must be an object or an array.");
      stringifyChecking(json, requirePlain);
      return json as P;
    }
    const result = "~standard" in this.schema ? this.schema["~standard"].validate(json) : { value: this.schema(json) };
    if (result instanceof Promise || (!result.issues && result.value instanceof Promise)) {
      throw new TypeError("Its schema must not be asynchronous.");
    }
    if (!result.issues) return result.value;
    const issues = result.issues.map(({ message, path = [] }) => {
      return `${path.map((step) => String(typeof step === "object" ? step.key : step)).join(".")}: ${message}`;
    });
    throw new TypeError(
      `Its schema, which reads JSON and so must coerce bigints and dates, says: ${issues.join("; ")}`,
    );
  }
}

/** Refuses what JSON would silently lose or has already been rounded. */
function requireExact(value: unknown, name: string): void {
  if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new TypeError(`"${name}" is ${value}, which is not exact. Use a bigint or a Decimal.`);
  }
  // Maps, sets, errors and promises would be written as {}.
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  const isWritten = ["Object", "Array", "String", "Number", "BigInt", "Boolean", "Null", "Undefined"].includes(kind);
  if (!isWritten && (!hasToJson(value) || kind === "Uint8Array" || value.toJSON() === null)) {
    throw new TypeError(`JSON cannot hold the ${classOf(value)}${name && ` in "${name}"`}.`);
  }
}

function requirePlain(value: unknown, name: string): void {
  requireExact(value, name);
  if (typeof value === "bigint" || hasToJson(value)) {
    throw new TypeError(
      `JSON does not say that "${name}" is a ${classOf(value)}. Give the effect a \`payload\` schema that reads it.`,
    );
  }
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof value === "object" && typeof (value as { toJSON?: unknown } | null)?.toJSON === "function";
}

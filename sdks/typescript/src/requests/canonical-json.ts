import { isUtf8 } from "node:buffer";

import { JSON_STRING } from "../json.js";
import { byFirst, bytesOf } from "./digest.js";

const MAX_DEPTH = 64;
const TOKEN = new RegExp(String.raw`${JSON_STRING}|[[\]{}]|[-+.\w]+`, "g");

/**
 * One way to write each JSON value: members sorted, no white space, the fewest escapes, and numbers as written.
 * Undefined unless the body is one JSON value in UTF-8, at most 64 deep.
 */
export function canonicalJson(body: Buffer): Buffer | undefined {
  if (!isUtf8(body)) return undefined;
  try {
    JSON.parse(body.toString());
    // With a character for each byte, names sort by their UTF-8.
    const tokens = body.toString("latin1").matchAll(TOKEN);
    const next = (): string => tokens.next().value?.[0] ?? "";
    return bytesOf(value(next(), next, 1));
  } catch {
    return undefined;
  }
}

function value(token: string, next: () => string, depth: number): string {
  if (token !== "[" && token !== "{") return token.includes("\\") ? withFewestEscapes(token) : token;
  if (depth > MAX_DEPTH) throw new RangeError("It is too deep.");
  const inner = (first: string): string => value(first, next, depth + 1);
  if (token === "[") {
    const items = [];
    for (let first; (first = next()) !== "]";) items.push(inner(first));
    return `[${items.join(",")}]`;
  }
  const members: [string, string][] = [];
  for (let name; (name = next()) !== "}";) members.push([inner(name), inner(next())]);
  // The sort is stable, because parsers disagree on which of two members with the same name wins.
  return `{${members
    .sort(byFirst)
    .map((member) => member.join(":"))
    .join(",")}}`;
}

function withFewestEscapes(string: string): string {
  const text = JSON.parse(bytesOf(string).toString()) as string;
  if (!text.isWellFormed()) throw new RangeError("It has half of a surrogate pair.");
  return Buffer.from(JSON.stringify(text)).toString("latin1");
}

import { createHash } from "node:crypto";

const VERSION = Buffer.of(1);

/** A stored digest: a version byte, then 160 bits of the SHA-256 of some fields, each preceded by its length. */
export function digest(purpose: string, fields: (string | Buffer)[]): Buffer {
  const hash = createHash("sha256");
  const length = Buffer.alloc(8);
  for (const field of [purpose, ...fields]) {
    length.writeUInt32BE(Buffer.byteLength(field), 4);
    hash.update(length).update(field);
  }
  return Buffer.concat([VERSION, hash.digest().subarray(0, 20)]);
}

/** Node gives a request's target and headers with one character for each byte. */
export function bytesOf(latin1: string): Buffer {
  return Buffer.from(latin1, "latin1");
}

/** Orders such text by its bytes. A sort with it is stable. */
export function byFirst([a]: readonly [string, ...unknown[]], [b]: readonly [string, ...unknown[]]): number {
  return Number(a > b) - Number(a < b);
}

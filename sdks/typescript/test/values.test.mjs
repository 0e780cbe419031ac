// What needs no database: the vectors, JSON, payloads and settings.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Decimal, Onceward, parseJson, stringifyJson } from "onceward";
import { drizzleDriver } from "onceward/drizzle";
import { pgDriver } from "onceward/pg";
import pg from "pg";
import { z } from "zod";

import { Payloads } from "../dist/payload.js";
import { digest } from "../dist/requests/digest.js";
import { fingerprint } from "../dist/requests/fingerprint.js";
import { keyOf } from "../dist/requests/key.js";
import { Problem } from "../dist/requests/problem.js";

const vectors = (file) =>
  JSON.parse(readFileSync(new URL(`../../../conformance/vectors/${file}.json`, import.meta.url)));
const newOnceward = (settings) =>
  new Onceward({ driver: pgDriver(new pg.Pool()), databaseUrl: "postgres://127.0.0.1/never_used", ...settings });

test("the vectors of keys and callers", () => {
  for (const { name, values, key } of vectors("keys").request_keys) {
    const read = () => keyOf({ rawHeaders: values.flatMap((value) => ["Idempotency-Key", value]) });
    if (key === null) assert.throws(read, { code: "key_invalid" }, name);
    else assert.equal(read(), key, name);
  }
  for (const caller of vectors("keys").callers) {
    assert.equal(digest("caller", [caller.identity]).toString("hex"), caller.digest);
  }
});

test("the vectors of fingerprints", () => {
  const { requests, raw_forms: forms } = vectors("fingerprints");
  for (const vector of [...requests, ...forms]) {
    const body = vector.body_hex ? Buffer.from(vector.body_hex, "hex") : Buffer.from(vector.body);
    const found = fingerprint(vector.method, vector.target, vector.content_type ?? undefined, body);
    assert.equal(found.toString("hex"), vector.fingerprint, vector.name);
  }
});

test("the vectors of problems", () => {
  for (const { document, headers } of vectors("answers").problems) {
    const answer = new Problem(document.code, document.detail).answer();
    assert.deepEqual([answer.status, Object.fromEntries(answer.headers)], [document.status, headers]);
    assert.deepEqual(JSON.parse(answer.body), document);
  }
});

test("the largest bodies are still compared by meaning", () => {
  const same = (type, a, b) =>
    assert.deepEqual(...[a, b].map((body) => fingerprint("POST", "/", type, Buffer.from(body))));
  const escapes = `"${"\\n".repeat(4_000_000)}"`;
  same("application/json", escapes, ` ${escapes}`);
  const part = (boundary) => `--${boundary}\r\nName: a${" ".repeat(1_000_000)}b  \r\n\r\n1\r\n--${boundary}--`;
  assert.deepEqual(
    ...["a", "b"].map((b) => fingerprint("POST", "/", `multipart/mixed; boundary=${b}`, Buffer.from(part(b)))),
  );
});

test("JSON keeps every digit", () => {
  const text = `{"a":[9007199254740993,-1e+400,0.1000000000000000001,1e-400,7,0.1],"__proto__":9007199254740995,"9007199254740993":"1e5\\"9007199254740993"}`;
  const value = parseJson(text);
  assert.deepEqual(value.a, [
    2n ** 53n + 1n,
    ...["-1e+400", "0.1000000000000000001", "1e-400"].map(Decimal.from),
    7,
    0.1,
  ]);
  assert.equal(stringifyJson(value), text);
  assert.deepEqual(parseJson("[1.50, 0.0000001000000000000, 1e2, 9007199254740991]"), [1.5, 1e-7, 100, 2 ** 53 - 1]);
  assert.throws(() => parseJson("{9007199254740993:1}"), SyntaxError);
  assert.equal(parseJson(`${"[".repeat(50_000)}9007199254740993${"]".repeat(50_000)}`).length, 1);
  assert.throws(() => Decimal.from("0.1") * 2, /no arithmetic/);
  assert.throws(() => Decimal.from('1,"admin":true'), /not a decimal/);
});

test("JSON that is encoded twice is refused at once", () => {
  for (const schema of [undefined, (json) => json]) {
    assert.throws(
      () => new Payloads("point", schema).write(JSON.stringify({ points: 1 })),
      /Pass the object, and not its JSON/,
    );
  }
});

test("a payload that JSON would change is refused", () => {
  const any = new Payloads("point", (json) => json);
  const lost = [
    NaN,
    Infinity,
    2 ** 53,
    new Map([[1, 2]]),
    new Set([1]),
    Promise.resolve(1),
    () => 1,
    new Date(NaN),
    Buffer.of(1),
  ];
  for (const value of [...lost, "\0", "\ud83d"]) assert.throws(() => any.write({ value }), /cannot be enqueued/);
  for (const payload of [undefined, null, 7, Promise.resolve({})])
    assert.throws(() => any.write(payload), /cannot be enqueued/);
  assert.equal(any.write({ text: "\\u0000", gone: undefined }), String.raw`{"text":"\\u0000"}`);
});

test("a handler never gets another type than the one that was enqueued", () => {
  const plain = new Payloads("point", undefined);
  for (const value of [1n, Decimal.from(1), new Date()])
    assert.throws(() => plain.write({ value }), /`payload` schema/);
  assert.throws(() => plain.read(parseJson('{"points":9007199254740993}')), /`payload` schema/);

  const typed = new Payloads("point", z.object({ points: z.coerce.bigint(), at: z.coerce.date() }));
  for (const payload of [1n, 2n ** 64n].map((points) => ({ points, at: new Date() }))) {
    assert.deepEqual(typed.read(parseJson(typed.write(payload))), payload);
  }
  assert.throws(() => typed.read({ points: 12.9, at: 0 }), /points/);
  assert.throws(() => typed.write({ points: 1n, at: new Date(), extra: 1 }), /another payload/);
  const inCents = new Payloads("point", z.object({ amount: z.number().transform((dollars) => dollars * 100) }));
  assert.throws(() => inCents.write({ amount: 100 }), /another payload/);
  assert.throws(() => new Payloads("point", z.object({ points: z.bigint() })).write({ points: 1n }), /coerce bigints/);
  assert.throws(() => new Payloads("point", async (json) => json).write({}), /asynchronous/);
});

test("a type is named once, so it cannot be misspelt where it is enqueued", () => {
  const ow = newOnceward();
  const give = ow.effect("point", {}, () => true);
  assert.deepEqual([give.type, ow.enqueue], ["point", undefined]);
  assert.throws(() => ow.externalEffect("point"), /defined twice/);
  assert.throws(() => ow.effect("mail", { onFinish: "piont" }, () => true), /not its name/);
});

test("a definition that could cause a duplicate is refused", () => {
  const define = (options, send = (payload, attempt) => attempt) => newOnceward().effect("point", options, send);
  class Blocked extends Error {}
  class StripeConnectionError extends Error {}
  for (const kind of [Error, TypeError, globalThis.DOMException, StripeConnectionError]) {
    assert.throws(() => define({ notAppliedOn: [kind] }), /cannot prove/);
  }
  assert.throws(() => define({ refusedOn: undefined }), /classes of errors/);
  assert.throws(() => define({ refusedOn: Blocked, notAppliedOn: Blocked }), /mapped twice/);
  assert.throws(() => define({ keyTtl: "24h" }, (payload) => payload), /cannot pass on the key/);
  assert.throws(() => define({}, async function* () {}), /generator/);
  assert.throws(() => define({ keyTTL: "24h" }), /no option "keyTTL"/);
  for (const keyTtl of [24, "24", "30M"]) assert.throws(() => define({ keyTtl }), /with its unit/);
  assert.throws(() => define({ concurrency: 0 }), /from 1 to 4096/);
});

test("bad settings are named, and secrets are not quoted", () => {
  const refuses = (settings, why) =>
    assert.throws(
      () => newOnceward(settings),
      ({ message }) => why.test(message) && !message.includes("s3cret"),
    );
  refuses({ databaseUrl: undefined }, /databaseUrl must be set/);
  refuses({ databaseUrl: "jdbc:postgresql://ann:s3cret@db/shop" }, /databaseUrl must be set/);
  refuses({ driver: new pg.Pool() }, /pgDriver/);
  refuses({ token: "s3cret" }, /both url and token/);
  refuses({ url: "http://ann:s3cret@127.0.0.1", token: "t" }, /no login/);
  refuses({ url: "http://127.0.0.1", token: "s3cret\nmore" }, /one line/);
  refuses({ requests: { ttl: "24ms" } }, /at least 1000ms/);
  assert.throws(() => pgDriver(new pg.Client()), /takes a Pool/);
  assert.throws(() => drizzleDriver({ $client: new pg.Client() }), /over a pool/);
});

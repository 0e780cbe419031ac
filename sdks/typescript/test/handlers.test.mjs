// Handlers, run by the test helpers through a real child.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";

import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { Finding, Outcome } from "onceward";
import { openTelemetry } from "onceward/opentelemetry";
import { testEffects } from "onceward/testing";
import { z } from "zod";

import { newDatabase, newId } from "./support/database.mjs";
import { newApp } from "./support/world.mjs";

const spans = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }).register();

class Declined extends Error {}
class Expired extends Declined {}
class Busy extends Declined {}

const database = await newDatabase();
const app = newApp(database.url, { telemetry: openTelemetry() });
const { ow } = app;

/** What the handler or the lookup does for each event. */
const scripts = new Map();
const scripted = (payload, attempt) => scripts.get(attempt.eventId)?.(attempt, payload);
const mapping = { refusedOn: Declined, notAppliedOn: [Busy] };
const bare = ow.effect("bare", { ...mapping, timeout: "200ms", retry: { attempts: 2 } }, scripted);
const keyed = ow.effect("keyed", { keyTtl: "24h", payload: z.object({ points: z.coerce.bigint() }) }, scripted);
const looked = ow.effect("looked", { lookup: { after: "1h", find: scripted } }, scripted);
const finished = ow.effect("finished", {}, () => true);
const chained = ow.effect("chained", { onFinish: finished }, () => true);

const effects = await testEffects(ow);
after(() => app.close().finally(database.drop));

async function enqueue(effect, script, payload = {}, options = {}) {
  const id = newId();
  scripts.set(id, script);
  await ow.transaction((tx) => effect.enqueue(tx, id, payload, options));
  return { id, now: () => effects.assertEnqueued(effect, id, payload, options) };
}

async function ending(script) {
  const { now } = await enqueue(bare, script);
  await effects.runDue();
  return now();
}

const throwing = (error) => () => Promise.reject(error);

test("what a handler returns or throws decides its effect's state", async () => {
  for (const [state, script] of [
    ["succeeded", () => null],
    ["succeeded", () => Outcome.applied()],
    ["succeeded", () => ({ data: {}, error: null })],
    ["succeeded", () => new Response("", { status: 201 })],
    ["failed", () => Outcome.refused("no")],
    ["failed", throwing(new Expired())],
    ["failed", () => new Expired()],
    ["pending", throwing(new Busy())],
    ["pending", () => Outcome.notApplied("later", { retryAfter: "9d" })],
    ["partial", () => Outcome.partial("half")],
    ["unknown", throwing(new Error("wrapped", { cause: new Declined() }))],
    ["unknown", throwing(undefined)],
    ["unknown", () => Finding.found()],
  ]) {
    const { id, now } = await enqueue(bare, script);
    await effects.runDue();
    assert.equal((await now()).state, state, String(script));
    scripts.set(id, () => true);
    await effects.runDue();
  }
});

test("a handler that forgets to wait, or returns its client's failure, has not succeeded", async () => {
  const failures = [undefined, new Response("", { status: 500 }), { data: null, error: { code: 500 } }, { ok: false }];
  // From `return response.ok`, axios and undici.
  failures.push(false, { status: 503, headers: {} }, { statusCode: 503, headers: {} });
  for (const failure of failures) assert.equal((await ending(async () => failure)).state, "unknown");
  assert.equal((await ending(async () => ({ statusCode: 201, headers: {} }))).state, "succeeded");
});

test("a mapped error that wraps a lost answer is unknown, and one that wraps a refused connection stands", async () => {
  const provider = createServer((request) => request.url === "/drop" && request.socket.destroy());
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${provider.address().port}`;
  const posting = (path, timeoutMs) => () =>
    fetch(origin + path, { method: "POST", signal: AbortSignal.timeout(timeoutMs) }).catch((cause) => {
      throw new Declined("the provider is down", { cause });
    });
  try {
    assert.equal((await ending(posting("/drop", 30_000))).state, "unknown");
    assert.equal((await ending(posting("/hang", 100))).state, "unknown");
  } finally {
    provider.close().closeAllConnections();
  }
  assert.equal((await ending(posting("/", 30_000))).state, "failed");
});

test("an error's message is logged but not stored, and its other members are neither", async () => {
  const error = Object.assign(new Error("GET /?user=ann", { cause: new RangeError() }), { headers: "Bearer s3cret" });
  assert.equal((await ending(throwing(error))).lastError, "Error, caused by RangeError");
  assert.match(app.log.at(-1), /user=ann/);
  assert.doesNotMatch(app.log.join(), /s3cret/);
});

test("a response keeps its digits, and cannot spoil its outcome", async () => {
  const circle = {};
  circle.self = circle;
  const stored = async (response) => {
    const effect = await ending(() => response);
    assert.equal(effect.state, "succeeded");
    return effect.response;
  };
  assert.deepEqual(await stored({ id: 2n ** 64n }), { id: 2n ** 64n });
  assert.deepEqual(await stored({ id: 1, "\ud83d": "\0" }), { id: 1, "\ufffd": "\ufffd" });
  assert.deepEqual(await stored(circle), { unserializable: "Object" });
  assert.deepEqual(Object.keys(await stored("😀".repeat(1 << 20))), ["truncated"]);
});

test("the signal aborts at the timeout, which leaves the effect unknown", async () => {
  const effect = await ending(({ signal }) => once(signal, "abort").then(() => signal.throwIfAborted()));
  assert.deepEqual([effect.state, effect.lastError], ["unknown", "DOMException"]);
});

test("a lost answer is repeated under its key, with a typed payload", async () => {
  const seen = [];
  const script = ({ key, number, inDoubt, recipient }, payload) =>
    seen.push([key, number, inDoubt, recipient, payload]);
  const { id, now } = await enqueue(keyed, script, { points: 12n }, { recipient: "kim", orderingKey: "kim" });
  await effects.runDueLosingAnswers();
  await effects.runDue();
  assert.deepEqual(seen, [
    [`keyed:${id}:kim`, 1, false, "kim", { points: 12n }],
    [`keyed:${id}:kim`, 2, true, "kim", { points: 12n }],
  ]);
  assert.equal((await now()).state, "succeeded");
});

test("only a Finding settles a lookup", async () => {
  const findings = [() => undefined, () => false, throwing(new Declined()), () => Finding.found({ id: 1 })];
  const { now } = await enqueue(looked, ({ kind }) => kind === "send" || findings.shift()());
  const kinds = (await effects.runDueLosingAnswers()).map(({ kind }) => kind);
  for (let run = 0; run < 5; run++) kinds.push(...(await effects.runDue()).map(({ kind }) => kind));
  assert.deepEqual(kinds, ["send", "lookup", "lookup", "lookup", "lookup"]);
  assert.deepEqual((await now()).response, { id: 1 });
});

test("a payload that the handler cannot read is not applied, and is never rounded", async (t) => {
  const other = newApp(database.url);
  t.after(() => other.close());
  const id = newId();
  scripts.set(id, () => assert.fail("it ran"));
  await other.ow.transaction((tx) => other.ow.externalEffect("bare").enqueue(tx, id, { points: 2n ** 53n + 1n }));
  await effects.runDue();
  const [{ state, lastError }] = await effects.enqueued(bare, id);
  assert.deepEqual([state, lastError], ["pending", "the payload cannot be read: TypeError"]);
  await effects.runDue();
});

test("a run skips delays, and includes the effects that its calls enqueue", async () => {
  await enqueue(chained, undefined, {}, { notBefore: new Date("2100-01-01") });
  assert.deepEqual(
    (await effects.runDue()).map(({ type }) => type),
    ["chained", "finished"],
  );
});

test("the assertions fail when they should", async () => {
  const { id } = await enqueue(bare, () => true, { points: 1 });
  await assert.rejects(effects.assertEnqueued(bare, id, { points: 2 }), assert.AssertionError);
  await assert.rejects(effects.assertEnqueued(bare, id, { points: 1 }, { orderingKey: "a" }), assert.AssertionError);
  await assert.rejects(effects.assertEnqueued(bare, id, { points: 1 }, { recipient: "a" }), /enqueued no bare for a/);
  await assert.rejects(effects.assertNotEnqueued(bare, id), /was enqueued/);
  await effects.assertNotEnqueued(keyed, id);
});

test("a call's span is a child of the span that enqueued it", async () => {
  const [parent, { id }] = await trace
    .getTracer("shop")
    .startActiveSpan("order", async (span) => [span, await enqueue(bare, () => true)]);
  await effects.runDue();
  const call = spans.getFinishedSpans().find(({ attributes }) => attributes["onceward.key"] === `bare:${id}`);
  assert.deepEqual([call.name, call.parentSpanContext.spanId], ["send bare", parent.spanContext().spanId]);
});

test("a handler that is defined after the start is refused", () => {
  assert.throws(() => ow.effect("late", {}, () => true), /before start/);
});

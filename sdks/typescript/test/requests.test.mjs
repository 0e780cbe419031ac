// Request keys in each framework, with its usual parsers and error handling. conformance/ covers races and crashes.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import express from "express";
import fastify from "fastify";
import * as forExpress from "onceward/express";
import * as forFastify from "onceward/fastify";

import { isPostgres, newDatabase, newId } from "./support/database.mjs";
import { DRIVERS } from "./support/drivers.mjs";
import { eventually, newApp, signal, startRelay } from "./support/world.mjs";

const database = await newDatabase();
after(() => database.drop());

const caller = (request) => JSON.parse(request.headers["x-user"]);

/** Each serves one handler on several routes. Both frameworks' responses have `status`, `header` and `send`. */
const FRAMEWORKS = {
  async express(ow, handler) {
    const idempotent = forExpress.idempotency(ow, { caller });
    const app = express().set("env", "test");
    app.use((request, response, next) => (response.header("x-fresh", newId()), next()));
    app.post("/unprepared", express.json(), idempotent(handler));
    app.use(forExpress.keepBodies(ow), express.json({ limit: "1mb" }));
    app.post("/plain", (request, response) => response.send(request.body));
    app.all("/orders", idempotent(handler));
    app.post("/strict", idempotent({ required: true, scope: "strict" }, handler));
    app.post("/payments", idempotent.withoutTransaction(handler));
    const server = app.listen(0, "127.0.0.1");
    await once(server, "listening");
    return { server, close: () => server.close().closeAllConnections() };
  },

  async fastify(ow, handler) {
    const idempotent = forFastify.idempotency(ow, { caller });
    const app = fastify({ forceCloseConnections: true });
    app.addHook("onRequest", async (request, reply) => void reply.header("x-fresh", newId()));
    app.addHook("onSend", () => sleep(1));
    app.post("/unprepared", idempotent(handler).handler);
    app.post("/plain", async (request) => request.body);
    app.all("/orders", idempotent(handler));
    app.post("/strict", idempotent({ required: true, scope: "strict" }, handler));
    app.post("/payments", idempotent.withoutTransaction(handler));
    await app.listen({ host: "127.0.0.1", port: 0 });
    return { server: app.server, inject: (request) => app.inject(request), close: () => app.close() };
  },
};

describe("in each framework", { concurrency: true }, () => {
  for (const framework of Object.keys(FRAMEWORKS)) describe(framework, { concurrency: 1 }, () => testsOf(framework));
});

function testsOf(framework) {
  /** A shop whose handler writes its request's key, and then does as `script` says. */
  async function newShop(t, script, { url = database.url, ...settings } = {}) {
    const app = newApp(url, settings);
    const shop = { ...app, key: newId(), runs: 0 };
    const web = await FRAMEWORKS[framework](app.ow, async (request, response, tx) => {
      shop.runs++;
      if (tx) await app.write(tx, request.headers["idempotency-key"] ?? shop.key);
      return script(response, tx, request);
    });
    t.after(() => Promise.all([web.close(), app.close()]));
    const { port } = web.server.address();
    async function post(path = "/orders", { key = shop.key, user = '"ann"', body = '{"n":1}', ...more } = {}) {
      const headers = { "content-type": "application/json", "x-user": user, ...(key && { "idempotency-key": key }) };
      const answer = await fetch(`http://127.0.0.1:${port}${path}`, { method: "POST", headers, body, ...more });
      const content = await answer.text();
      const code = answer.headers.get("content-type") === "application/problem+json" && JSON.parse(content).code;
      const replayed = answer.headers.has("idempotent-replayed") && "replayed";
      return { is: [answer.status, code, replayed].filter(Boolean).join(" "), body: content, headers: answer.headers };
    }
    const twice = async (path) => [(await post(path)).is, (await post(path)).is];
    return Object.assign(shop, { web, port, post, twice, writes: () => database.writes(shop.key) });
  }

  const created = (response) => response.status(201).send({ id: newId() });
  const failure = (status) => Object.assign(new Error("no"), { status, statusCode: status });

  for (const driver of Object.keys(DRIVERS)) {
    test(`writes, effects and the answer commit together on ${driver}`, async (t) => {
      const script = async (response, tx, request) => {
        await mail.enqueue(tx, shop.key, request.body);
        if (shop.runs === 1) throw failure(500);
        return created(response.header("location", "/orders/1").header("set-cookie", "session=1"));
      };
      const shop = await newShop(t, script, { driver });
      const mail = shop.ow.externalEffect("mail");
      const [failed, first, retry] = [
        await shop.post(),
        await shop.post(),
        await shop.post("/orders", { body: '{ "n": 1 }' }),
      ];
      assert.deepEqual([failed.is, first.is, retry.is, retry.body], ["500", "201", "201 replayed", first.body]);
      assert.deepEqual([await shop.writes(), (await database.effects(shop.key)).length], [1, 1]);

      const both = (name) => [first, retry].map(({ headers }) => headers.get(name));
      assert.deepEqual(
        [both("location"), both("set-cookie")],
        [
          ["/orders/1", "/orders/1"],
          ["session=1", null],
        ],
      );
      assert.equal(new Set(both("x-fresh").filter(Boolean)).size, 2);
    });
  }

  test("no byte is sent before the commit, even if the handler answers first", async (t) => {
    const shop = await newShop(t, async (response, tx) => {
      created(response);
      await sleep(300);
      await shop.write(tx, shop.key);
    });
    assert.deepEqual([(await shop.post()).is, await shop.writes()], ["201", 2]);
  });

  test("a success is withheld if the handler then throws, has swallowed a SQL error, or has forgotten an await", async (t) => {
    const mistakes = [
      () => Promise.reject(failure(500)),
      // On MySQL, a deadlock does what this ROLLBACK does.
      (tx) => shop.run(tx, isPostgres ? "SELECT 1 / 0" : "ROLLBACK").catch(() => {}),
      (tx) => void shop.ow.receive(tx, "shop", newId()),
    ];
    const shop = await newShop(t, async (response, tx) => void (created(response), await mistakes[shop.runs - 1](tx)));
    const answers = [await shop.post(), await shop.post(), await shop.post()];
    assert.deepEqual(
      answers.map(({ is }) => is),
      ["500", "500 handler_failed", "500 handler_failed"],
    );
    assert.equal(await shop.writes(), 0);
  });

  test("a stream is held whole, and replayed", async (t) => {
    const shop = await newShop(t, (response) => {
      const stream = Readable.from(["a", "b", "c"].map(Buffer.from));
      return framework === "express" ? void stream.pipe(response) : response.send(stream);
    });
    const answers = [await shop.post(), await shop.post()];
    assert.deepEqual(
      answers.map(({ is, body }) => `${is} ${body}`),
      ["200 abc", "200 replayed abc"],
    );
  });

  test("a thrown 4xx is undone and replayed", async (t) => {
    const shop = await newShop(t, () => Promise.reject(failure(402)));
    assert.deepEqual([await shop.twice(), await shop.writes()], [["402", "402 replayed"], 0]);
  });

  test("of two answers the first counts, as after a forgotten return", async (t) => {
    const shop = await newShop(t, (response) => void (response.status(400).send({ no: 1 }), created(response)));
    const { is, body } = await shop.post();
    assert.deepEqual([is, body, await shop.writes()], ["400", '{"no":1}', 0]);
  });

  test("a handler that calls out and throws is not run again", async (t) => {
    const shop = await newShop(t, () => Promise.reject(failure(500)));
    assert.deepEqual([await shop.twice("/payments"), shop.runs], [["502 outcome_unknown", "502 outcome_unknown"], 1]);
  });

  test("a client that hangs up cancels nothing", async (t) => {
    const [hangUp, gone] = [new AbortController(), signal()];
    const shop = await newShop(t, async (response) => (hangUp.abort(), await gone, await sleep(50), created(response)));
    await assert.rejects(shop.post("/orders", { signal: hangUp.signal }));
    gone.give();
    await eventually(async () => assert.equal((await shop.post()).is, "201 replayed"));
    assert.equal(await shop.writes(), 1);
  });

  test("keys, callers and scopes", async (t) => {
    const shop = await newShop(t, created);
    const is = async (path, options) => (await shop.post(path, options)).is;
    assert.equal(await is("/strict", { key: "" }), "400 key_missing");
    assert.equal(await is("/orders", { user: "null" }), "400 caller_missing");
    assert.equal(await is("/orders", { user: "{}" }), "500");
    assert.equal(await is("/unprepared"), "500");
    assert.equal(shop.runs, 0);
    const unkeyed = [{ key: "" }, { key: "" }, { method: "GET", body: null }, { method: "GET", body: null }];
    for (const options of unkeyed) assert.equal(await is("/orders", options), "201");
    assert.deepEqual([await is("/orders"), await is("/strict")], ["201", "201"]);
  });

  test("a body in many pieces reaches the parser, and the limits hold", async (t) => {
    const requests = { maxRequestBytes: 500_000, maxResponseBytes: 100_000, timeout: "2s" };
    const shop = await newShop(t, (response, tx, request) => response.send(request.body), { requests });
    const json = (size) => JSON.stringify({ text: "x".repeat(size) });
    const pieces = () => ({
      body: Readable.from(
        json(400_000)
          .match(/.{1,50000}/g)
          .map(Buffer.from),
      ),
      duplex: "half",
    });
    assert.ok((await shop.post("/orders", pieces())).body === json(400_000));
    assert.equal((await shop.post("/orders", pieces())).is, "409 already_done");
    assert.equal((await shop.post("/orders", { key: newId(), body: json(500_000) })).is, "413 request_too_large");
    assert.ok((await shop.post("/plain", { body: json(900_000) })).body === json(900_000));

    const slow = net.connect(shop.port, "127.0.0.1");
    slow.write(
      `POST /orders HTTP/1.1\r\nHost: a\r\nConnection: close\r\nX-User: 1\r\nIdempotency-Key: k\r\nContent-Length: 9\r\n\r\n{`,
    );
    assert.match(await text(slow), /^HTTP\/1.1 408/);
    assert.equal(shop.runs, 1);
  });

  test("a handler past its timeout is undone, and its late answer is not sent", async (t) => {
    const resumed = signal();
    const shop = await newShop(t, async (response) => (shop.runs === 1 && (await resumed), created(response)), {
      requests: { timeout: "1s" },
    });
    assert.equal((await shop.post()).is, "500 handler_failed");
    resumed.give();
    await eventually(async () => assert.match((await shop.post()).is, /^201/));
    assert.equal(await shop.writes(), 1);
  });

  test("handlers that hold the whole pool keep their leases", async (t) => {
    const [started, resumed] = [signal(), signal()];
    const script = async (response) => (started.give(), await resumed, created(response));
    const shop = await newShop(t, script, { poolSize: 1, requests: { lease: "3s" } });
    const first = shop.post();
    await started.then(() => sleep(3500));
    assert.equal((await shop.post()).is, "409 in_flight");
    resumed.give();
    assert.equal((await first).is, "201");
  });

  test("a handler whose key a retry has taken over is undone", async (t) => {
    const [relay, started, resumed] = [await startRelay(database.url), signal(), signal()];
    t.after(relay.close);
    const script = async (response) => (started.give(), await resumed, created(response));
    const [stalled, other] = [
      await newShop(t, script, { databaseUrl: relay.url, requests: { lease: "1s" } }),
      await newShop(t, created),
    ];
    const first = stalled.post();
    await started;
    relay.isDown = true;
    relay.cut();
    await eventually(async () => assert.equal((await other.post("/orders", { key: stalled.key })).is, "201"));
    resumed.give();
    assert.deepEqual([(await first).is, await stalled.writes()], ["409 in_flight", 1]);
  });

  test("with the database away nothing runs, and after an unconfirmed commit a retry learns the truth", async (t) => {
    const relay = await startRelay(database.url);
    t.after(relay.close);
    const shop = await newShop(t, (response) => ((relay.loseAnswerTo = /COMMIT/), created(response)), {
      url: relay.url,
    });
    relay.isDown = true;
    assert.equal((await shop.post()).is, "503 store_unavailable");
    relay.isDown = false;
    assert.deepEqual([await shop.twice(), await shop.writes()], [["502 outcome_unknown", "201 replayed"], 1]);
  });

  test("an answer that could not be recorded is recorded when the database is back", async (t) => {
    const relay = await startRelay(database.url);
    t.after(relay.close);
    const shop = await newShop(t, (response) => ((relay.isDown = true), relay.cut(), created(response)), {
      url: relay.url,
    });
    assert.equal((await shop.post("/payments")).is, "201");
    relay.isDown = false;
    await eventually(async () => assert.equal((await shop.post("/payments")).is, "201 replayed"));
  });

  test("a stop waits for a running request", async (t) => {
    const stopped = signal();
    const shop = await newShop(
      t,
      async (response) => (stopped.give(shop.ow.stop()), await sleep(200), created(response)),
    );
    await Promise.all([shop.post("/payments"), stopped]);
    const next = await newShop(t, created);
    assert.equal((await next.post("/payments", { key: shop.key })).is, "201 replayed");
  });

  if (framework === "fastify") {
    test("a returned value is the answer, also through inject", async (t) => {
      const shop = await newShop(t, (reply, tx, request) => request.body);
      const request = {
        method: "POST",
        url: "/orders",
        headers: { "idempotency-key": shop.key, "x-user": "7" },
        payload: { n: 1 },
      };
      const answers = [await shop.web.inject(request), await shop.web.inject(request)];
      assert.deepEqual([answers.map(({ body }) => body), shop.runs], [['{"n":1}', '{"n":1}'], 1]);
    });
  }
}

// The worker and its child, while things are lost, killed and blocked. Effects are counted at the sandbox.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { after, describe, test } from "node:test";
import { fileURLToPath } from "node:url";

import { Onceward } from "onceward";

import { BINARY, command, newDatabase, newId } from "./support/database.mjs";
import { defineRefund } from "./support/refunds.mjs";
import { eventually, freePort, newApp, signal, startProcess, startSandbox } from "./support/world.mjs";

const [sandbox, shared, empty] = await Promise.all([startSandbox(), newDatabase(), newDatabase({ migrated: false })]);
after(() => Promise.all([sandbox.kill(), shared.drop(), empty.drop()]));

/** What is made through this ends with the test. Tests that share a database use types of their own. */
function newWorld(t, database = shared) {
  const ends = [];
  t.after(async () => {
    for (const end of ends.reverse()) await end();
  });
  return {
    ...database,
    app(settings) {
      const app = newApp(database.url, settings);
      ends.push(app.close);
      return app;
    },
    async worker(file) {
      const program = fileURLToPath(import.meta.resolve(`./support/${file}.mjs`));
      const worker = await startProcess(process.execPath, [program, database.url, sandbox.url]);
      ends.push(worker.kill);
      return worker;
    },
    reaches: (id, state) =>
      eventually(async () => {
        const [effect] = await database.effects(id);
        assert.equal(effect.state, state);
        return effect;
      }),
  };
}

const childOf = (line) => Number(/runs as process (\d+)/.exec(line)[1]);

/** Not by `fetch`, which in Node 20 may never end if the server closes as it connects. */
function childHasEnded(line) {
  return eventually(async () => {
    const socket = net.connect(Number(/console at \S+:(\d+)\//.exec(line)[1]), "127.0.0.1");
    await assert.rejects(
      once(socket, "connect").finally(() => socket.destroy()),
      "the child is still listening",
    );
  });
}

describe("processes", { concurrency: true }, () => {
  test("a refund through Stripe's SDK survives a lost answer and a killed worker, once", async (t) => {
    const world = newWorld(t);
    const { ow } = world.app();
    const refund = defineRefund(ow, sandbox.url);
    const [lost, killed] = [newId(), newId()];
    const order = (id) => ow.transaction((tx) => refund.enqueue(tx, id, { charge: `ch_${id}`, amount: 1200 }));
    const first = await world.worker("refunds");

    await sandbox.fault({ when: "after", action: "drop", contains: lost });
    await order(lost);
    await world.reaches(lost, "succeeded");

    await sandbox.fault({ when: "after", action: "hang", contains: killed });
    await order(killed);
    await eventually(async () => assert.deepEqual(await sandbox.calls(`refund:${killed}`), ["acted"]));
    await first.kill();
    await childHasEnded(first.greeting);
    await world.worker("refunds");

    for (const id of [lost, killed]) {
      assert.equal(Number((await world.reaches(id, "succeeded")).attempts), 2);
      assert.deepEqual(await sandbox.calls(`refund:${id}`), ["acted", "replayed"]);
      const acts = (await sandbox.acts(id)).map(({ path, body }) => [path, body.split("&").sort()]);
      assert.deepEqual(acts, [["/stripe/v1/refunds", [`amount=1200`, `charge=ch_${id}`]]]);
    }
  });

  test("a handler that blocks the event loop past its lease causes no second send", async (t) => {
    const world = newWorld(t);
    await Promise.all([world.worker("blocker"), world.worker("blocker")]);
    const [{ ow }, id] = [world.app(), newId()];
    await ow.transaction((tx) => ow.externalEffect("slow").enqueue(tx, id, {}));
    assert.equal(Number((await world.reaches(id, "succeeded")).attempts), 1);
    assert.equal((await sandbox.acts(id)).length, 1);
  });

  test("a child that dies is started again, and the running call is still reported", async (t) => {
    const world = newWorld(t);
    const [{ ow, log }, id, started, resumed] = [world.app(), newId(), signal(), signal()];
    const job = ow.effect(newId(), {}, () => (started.give(), resumed));
    await ow.start();
    await ow.transaction((tx) => job.enqueue(tx, id, {}));
    await started;
    assert.deepEqual(ow.health(), { isUp: true, problem: undefined, callsInFlight: 1 });
    process.kill(childOf(log[0]), "SIGKILL");
    resumed.give(true);
    assert.equal(Number((await world.reaches(id, "succeeded")).attempts), 1);
  });

  test("a stop waits for its handlers, and then aborts them but still reports how they end", async (t) => {
    const world = newWorld(t);
    const { ow, log } = world.app({ shutdownTimeout: "300ms" });
    const [id, started, resumed] = [newId(), signal(), signal()];
    const job = ow.effect(
      newId(),
      {},
      (payload, { signal }) => (started.give(), once(signal, "abort").then(() => resumed)),
    );
    await ow.start();
    await ow.transaction((tx) => job.enqueue(tx, id, {}));
    await started;
    await ow.stop();
    assert.match(log.at(-1), /stops with 1 calls unreported/);
    resumed.give(true);
    await world.reaches(id, "succeeded");
    await childHasEnded(log[0]);
  });

  test("a provider that hangs takes its own slots, and no others", async (t) => {
    const world = newWorld(t);
    const [{ ow }, id, resumed] = [world.app(), newId(), signal()];
    let running = 0;
    const stuck = ow.effect("stuck", { concurrency: 2 }, () => (running++, resumed));
    const quick = ow.effect("quick", {}, () => true);
    await ow.start();
    for (const eventId of [1, 2, 3, 4, 5]) await ow.transaction((tx) => stuck.enqueue(tx, eventId, {}));
    await eventually(() => assert.ok(running >= 2));
    await ow.transaction((tx) => quick.enqueue(tx, id, {}));
    await world.reaches(id, "succeeded");
    assert.equal(running, 2);
    resumed.give(true);
    await world.reaches("5", "succeeded");
  });

  test("a remote Onceward may be away at the start, but may not refuse the token", async (t) => {
    const world = newWorld(t);
    const [port, token, id] = [await freePort(), newId(), newId()];
    const start = async (settings) => {
      const { ow } = world.app(settings);
      const job = ow.effect(newId(), {}, () => true);
      await ow.start();
      return { ow, job };
    };
    const { ow, job } = await start({ url: `http://127.0.0.1:${port}`, token });
    await eventually(() => assert.match(ow.health().problem, /did not answer/));

    const host = world.app({ child: { port, operators: { kim: token } } });
    host.ow.effect("other", {}, () => true);
    await host.ow.start();
    await ow.transaction((tx) => job.enqueue(tx, id, {}));
    await world.reaches(id, "succeeded");
    await assert.rejects(start({ url: `http://127.0.0.1:${port}`, token: "wrong" }), /answered 401/);
    await ow.stop();
  });

  test("the schema is installed by many at once, checked and swept", async (t) => {
    const world = newWorld(t, empty);
    await assert.rejects(world.app({ migrate: false }).ow.start(), /schema is missing/);
    await assert.rejects(world.app({ binary: undefined }).ow.start(), /@onceward\/binary-.* is not installed/);
    await Promise.all([world.app(), world.app(), world.app()].map(({ ow }) => ow.start()));

    const { ow } = world.app({ binary: "/no/binary/is/needed", sweepEvery: "20ms" });
    ow.effect(newId(), {}, assert.fail);
    await ow.once({ consumer: "shop", id: 1, body: "", keepFor: "1ms" }, async () => {});
    await ow.start({ worker: false });
    await eventually(async () => assert.deepEqual(await world.query("SELECT 1 FROM onceward.event_marks"), []));
    assert.equal(ow.runtime.settings.dialect.schemaVersion, (await command(world.url, "migrate", "--print")).length);
    await world.query("UPDATE onceward.migrations SET oldest_reader = 99");
    await assert.rejects(world.app().ow.start(), /too old/);
  });

  test("a databaseUrl of another database, or a bad setting of the child, stops the start", async (t) => {
    const world = newWorld(t);
    const astray = new Onceward({ driver: world.app().driver, databaseUrl: empty.url, binary: BINARY });
    await assert.rejects(astray.start(), /another database/);
    await astray.stop();

    const { ow } = world.app({ child: { port: 99_999 } });
    ow.effect(newId(), {}, () => true);
    await assert.rejects(ow.start(), /`onceward check` failed.*listen/s);
  });
});

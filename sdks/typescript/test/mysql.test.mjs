// The traps that only MySQL and MariaDB have, on every driver.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Onceward, TransactionError } from "onceward";
import { mysql2Driver } from "onceward/mysql2";

import { KIND, newDatabase, newId, newPool, required } from "./support/database.mjs";
import { DRIVERS } from "./support/drivers.mjs";
import { newApp, signal } from "./support/world.mjs";

const database = await newDatabase();
await database.query("CREATE TABLE locks (id varchar(40) PRIMARY KEY)");
const rivals = newPool(database.url);
after(() => rivals.end().finally(database.drop));

const lock = (id) => `INSERT INTO locks VALUES ('${id}')`;

/** Runs `use` while a rival holds a lock. The rival has written so much that it wins any deadlock. */
async function withRival(use) {
  const [rival, held] = [await rivals.getConnection(), newId()];
  try {
    await rival.query("BEGIN");
    await rival.query(`INSERT INTO locks VALUES ('${held}'), ${Array.from({ length: 200 }, () => `('${newId()}')`)}`);
    return await use(rival, held);
  } finally {
    await rival.query("ROLLBACK");
    rival.release();
  }
}

describe("on each driver", { concurrency: true }, () => {
  for (const driver of Object.keys(DRIVERS)) describe(driver, { concurrency: 1 }, () => testsOf(driver));
});

function testsOf(driver) {
  // One connection, so that whatever a transaction leaves on it is seen.
  const app = newApp(database.url, { driver, poolSize: 1 });
  const { ow, run, write } = app;
  const mail = ow.externalEffect("mail");
  after(() => app.close());

  const swallowDeadlock = (tx) =>
    withRival(async (rival, held) => {
      const own = newId();
      await run(tx, lock(own));
      await Promise.all([rival.query(lock(own)), assert.rejects(async () => run(tx, lock(held)))]);
    });

  async function assertAutocommits() {
    const id = newId();
    await write(app.root, id);
    assert.equal(await database.writes(id), 1);
  }

  test("after a swallowed deadlock, later writes do not commit alone", async () => {
    const id = newId();
    const work = async (tx) => {
      await swallowDeadlock(tx);
      await write(tx, id);
      await mail.enqueue(tx, id, {});
    };
    await assert.rejects(ow.transaction(work), /went on after a SQL error/);
    await assert.rejects(ow.once({ consumer: "shop", id, body: "" }, work), /not marked/);
    assert.deepEqual([await database.writes(id), await database.effects(id)], [0, []]);
    await assertAutocommits();
    assert.equal(await ow.once({ consumer: "shop", id, body: "" }, (tx) => write(tx, id)), true);
    await assertAutocommits();
  });

  test("in the application's own transaction, a call after a swallowed deadlock is refused", async () => {
    const id = newId();
    const work = (tx) => swallowDeadlock(tx).then(() => mail.enqueue(tx, id, {}));
    await assert.rejects(app.transaction(work), TransactionError);
    assert.deepEqual(await database.effects(id), []);
  });

  test("a lock timeout undoes the whole transaction, and is not the event's fault", async () => {
    const id = newId();
    await withRival(async (rival, held) => {
      const work = async (tx) => {
        await write(tx, id);
        await run(tx, "SET innodb_lock_wait_timeout = 1");
        await run(tx, lock(held));
      };
      await assert.rejects(ow.once({ consumer: "shop", id, body: "" }, work));
    });
    await run(app.root, "SET innodb_lock_wait_timeout = DEFAULT");
    const kept = await database.query(`SELECT 1 FROM onceward.events_set_aside WHERE event_id = '${id}'`);
    assert.deepEqual([await database.writes(id), kept], [0, []]);
  });

  const endings = {
    "a return": async () => {},
    "an error": () => Promise.reject(new Error("s3cret")),
    "a deadlock": (tx) =>
      withRival(async (rival, held) => {
        const own = newId();
        await run(tx, lock(own));
        const results = await Promise.allSettled([rival.query(lock(own)), run(tx, lock(held))]);
        throw results[1].reason;
      }),
  };
  for (const [name, end] of Object.entries(endings)) {
    test(`DDL and then ${name} leaves the event for an operator`, async () => {
      const event = { consumer: "shop", id: newId(), body: "" };
      const work = async (tx) => {
        await write(tx, event.id);
        await run(tx, `CREATE TABLE scratch_${event.id} (id int)`);
        await write(tx, event.id);
        await end(tx);
      };
      await assert.rejects(ow.once(event, work), /partly committed/);
      assert.deepEqual([await ow.once(event, work), await database.writes(event.id)], [false, 1]);
      const kept = await database.query(
        `SELECT state, deliveries FROM onceward.events_set_aside
          WHERE event_id = '${event.id}' AND reason LIKE '%${event.id}%TRUNCATE%' AND reason NOT LIKE '%s3cret%'`,
      );
      assert.deepEqual(kept, [{ state: "rejected", deliveries: 1 }]);
      await assertAutocommits();
    });
  }

  test("an event is set aside as soon as DDL commits it, in case the process dies", async () => {
    const event = { consumer: "shop", id: newId(), body: "" };
    const kept = () => database.query(`SELECT state FROM onceward.events_set_aside WHERE event_id = '${event.id}'`);
    const seen = [];
    const work = async (tx) => {
      seen.push(await kept());
      await run(tx, `CREATE TABLE scratch_${event.id} (id int)`);
      seen.push(await kept());
    };
    await assert.rejects(ow.once(event, work), /partly committed/);
    assert.deepEqual(seen, [[], [{ state: "rejected" }]]);
  });

  test("of a batch, the event that ran DDL is named", async () => {
    const [whole, torn] = [newId(), newId()];
    const batch = ow.transaction(async (tx) => {
      await ow.receive(tx, "shop", whole);
      await ow.receive(tx, "shop", torn);
      await run(tx, `CREATE TABLE scratch_${torn} (id int)`);
    });
    await assert.rejects(batch, new RegExp(`${torn} of shop was partly committed`));
  });

  test("of three racers whose first rolls back, one runs and neither fails", async (t) => {
    const racers = newApp(database.url, { driver });
    t.after(() => racers.close());
    const [event, marked] = [{ consumer: "shop", id: newId(), body: "" }, signal()];
    const first = async (tx) => {
      await ow.receive(tx, "shop", event.id);
      marked.give();
      await sleep(700);
      throw new Error("undo");
    };
    const undone = assert.rejects(app.transaction(first), /undo/);
    await marked;
    const results = await Promise.all([1, 2].map(() => racers.ow.once(event, (tx) => racers.write(tx, event.id))));
    await undone;
    assert.deepEqual([results.sort(), await database.writes(event.id)], [[false, true], 1]);
  });

  test("statements that are still coming when a transaction is given up do not commit", async () => {
    const id = newId();
    let real, stragglers;
    // An ORM's nested write goes on with the real transaction, and not with the stand-in that the work was given.
    const transaction = (work, options) => app.driver.transaction((tx) => work((real = tx)), options);
    const spied = new Onceward({ driver: { ...app.driver, transaction }, databaseUrl: database.url });
    const work = async () => {
      stragglers = write(real, id)
        .then(() => write(real, id))
        .catch(() => {});
      throw new Error("undo");
    };
    await assert.rejects(spied.transaction(work), /undo/);
    await stragglers;
    assert.equal(await database.writes(id), 0);
  });

  test("text stays exact under another character set and sql_mode", async () => {
    await run(
      app.root,
      "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES', character_set_client = latin1, character_set_connection = latin1",
    );
    const [id, texts] = [newId(), ["김", "이", "😀", "\\'); DROP TABLE writes; -- "]];
    for (const text of texts)
      assert.equal(await ow.transaction((tx) => mail.enqueue(tx, id, { text }, { recipient: text })), true);
    const stored = (await database.effects(id)).map((effect) => [effect.recipient, JSON.parse(effect.text).text]);
    assert.deepEqual(
      stored,
      texts.map((text) => [text, text]),
    );
  });
}

test("Onceward's own connections read ssl-mode as the binary does", async () => {
  async function cipher(host, parameters) {
    const databaseUrl = Object.assign(new URL(database.url), { hostname: host, search: parameters }).href;
    const ow = new Onceward({ driver: mysql2Driver(rivals), databaseUrl });
    const read = () => ow.runtime.pool.run((query) => query("SHOW SESSION STATUS LIKE 'Ssl_cipher'"));
    const [[[, name]]] = await Promise.all([read(), read()]).finally(() => ow.stop());
    return name;
  }
  assert.equal(await cipher("127.0.0.1", "ssl-mode=disabled"), "");
  await assert.rejects(cipher("127.0.0.1", "ssl={}"), /cannot have the parameter "ssl"/);
  await assert.rejects(cipher("localhost", "ssl-mode=verify_identity"));
  if (KIND === "mariadb") {
    assert.equal(await cipher("127.0.0.1", ""), "");
    await assert.rejects(cipher("127.0.0.1", "ssl-mode=required"), /secure connection/);
  } else {
    assert.match(await cipher("127.0.0.1", ""), /TLS/);
    assert.match(await cipher("localhost", `ssl-mode=verify_identity&ssl-ca=${required("ONCEWARD_TEST_CA")}`), /TLS/);
  }
});

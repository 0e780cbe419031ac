// The same promises on every driver.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { ConflictError, Decimal, MissingEntryError, RefusedError, TransactionError } from "onceward";

import { command, isPostgres, newDatabase, newId } from "./support/database.mjs";
import { DRIVERS } from "./support/drivers.mjs";
import { newApp, signal, startRelay } from "./support/world.mjs";

const database = await newDatabase();
after(() => database.drop());

// In turn, since declaring a unit locks other accounts, and the application's own transactions are not retried.
for (const driver of Object.keys(DRIVERS)) describe(driver, () => testsOf(driver));

function testsOf(driver) {
  const app = newApp(database.url, { driver });
  const { ow, write } = app;
  const { ledger } = ow;
  const mail = ow.externalEffect("mail");
  const consumer = `shop-${driver}`;
  after(() => app.close());

  const settle = async (tx, id) => {
    await write(tx, id);
    await ledger.post(tx, { type: "point", eventId: id, account: id, amount: 7n });
    await mail.enqueue(tx, id, { to: "ann" });
  };
  const balance = (account) => ow.transaction((tx) => ledger.balance(tx, account));
  const traces = async (id) => [await database.writes(id), await balance(id), (await database.effects(id)).length];
  const setAside = (id) => database.query(`SELECT * FROM onceward.events_set_aside WHERE event_id = '${id}'`);
  const ONCE = [1, 7n, 1];
  const NOTHING = [0, 0n, 0];

  test("the work cannot commit half of an event, as a helper with its own transaction would", async () => {
    const commits = ["BEGIN", "start transaction", " COMMIT;"].map((sql) => (tx) => app.run(tx, sql));
    if (driver === "mysql2")
      commits.push(
        (tx) => tx.beginTransaction(),
        (tx) => tx.commit(),
      );
    for (const commit of commits) {
      const id = newId();
      const work = (tx) => settle(tx, id).then(() => commit(tx));
      await assert.rejects(ow.once({ consumer, id, body: "" }, work), /Onceward ends this transaction/);
      assert.deepEqual(await traces(id), NOTHING);
    }
  });

  test("racing deliveries run once, in the application's transaction or in Onceward's", async () => {
    const id = newId();
    const inOwn = () =>
      app.transaction(async (tx) => {
        if (!(await ow.receive(tx, consumer, id))) return false;
        await settle(tx, id);
        await ow.confirm(tx, consumer, id);
        return true;
      });
    const inOnce = () => ow.once({ consumer, id, body: "" }, (tx) => settle(tx, id));
    const results = await Promise.all([inOwn, inOnce, inOwn, inOnce, inOwn, inOnce].map((deliver) => deliver()));
    assert.equal(results.filter(Boolean).length, 1);
    assert.deepEqual(await traces(id), ONCE);
  });

  test("a rollback leaves nothing, not even the mark", async () => {
    const id = newId();
    const fail = async (tx) => {
      assert.equal(await ow.receive(tx, consumer, id), true);
      await settle(tx, id);
      throw new Error("undo");
    };
    await assert.rejects(app.transaction(fail), /undo/);
    await assert.rejects(ow.transaction(fail), /undo/);
    assert.deepEqual(await traces(id), NOTHING);
  });

  test("a pool, nothing, or a transaction that has ended is no transaction", async () => {
    const id = newId();
    const ended = [];
    await app.transaction(async (tx) => void ended.push(tx));
    await ow.transaction(async (tx) => void ended.push(tx));
    for (const tx of [app.root, undefined, "settlement"]) {
      await assert.rejects(ow.receive(tx, consumer, id), TransactionError);
      await assert.rejects(mail.enqueue(tx, id, {}), TransactionError);
      await assert.rejects(ledger.post(tx, { type: "point", eventId: id, account: id, amount: 7 }), TransactionError);
    }
    for (const tx of ended) await assert.rejects(mail.enqueue(tx, id, {}), /transaction/i);
    assert.deepEqual(await traces(id), NOTHING);
  });

  test("an integer or a UUID is an id, and ids stay exact", async () => {
    const uuid = randomUUID();
    const receive = (id) => app.transaction((tx) => ow.receive(tx, consumer, id));
    const texts = ["2020-01-01T00:00:00.000Z", "2020-01-01T00:00:00Z", "'); DROP TABLE writes; -- ? $1 \\ 😀"];
    for (const id of [7, 2n ** 53n, 2n ** 53n + 1n, uuid, "07", "a", "A", "á", "a ", ...texts]) {
      assert.deepEqual([await receive(id), await receive(String(id))], [true, false], String(id));
    }
    for (const id of [2 ** 53, 1.5, NaN, undefined, null, {}, "", "a\0", "\ud83d", "x".repeat(501)]) {
      await assert.rejects(receive(id), /The event id/);
    }
  });

  test("an object is a payload, and keeps every digit", async () => {
    const id = newId();
    const payload = [2n ** 70n + 1n, Decimal.from("0.1234567890123456789012345678901"), "é ? $1 \\ ' 😀"];
    const options = { recipient: 7, orderingKey: 8n, notBefore: new Date("2100-01-02T03:04:05.678Z") };
    const enqueue = (payload) => app.transaction((tx) => mail.enqueue(tx, id, payload, options));
    assert.deepEqual([await enqueue(payload), await enqueue(payload)], [true, false]);
    await assert.rejects(enqueue([1]), ConflictError);
    const [effect] = await database.effects(id);
    assert.deepEqual(
      [effect.text.replaceAll(", ", ","), effect.recipient, effect.ordering_key, effect.due_at],
      [
        String.raw`[1180591620717411303425,0.1234567890123456789012345678901,"é ? $1 \\ ' 😀"]`,
        "7",
        "8",
        options.notBefore,
      ],
    );
  });

  test("the whole ledger", async () => {
    const [ann, bob, days] = [newId(), newId(), ledger.in(newId())];
    const [credit, debit, early] = [newId(), newId(), newId()].map((eventId) => ({ type: "point", eventId }));
    const another = () => ({ type: "point", eventId: newId() });
    const [large, expiresAt] = [2n ** 53n + 1n, new Date("2100-01-01T00:00:00Z")];
    await app.transaction(async (tx) => {
      const grant = { ...credit, account: ann, amount: large, expiresAt, memo: "welcome" };
      assert.deepEqual([await ledger.post(tx, grant), await ledger.post(tx, grant)], [true, false]);
      assert.equal(await ledger.balance(tx, ann), large);
      await assert.rejects(ledger.post(tx, { ...grant, amount: 1 }), ConflictError);
      await assert.rejects(ledger.post(tx, { ...another(), account: bob, amount: -1 }), RefusedError);
      await assert.rejects(ledger.post(tx, { ...another(), account: bob, amount: 0.1 + 0.2 }), /float/);
      await assert.rejects(
        ledger.post(tx, { ...another(), account: bob, amount: 1, unit: "cents" }),
        /no option "unit"/,
      );

      assert.equal(await ledger.transfer(tx, { ...debit, from: ann, to: bob, amount: 10, memo: "gift" }), true);
      assert.equal(await ledger.refund(tx, { ...another(), of: debit, amount: 3 }), true);
      await assert.rejects(ledger.refund(tx, { ...another(), of: debit, amount: 8 }), RefusedError);
      await assert.rejects(ledger.refund(tx, { ...another(), of: another(), amount: 1 }), MissingEntryError);
      assert.equal(await ledger.balance(tx, bob), 7n);
      assert.deepEqual([await ledger.reverse(tx, debit), await ledger.reverse(tx, debit)], ["posted", "duplicate"]);
      assert.equal(await ledger.reverse(tx, early), "missing");
      assert.equal(await ledger.post(tx, { ...early, account: bob, amount: 5 }), false);
      assert.equal(await ledger.balance(tx, bob), 0n);

      await days.declareDecimals(tx, 1);
      const recompute = (run, total) => days.recompute(tx, { account: ann, subject: "leave", run, total });
      const runs = [await recompute(2, "1.5"), await recompute(3, "1.5"), await recompute(1, 9)];
      assert.deepEqual(runs, ["posted", "unchanged", "stale"]);
      await assert.rejects(recompute(3, "2.5"), ConflictError);
      assert.equal(await days.exactBalance(tx, ann), "1.5");
      await assert.rejects(days.balance(tx, ann), /exactBalance/);
      assert.deepEqual([await recompute(4, "20.0"), await days.balance(tx, ann)], ["posted", 20n]);
    });
    const [entry] = await database.entries(credit.eventId);
    assert.deepEqual([entry.memo, entry.expires_at], ["welcome", expiresAt]);
  });

  // MySQL undoes only the statement, unless it was a deadlock, which mysql.test.mjs has.
  if (isPostgres)
    test("a swallowed SQL error fails the transaction, where the driver's commit would report success", async () => {
      const id = newId();
      const swallow = async (tx) => {
        await settle(tx, id);
        await app.run(tx, "SELECT 1 / 0").catch(() => {});
      };
      await app.transaction(swallow);
      await assert.rejects(ow.transaction(swallow), /went on after a SQL error/);
      await assert.rejects(ow.once({ consumer, id, body: "" }, swallow), /went on after a SQL error/);
      const confirmed = async (tx) => {
        await ow.receive(tx, consumer, id);
        await swallow(tx);
        await ow.confirm(tx, consumer, id);
      };
      await assert.rejects(app.transaction(confirmed));
      assert.deepEqual(await traces(id), NOTHING);
    });

  test("a call that is not awaited rolls Onceward's transaction back", async () => {
    const id = newId();
    const mistakes = [
      async (tx) => ow.receive(tx, consumer, id) && (await settle(tx, id)),
      async (tx) => void (await write(tx, id), mail.enqueue(tx, id, {})),
      async (tx) => [id].forEach(async () => await mail.enqueue(tx, id, {}).catch(() => {})),
    ];
    for (const mistake of mistakes) await assert.rejects(ow.transaction(mistake), /was not awaited/);
    assert.deepEqual(await traces(id), NOTHING);
  });

  test("work that runs out of time is rolled back, and can write no more", async () => {
    const [id, resumed, late] = [newId(), signal(), signal()];
    const slow = async (tx) => {
      await settle(tx, id);
      await resumed;
      await write(tx, id);
    };
    const watched = (tx) => slow(tx).then(late.give, late.give);
    await assert.rejects(ow.transaction(watched, { timeout: "300ms" }), /took more than 300ms/);
    resumed.give();
    assert.match(String(await late), /transaction/i);
    assert.deepEqual(await traces(id), NOTHING);
  });

  test("a transaction that loses a deadlock is run again", async () => {
    const [ann, bob, bothHold] = [newId(), newId(), [signal(), signal()]];
    let runs = 0;
    const cross = (accounts, index) =>
      ow.transaction(async (tx) => {
        runs++;
        for (const account of accounts) {
          await ledger.post(tx, { type: `side-${index}`, eventId: account, account, amount: 1 });
          bothHold[index].give();
          await Promise.all(bothHold);
        }
      });
    await Promise.all(
      [
        [ann, bob],
        [bob, ann],
      ].map(cross),
    );
    assert.deepEqual([await balance(ann), await balance(bob), runs > 2], [2n, 2n, true]);
  });

  test("the isolation level is the one asked for", async () => {
    const account = newId();
    const post = () => ow.transaction((tx) => ledger.post(tx, { type: "point", eventId: newId(), account, amount: 1 }));
    const change = async (tx) =>
      -(await ledger.balance(tx, account)) + (await post(), await ledger.balance(tx, account));
    assert.equal(await ow.transaction(change, { isolation: "read committed" }), 1n);
    assert.equal(await ow.transaction(change, { isolation: "repeatable read" }), 0n);
    await assert.rejects(ow.transaction(change, { isolation: "none; COMMIT" }), /isolation must be/);
  });

  test("a failed event is set aside without its credentials, and closed when it succeeds", async () => {
    const id = newId();
    const event = {
      consumer,
      id,
      body: { total: 2n ** 60n },
      headers: { "Content-Type": "a/b", Authorization: "s3cret" },
    };
    await assert.rejects(
      ow.once(event, () => Promise.reject(new Error("no such member"))),
      /no such member/,
    );
    const [{ state, reason }] = await setAside(id);
    assert.deepEqual([state, reason], ["rejected", "Error"]);
    const shown = JSON.stringify(await command(database.url, "events", "show", id));
    assert.match(shown, /1152921504606846976/);
    assert.match(shown, /a\/b/);
    assert.doesNotMatch(shown, /s3cret/);

    assert.equal(await ow.once(event, (tx) => settle(tx, id)), true);
    assert.equal((await setAside(id))[0].state, "retried");
  });

  test("a refusal stands after a top-up", async () => {
    const id = newId();
    const spend = (tx) => ledger.post(tx, { type: "spend", eventId: id, account: id, amount: -5 });
    await assert.rejects(ow.once({ consumer, id, body: "" }, spend), RefusedError);
    await ow.transaction((tx) => settle(tx, id));
    assert.equal(await ow.once({ consumer, id, body: "" }, spend), false);
    assert.deepEqual([(await setAside(id))[0].state, await balance(id)], ["refused", 7n]);
  });

  test("an event with no usable id is kept", async () => {
    const alone = newId();
    await assert.rejects(ow.once({ consumer: alone, id: undefined, body: "{}" }, assert.fail), /event id/);
    const kept = await database.query(`SELECT * FROM onceward.events_set_aside WHERE consumer = '${alone}'`);
    assert.deepEqual(
      kept.map((event) => event.state),
      ["rejected"],
    );
  });

  test("an id is forgotten after keepFor", async () => {
    const event = { consumer, id: newId(), body: "", keepFor: "1ms" };
    assert.equal(await ow.once(event, async () => {}), true);
    await sleep(5);
    assert.equal(await ow.once(event, async () => {}), true);
  });

  test("a connection that breaks fails its transaction, and not the process", async (t) => {
    const relay = await startRelay(database.url);
    const cutOff = newApp(relay.url, { driver });
    t.after(() => cutOff.close().finally(relay.close));
    const id = newId();
    const work = async (tx) => {
      await cutOff.write(tx, id);
      relay.cut();
      await sleep(100);
    };
    await assert.rejects(cutOff.ow.transaction(work));
    await cutOff.ow.transaction((tx) => cutOff.write(tx, id));
    assert.equal(await database.writes(id), 1);
  });

  test("the driver's own ways to write and to nest work in Onceward's transaction", async () => {
    const [id, undone] = [newId(), newId()];
    const { table, text } = await import(`drizzle-orm/${isPostgres ? "pg" : "mysql"}-core`).then((core) => ({
      table: core.pgTable ?? core.mysqlTable,
      ...core,
    }));
    const insert =
      {
        knex: (tx, id) => tx("writes").insert({ id }),
        drizzle: (tx, id) => tx.insert(table("writes", { id: text() })).values({ id }),
        prisma: (tx, id) => tx.writes.createMany({ data: [{ id }] }),
      }[driver] ?? write;
    await ow.transaction(async (tx) => {
      await insert(tx, id);
      const nested = tx.$transaction ?? tx.transaction;
      if (nested)
        await assert.rejects(
          nested((inner) => settle(inner, undone).then(() => Promise.reject(new Error("undo")))),
          /undo/,
        );
    });
    assert.deepEqual([await database.writes(id), await traces(undone)], [1, NOTHING]);
  });

  if (driver === "knex") {
    test("a rollback by the work is no success", () =>
      assert.rejects(
        ow.transaction((tx) => tx.rollback()),
        TransactionError,
      ));
  }

  if (driver === "prisma") {
    test("Onceward's transaction outlasts Prisma's 5 seconds, and a call after Prisma's timeout fails", async () => {
      const [id, tooLate] = [newId(), newId()];
      await ow.transaction((tx) => sleep(5200).then(() => settle(tx, id)));
      await assert.rejects(
        app.transaction((tx) => sleep(200).then(() => mail.enqueue(tx, tooLate, {})), { timeout: 50 }),
      );
      assert.deepEqual([await traces(id), await traces(tooLate)], [ONCE, NOTHING]);
    });
  }
}

test("each delivery is counted by how it ended", async (t) => {
  const results = [];
  const app = newApp(database.url, { telemetry: { count: (name, { result }) => results.push(result) } });
  t.after(() => app.close());
  const deliver = (work) => app.ow.once({ consumer: "counted", id: 1, body: "" }, work);
  await assert.rejects(deliver(assert.fail));
  for (let deliveries = 0; deliveries < 2; deliveries++) await deliver(async () => {});
  assert.deepEqual(results, ["failed", "rejected", "processed", "duplicate"]);
});

test("in the application's own transaction, a forgotten await ends the process before the commit", async () => {
  const id = newId();
  const program = `
    import { newApp } from ${JSON.stringify(import.meta.resolve("./support/world.mjs"))};
    const app = newApp(${JSON.stringify(database.url)});
    await app.transaction(async (tx) => {
      if (app.ow.receive(tx, "shop", "${id}")) await app.write(tx, "${id}");
    });
    await app.close();`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" });
  assert.match(stderr, /receive\(\) was not awaited/);
  assert.deepEqual([status, await database.writes(id)], [1, 0]);
});

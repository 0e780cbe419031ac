// What the compiler accepts and refuses. It is never run.

import { drizzle } from "drizzle-orm/node-postgres";
import { drizzle as drizzleOnMysql } from "drizzle-orm/mysql2";
import express from "express";
import fastify from "fastify";
import type { Knex } from "knex";
import type mysql from "mysql2/promise";
import { Finding, Onceward } from "onceward";
import { drizzleDriver } from "onceward/drizzle";
import * as forExpress from "onceward/express";
import * as forFastify from "onceward/fastify";
import { knexDriver } from "onceward/knex";
import { mysql2Driver } from "onceward/mysql2";
import { pgDriver } from "onceward/pg";
import { prismaDriver } from "onceward/prisma";
import type pg from "pg";
import { z } from "zod";

import type { PrismaClient } from "../build/prisma/postgres/index.js";

declare const [pool, mysqlPool, knex, prisma]: [pg.Pool, mysql.Pool, Knex, PrismaClient];
const databaseUrl = process.env.DATABASE_URL;
const ow = new Onceward({ driver: pgDriver(pool), databaseUrl });

export async function transactions() {
  await ow.receive(await pool.connect(), "shop", 1);
  // @ts-expect-error A pool is no transaction.
  await ow.receive(pool, "shop", 1);

  const onMysql = new Onceward({ driver: mysql2Driver(mysqlPool), databaseUrl });
  await onMysql.receive(await mysqlPool.getConnection(), "shop", 1);
  // @ts-expect-error A pool is no transaction.
  await onMysql.receive(mysqlPool, "shop", 1);

  const onKnex = new Onceward({ driver: knexDriver(knex), databaseUrl });
  await knex.transaction((trx) => onKnex.receive(trx, "shop", 1));
  // @ts-expect-error The instance is no transaction.
  await onKnex.receive(knex, "shop", 1);

  const db = drizzle(pool);
  const onDrizzle = new Onceward({ driver: drizzleDriver(db), databaseUrl });
  await db.transaction((tx) => onDrizzle.receive(tx, "shop", 1));
  await onDrizzle.transaction((tx) => tx.execute("SELECT 1"));
  // @ts-expect-error The database is no transaction.
  await onDrizzle.receive(db, "shop", 1);
  drizzleDriver(drizzleOnMysql(mysqlPool));

  const onPrisma = new Onceward({ driver: prismaDriver(prisma), databaseUrl });
  await prisma.$transaction((tx) => onPrisma.receive(tx, "shop", 1));
  await onPrisma.transaction((tx) => tx.writes.create({ data: { id: "1" } }));
  // @ts-expect-error The client is no transaction.
  await onPrisma.receive(prisma, "shop", 1);
}

export async function effects(tx: pg.PoolClient) {
  const payload = z.object({ points: z.coerce.bigint() });
  const give = ow.effect(
    "point",
    { payload, lookup: { after: "30s", find: (point) => Finding.found(point.points + 1n) } },
    async (point) => point.points + 1n,
  );
  await give.enqueue(tx, 1n, { points: 1n });
  // @ts-expect-error The payload has another type.
  await give.enqueue(tx, 1n, { points: 1 });

  const mail = ow.effect("mail", {}, (mail: { to: string[]; cc?: string }) => mail.to);
  await mail.enqueue(tx, 1, { to: ["ann"] });
  // @ts-expect-error JSON is no payload.
  await mail.enqueue(tx, 1, JSON.stringify({ to: ["ann"] }));
  // @ts-expect-error A bigint needs a schema.
  await ow.effect("pay", {}, (pay: { cents: bigint }) => pay.cents).enqueue(tx, 1, { cents: 1n });
  // @ts-expect-error A handler returns what its provider answered.
  ow.effect("forgetful", {}, async () => {});
  ow.effect("literal", {}, () => ({ id: 1 }));
  ow.effect("fetched", {}, (payload, { signal }) => fetch("http://127.0.0.1", { signal }));
  // @ts-expect-error A duration has a unit.
  ow.effect("timeless", { keyTtl: "24" }, () => true);
}

const inExpress = forExpress.idempotency(ow, { caller: (request) => request.get("x-user") });
express()
  .use(forExpress.keepBodies(ow))
  .post(
    "/orders/:id",
    inExpress<{ id: string }>((request, response, tx) => tx.query(request.params.id)),
  )
  .post(
    "/payments",
    inExpress.withoutTransaction({ required: true }, (request, response) => response.json(request.body)),
  );

const inFastify = forFastify.idempotency(ow, { caller: (request) => request.ip });
fastify()
  .post(
    "/orders",
    inFastify<{ Body: { id: string } }>((request, reply, tx) => tx.query(request.body.id)),
  )
  .post("/payments", { bodyLimit: 100, ...inFastify.withoutTransaction((request, reply) => reply.code(201).send()) });

// Drains coupons with Onceward's TypeScript library. trials/libraries.py sets the variables.

import process, { env } from "node:process";

import pg from "pg";

import { pgDriver } from "../../../../sdks/typescript/dist/drivers/pg.js";
import { Onceward, Outcome } from "../../../../sdks/typescript/dist/index.js";
import { send } from "./sender.mjs";

const ow = new Onceward({
  driver: pgDriver(new pg.Pool({ connectionString: env.DATABASE_URL })),
  databaseUrl: env.DATABASE_URL,
  migrate: false,
  url: env.ONCEWARD_URL,
  token: env.ONCEWARD_TOKEN,
});

ow.effect("coupon", { keyTtl: "24h", concurrency: Number(env.CONCURRENCY) }, async (coupon, attempt) => {
  await send(attempt.key, coupon);
  return Outcome.applied();
});

await ow.start();
process.on("SIGTERM", () => ow.stop().then(() => process.exit()));

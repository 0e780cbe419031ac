// Drains coupons with graphile-worker, tuned as its manual advises. With the argument `migrate`, it installs its schema.

import { argv, env } from "node:process";

import { Logger, run, runMigrations } from "graphile-worker";

import { send } from "./sender.mjs";

// By default it logs every job.
const options = { connectionString: env.DATABASE_URL, logger: new Logger(() => () => {}) };

if (argv[2] === "migrate") {
  await runMigrations(options);
} else {
  await run({
    ...options,
    concurrency: Number(env.CONCURRENCY),
    maxPoolSize: 20,
    preset: { worker: { localQueue: { size: 500 }, completeJobBatchDelay: 5, failJobBatchDelay: 5 } },
    taskList: {
      coupon: (payload) => {
        const { event_id, ...coupon } = /** @type {{ event_id: string }} */ (payload);
        return send(`coupon:${event_id}`, coupon);
      },
    },
  });
}

// Each driver as an application would use it.

import { createRequire } from "node:module";

import { isPostgres, newPool } from "./database.mjs";

const require = createRequire(import.meta.url);

export const PLAIN = isPostgres ? "pg" : "mysql2";

/**
 * Each gives the `driver`, the `root` that is no transaction, the library's own `transaction`, a way to `run` SQL, and
 * a way to `close`.
 */
export const DRIVERS = {
  [PLAIN](url, size) {
    const root = newPool(url, size);
    return {
      root,
      driver: require(`onceward/${PLAIN}`)[`${PLAIN}Driver`](root),
      async transaction(work) {
        const client = await (isPostgres ? root.connect() : root.getConnection());
        try {
          await client.query("BEGIN");
          const value = await work(client);
          await client.query("COMMIT");
          return value;
        } catch (error) {
          await client.query("ROLLBACK");
          throw error;
        } finally {
          client.release();
        }
      },
      run: (tx, sql) => tx.query(sql),
      close: () => root.end(),
    };
  },

  knex(url, max = 10) {
    const root = require("knex")({ client: PLAIN, connection: url, pool: { min: 0, max }, log: { warn() {} } });
    return {
      root,
      driver: require("onceward/knex").knexDriver(root),
      transaction: (work) => root.transaction(work),
      run: (tx, sql) => tx.raw(sql),
      close: () => root.destroy(),
    };
  },

  drizzle(url, size) {
    const root = require(`drizzle-orm/${isPostgres ? "node-postgres" : "mysql2"}`).drizzle(newPool(url, size));
    return {
      root,
      driver: require("onceward/drizzle").drizzleDriver(root),
      transaction: (work) => root.transaction(work),
      run: (tx, sql) => tx.execute(sql),
      close: () => root.$client.end(),
    };
  },

  prisma(url, max = 10) {
    const adapter = isPostgres
      ? new (require("@prisma/adapter-pg").PrismaPg)({ connectionString: url, max })
      : new (require("@prisma/adapter-mariadb").PrismaMariaDb)(
          `${url}?connectionLimit=${max}&minimumIdle=1&connectTimeout=30000&allowPublicKeyRetrieval=true`,
        );
    const root = new (require(`../../build/prisma/${isPostgres ? "postgres" : "mysql"}`).PrismaClient)({ adapter });
    return {
      root,
      driver: require("onceward/prisma").prismaDriver(root),
      transaction: (work, options) => root.$transaction(work, { maxWait: 30_000, timeout: 30_000, ...options }),
      run: (tx, sql) => tx.$executeRawUnsafe(sql),
      close: () => root.$disconnect(),
    };
  },
};

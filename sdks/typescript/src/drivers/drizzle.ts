import type { ClientBase } from "pg";

import type { Driver } from "../database/driver.js";
import { notATransaction } from "../errors.js";
import { mysql2Query } from "./mysql2.js";
import { pgQuery } from "./pg.js";

interface Db {
  $client: object;
  transaction(work: never, config?: never): Promise<unknown>;
}

/** The `tx` of `db.transaction()`. */
export type DrizzleTransaction<D extends Db> = D["transaction"] extends (work: (tx: infer Tx) => never) => unknown
  ? Tx & object
  : never;

/** For Drizzle over a pool of `pg` or `mysql2`. A transaction is the `tx` of `db.transaction()`. */
export function drizzleDriver<D extends Db>(db: D): Driver<DrizzleTransaction<D>> {
  const pool = Object(db.$client) as object;
  const queryOf = "totalCount" in pool ? pgQuery : "getConnection" in pool && mysql2Query;
  if (!queryOf) throw new TypeError("drizzleDriver takes a database over a pool of pg or mysql2.");
  return {
    // Only the connection knows whether the transaction is still open: Drizzle lets a tx be used after its commit.
    queryIn: (tx) => queryOf(connectionOf(tx)),

    async transaction(work, { isolation }) {
      let connection: ClientBase | undefined;
      // With no listener, a connection that breaks between statements would end the process.
      const ignore = (): void => undefined;
      const run = (tx: DrizzleTransaction<D>): Promise<void> => {
        connection = connectionOf(tx).on("error", ignore);
        return work(tx);
      };
      try {
        await db.transaction(run as never, (isolation && { isolationLevel: isolation }) as never);
      } finally {
        connection?.off("error", ignore);
      }
    },
  };
}

function connectionOf(tx: unknown): ClientBase {
  const { rollback, session } = Object(tx) as { rollback?: unknown; session?: { client?: ClientBase } };
  if (!rollback || !session?.client) throw notATransaction("Pass the tx of db.transaction() or of ow.transaction().");
  return session.client;
}

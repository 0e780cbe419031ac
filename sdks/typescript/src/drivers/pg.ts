import type { ClientBase, Pool } from "pg";

import type { Driver, Query } from "../database/driver.js";
import { notATransaction } from "../errors.js";

/** For `pg`. A transaction is a client on which `BEGIN` has been run. */
export function pgDriver(pool: Pool): Driver<ClientBase> {
  if (!("totalCount" in pool)) throw new TypeError("pgDriver takes a Pool, so that each transaction has a connection.");
  return {
    queryIn: pgQuery,
    transaction: (work, { isolation }) =>
      pgTransaction(pool, isolation ? `BEGIN ISOLATION LEVEL ${isolation}` : "BEGIN", work),
  };
}

/** @internal */
export function pgQuery(client: ClientBase): Query {
  const status = (client as Partial<ClientBase> | undefined)?.getTransactionStatus?.();
  if (status !== "T" && status !== "E") {
    throw notATransaction("Use ow.transaction(), or pass a client of pg 8.23 or later after BEGIN, and never a pool.");
  }
  return async (sql, values) => {
    let count = 0;
    return (await client.query({ text: sql.replaceAll("?", () => `$${++count}`), values, rowMode: "array" })).rows;
  };
}

/** @internal */
export async function pgTransaction<T>(pool: Pool, begin: string, work: (tx: ClientBase) => Promise<T>): Promise<T> {
  const client = await pool.connect();
  let isBroken = false;
  // With no listener, a connection that breaks between statements would end the process.
  const markBroken = (): void => void (isBroken = true);
  client.on("error", markBroken);
  try {
    await client.query(begin);
    const value = await work(client);
    await client.query("COMMIT");
    return value;
  } catch (error) {
    await client.query("ROLLBACK").catch(markBroken);
    throw error;
  } finally {
    client.off("error", markBroken).release(isBroken);
  }
}

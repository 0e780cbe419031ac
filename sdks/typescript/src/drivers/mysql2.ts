import type { Connection, Pool, PoolConnection } from "mysql2/promise";

import type { Driver, Query } from "../database/driver.js";
import { notATransaction } from "../errors.js";

/** For `mysql2/promise`. A transaction is a connection on which `beginTransaction()` has been called. */
export function mysql2Driver(pool: Pool): Driver<Connection & { getConnection?: never }> {
  if (!("pool" in pool)) throw new TypeError("mysql2Driver takes a pool of mysql2/promise.");
  return {
    queryIn: mysql2Query,
    async transaction(work, { isolation }) {
      const setUp = isolation ? [`SET TRANSACTION ISOLATION LEVEL ${isolation}`] : [];
      await mysql2Transaction(await pool.getConnection(), setUp, work);
    },
  };
}

/** @internal Only the server knows whether the connection is in a transaction, so the dialect asks it. */
export function mysql2Query(given: object): Query {
  const { execute, getConnection, promise } = Object(given) as Record<string, unknown>;
  if (!execute || getConnection) {
    throw notATransaction(
      "Use ow.transaction(), or pass a connection of mysql2 after beginTransaction(), and never a pool.",
    );
  }
  const connection = promise ? (given as { promise(): Connection }).promise() : (given as Connection);
  return async (sql, parameters = []) => {
    // Values are sent apart from the statement, since the driver's own escaping is wrong under NO_BACKSLASH_ESCAPES.
    const [result] = await connection.execute({ sql, rowsAsArray: true, nestTables: false }, parameters);
    if (!Array.isArray(result)) return [];
    // A procedure gives a list of result sets.
    return (sql.startsWith("CALL") ? result[0] : result) as unknown[][];
  };
}

/** @internal Releases the connection at the end. */
export async function mysql2Transaction<T>(
  connection: PoolConnection,
  setUp: string[],
  work: (tx: PoolConnection) => Promise<T>,
): Promise<T> {
  try {
    for (const statement of [...setUp, "START TRANSACTION"]) await connection.query(statement);
    const value = await work(connection);
    await connection.query("COMMIT");
    return value;
  } catch (error) {
    await connection.query("ROLLBACK").catch(() => connection.destroy());
    throw error;
  } finally {
    connection.release();
  }
}

import type { Knex } from "knex";

import type { Driver, Query } from "../database/driver.js";
import { notATransaction, refuseToEnd } from "../errors.js";
import { mysql2Query } from "./mysql2.js";

/** For Knex over `pg` or `mysql2`. A transaction is the `trx` of `knex.transaction()`. */
export function knexDriver(knex: Knex): Driver<Knex.Transaction> {
  const queryOf = { pg: rawQuery, mysql2: preparedQuery }[(knex.client as Knex.Client).driverName];
  if (knex.isTransaction || !queryOf) throw new TypeError("knexDriver takes a Knex instance over pg or mysql2.");
  return {
    queryIn(trx) {
      if (!(trx as Knex | undefined)?.isTransaction || trx.isCompleted()) {
        throw notATransaction("Pass the trx of knex.transaction() or of ow.transaction().");
      }
      return queryOf(trx);
    },

    transaction(work, { isolation }) {
      // After rollback(), Knex would report success at once, and give the connection away.
      const run = async (trx: Knex.Transaction): Promise<void> => {
        const { commit, rollback } = trx as Record<"commit" | "rollback", unknown>;
        Object.assign(trx, { commit: refuseToEnd, rollback: refuseToEnd });
        await work(trx).finally(() => Object.assign(trx, { commit, rollback }));
      };
      return knex.transaction(run, { isolationLevel: isolation });
    },
  };
}

function rawQuery(trx: Knex.Transaction): Query {
  return async (sql, parameters = []) => {
    const { rows } = await trx.raw<{ rows: object[] }>(sql, parameters);
    return rows.map((row): unknown[] => Object.values(row));
  };
}

/** `raw` would write the values into the statement, and into its errors. */
function preparedQuery(trx: Knex.Transaction): Query {
  return async (...statement) => {
    if (trx.isCompleted()) throw notATransaction("It has ended.");
    return mysql2Query((await (trx.client as Knex.Client).acquireConnection()) as object)(...statement);
  };
}

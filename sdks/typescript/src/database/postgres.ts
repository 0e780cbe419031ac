import { createRequire } from "node:module";

import type * as Pg from "pg";

import { pgQuery, pgTransaction } from "../drivers/pg.js";
import { TransactionError } from "../errors.js";
import {
  type Argument,
  CONNECT_TIMEOUT_MS,
  type Dialect,
  type Headers,
  type Named,
  onlyValue,
  STATEMENT_TIMEOUT_MS,
} from "./dialect.js";
import type { Query } from "./driver.js";
import { errorCodes } from "./error-codes.js";

/** Racing claims rely on READ COMMITTED. A frozen process must not keep its locks, or wait for another's. */
const BEGIN_OWN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL lock_timeout = '5s'`;

const ABORTED = "25P02";

export const postgres: Dialect = {
  schemaVersion: 2,
  prefix: "onceward.",
  nowMs: "onceward.now_ms()",

  connect(connectionString, max) {
    const { Pool } = createRequire(__filename)("pg") as typeof Pg;
    const limits = { max, connectionTimeoutMillis: CONNECT_TIMEOUT_MS, query_timeout: STATEMENT_TIMEOUT_MS };
    const pool = new Pool({ connectionString, ...limits, allowExitOnIdle: true });
    pool.on("error", () => undefined); // The pool drops an idle connection that breaks.
    return {
      run: (work) => pgTransaction(pool, BEGIN_OWN, (client) => work(pgQuery(client))),
      close: () => pool.end(),
    };
  },

  async call(query, routine, required, optional = {}) {
    const [call, parameters] = invocation(routine, required, optional);
    return onlyValue(await query(`SELECT ${call}::text AS result`, parameters));
  },

  async claimRequest(query, required, optional) {
    const [call, parameters] = invocation("claim_request", required, optional);
    const [row] = await query(`SELECT outcome, detail, status, headers, body FROM ${call}`, parameters);
    const [outcome, detail, status, flat, body] = row as [string, string, unknown, Buffer[] | null, Buffer];
    const texts = (flat ?? []).map((bytes) => bytes.toString("latin1"));
    const headers: Headers = [];
    while (texts.length > 0) headers.push(texts.splice(0, 2) as [string, string]);
    return { outcome, detail, status: Number(status), headers, body };
  },

  // PostgreSQL answers the COMMIT of a failed transaction as if it had worked. Any other statement fails aloud.
  async guard(query, work) {
    try {
      await work();
      await query("SELECT 1");
    } catch (cause) {
      if (!errorCodes(cause).includes(ABORTED)) throw cause;
      throw new TransactionError("The work went on after a SQL error, so all of it was rolled back.", { cause });
    }
  },

  isLostRace: (code) => code === "40001" || code === "40P01",

  // The connection, a lost race, resources, a shutdown, I/O, a login, a replica, no database, or a lock timeout.
  isOutage: (code) => /^((08|40|53|57|58|28)[\dA-Z]{3}|25006|25P03|3D000|55P03)$/.test(code),

  hasSchemaSql: "SELECT 1 FROM pg_tables WHERE schemaname = 'onceward' AND tablename = 'migrations'",
  identitySql: "SELECT current_database() || extract(epoch FROM pg_postmaster_start_time()) AS result",
};

function invocation(routine: string, required: Argument[], optional: Named): [string, Parameters<Query>[1]] {
  const named = Object.entries(optional).filter(([, value]) => value !== undefined);
  const marks = [...required.map(() => "?"), ...named.map(([name]) => `${name} => ?`)];
  return [`onceward.${routine}(${marks.join(", ")})`, [...required, ...named.map(([, value]) => value)].map(parameter)];
}

/** Parameters are sent with no type, so each takes that of its argument, whatever the driver makes of numbers. */
function parameter(value: Argument | Named[string] = null): string | Buffer | null {
  if (value === null || typeof value === "string" || Buffer.isBuffer(value)) return value;
  if (typeof value === "boolean") return String(value);
  if ("ms" in value) return `${value.ms} milliseconds`;
  if ("json" in value) return JSON.stringify(value.json);
  if (!("headers" in value)) return value.toISOString();
  const items = value.headers.flat().map((text) => `"\\\\x${Buffer.from(text, "latin1").toString("hex")}"`);
  return `{${items.join(",")}}`;
}

// The database that ONCEWARD_TEST_DATABASE names: postgres, mysql or mariadb.

import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import { promisify } from "node:util";

const require = createRequire(import.meta.url);

export function required(variable) {
  if (!process.env[variable]) throw new Error(`${variable} is not set. See the top of scripts/test-typescript.`);
  return process.env[variable];
}

export const BINARY = required("ONCEWARD_TEST_BINARY");
export const KIND = process.env.ONCEWARD_TEST_DATABASE ?? "postgres";
export const isPostgres = KIND === "postgres";
const PREFIX = isPostgres ? "onceward." : "onceward_";

/** No id contains another, so the sandbox's faults can match by text. */
export const newId = () => randomBytes(8).toString("hex");

/** Runs a command of the binary on a database, and gives what it prints. */
export async function command(url, ...words) {
  return JSON.parse((await promisify(execFile)(BINARY, [...words, "--json", "--database", url])).stdout);
}

export function newPool(url, size = 10, options = {}) {
  if (!isPostgres) return require("mysql2/promise").createPool({ uri: url, connectionLimit: size, ...options });
  return new (require("pg").Pool)({ connectionString: url, max: size }).on("error", () => {});
}

/** A new database with the table `writes`, which has no unique index, so only the library prevents a second row. */
export async function newDatabase({ migrated = true } = {}) {
  const server = required(`ONCEWARD_TEST_${KIND.toUpperCase()}`);
  const name = `onceward_typescript_${newId()}`;
  const admin = newPool(server, 1);
  await admin.query(`CREATE DATABASE ${name}`);
  const url = Object.assign(new URL(server), { pathname: name }).href;
  const typeCast = (field, next) => ((value) => (Buffer.isBuffer(value) ? String(value) : value))(next());
  const pool = newPool(url, 2, { timezone: "Z", typeCast });
  await pool.query("CREATE TABLE writes (id text NOT NULL)");
  if (migrated) await command(url, "migrate");

  /** `onceward.` stands for the prefix of either database. */
  async function query(sql) {
    const result = await pool.query(sql.replaceAll("onceward.", PREFIX));
    return result.rows ?? result[0];
  }
  return {
    url,
    query,
    writes: async (id) => (await query(`SELECT 1 FROM writes WHERE id = '${id}'`)).length,
    effects: (id) =>
      query(`SELECT *, concat(payload) AS text FROM onceward.effects WHERE event_id = '${id}' ORDER BY id`),
    entries: (id) => query(`SELECT * FROM onceward.ledger_entries WHERE event_id = '${id}'`),
    async drop() {
      await pool.end();
      await admin.query(`DROP DATABASE ${name} ${isPostgres ? "WITH (FORCE)" : ""}`);
      await admin.end();
    },
  };
}

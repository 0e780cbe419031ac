import { TransactionError } from "../errors.js";
import { type Argument, type Dialect, type Headers, isTrue, type Named, onlyValue } from "./dialect.js";
import type { Query } from "./driver.js";
import { errorCodes } from "./error-codes.js";
import { MysqlPool } from "./mysql-pool.js";

const NO_SAVEPOINT = "1305";

/** A deadlock, and MariaDB's conflict under snapshot isolation. */
const LOST_RACES = ["1213", "1020"];

/** Too many connections, a login, no database, a shutdown, a full disk, a replica, a timeout, or unsafe settings. */
const OUTAGES = `1040 1203 1045 1049 1053 1927 4031 PROTOCOL_CONNECTION_LOST 08S01 1021 1114 1290 1836 1205 1317 1969
  3024 55000`.split(/\s+/);

/** MySQL and MariaDB. */
export const mysql: Dialect = {
  schemaVersion: 1,
  prefix: "onceward_",
  ddlCommits: true,
  nowMs: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000",

  connect: (url, poolSize) => new MysqlPool(url, poolSize),

  call: async (query, routine, required, optional = {}) => onlyValue(await call(query, routine, required, optional)),

  async claimRequest(query, required, optional) {
    const [[outcome, detail, status, headers, body] = []] = await call(query, "claim_request", required, optional);
    return {
      outcome: String(outcome),
      detail: String(detail),
      status: Number(status),
      headers: headers ? unpacked(headers as Buffer) : [],
      body: body as Buffer,
    };
  },

  // A deadlock ends the whole transaction, and no driver notices. Each later statement would then commit by itself.
  isInTransaction: async (query) => isTrue(onlyValue(await call(query, "in_transaction"))),

  async guard(query, work) {
    await call(query, "guard");
    try {
      await work();
      await call(query, "end_guard", [true]);
    } catch (cause) {
      // This fails only if the connection has gone, and its settings with it.
      await call(query, "end_guard", [false]).catch(() => undefined);
      if (!errorCodes(cause).includes(NO_SAVEPOINT)) throw cause;
      throw new TransactionError(
        "The work went on after a SQL error or a statement that ended its transaction, so the rest was rolled back.",
        { cause },
      );
    }
  },

  isLostRace: (code) => LOST_RACES.includes(code),
  isOutage: (code) => LOST_RACES.includes(code) || OUTAGES.includes(code),

  hasSchemaSql: `SELECT 1 FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'onceward_migrations'`,
  identitySql: "SELECT SHA2(CONCAT_WS(' ', DATABASE(), @@hostname, @@port), 256) AS result",
};

/** A procedure takes its optional arguments as a JSON object, with times and spans in milliseconds. */
function call(query: Query, routine: string, required: Argument[] = [], optional: Named = {}): Promise<unknown[][]> {
  const options = Object.entries(optional).flatMap(([name, value]): [string, unknown][] => {
    if (value === undefined) return [];
    if (typeof value !== "object") return [[name, value]];
    if ("json" in value) return [[name, value.json]];
    return [[`${name}_ms`, "ms" in value ? value.ms : value.getTime()]];
  });
  const hasOptions = options.length > 0;
  const parameters = [...required, ...(hasOptions ? [JSON.stringify(Object.fromEntries(options))] : [])].map(parameter);
  return query(
    `CALL onceward_${routine}${hasOptions ? "_with" : ""}(${parameters.map(() => "?").join(", ")})`,
    parameters,
  );
}

/** Text is sent as its UTF-8, since the connection's character set may turn two different ids into one. */
function parameter(value: Argument): Buffer | null {
  if (value === null || Buffer.isBuffer(value)) return value;
  if (typeof value === "object") return packed(value.headers);
  return Buffer.from(typeof value === "string" ? value : String(Number(value)));
}

/** Names and values in turn, each after its length. */
function packed(headers: Headers): Buffer {
  const fields = headers.flat().flatMap((text) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(text.length);
    return [length, Buffer.from(text, "latin1")];
  });
  return Buffer.concat(fields);
}

function unpacked(bytes: Buffer): Headers {
  let at = 0;
  const next = (): string => {
    const start = at + 4;
    at = start + bytes.readUInt32BE(at);
    return bytes.toString("latin1", start, at);
  };
  const headers: Headers = [];
  while (at < bytes.length) headers.push([next(), next()]);
  return headers;
}

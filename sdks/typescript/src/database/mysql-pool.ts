import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

import type * as Mysql2 from "mysql2/promise";

import { mysql2Query, mysql2Transaction } from "../drivers/mysql2.js";
import { OncewardError } from "../errors.js";
import { within } from "../time.js";
import { CONNECT_TIMEOUT_MS, type OwnPool, STATEMENT_TIMEOUT_MS } from "./dialect.js";
import type { Query } from "./driver.js";
import { errorCodes } from "./error-codes.js";

/** Racing claims rely on READ COMMITTED. A frozen process must not keep its locks, or wait for another's. */
const SESSION = [
  "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
  "SET wait_timeout = 15, innodb_lock_wait_timeout = 5",
];

/** Less than `wait_timeout`, so that we close an idle connection before the server does. */
const IDLE_MS = 5000;

const PARAMETERS = ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "pool_size"];
const SSL_MODES = ["disabled", "preferred", "required", "verify_ca", "verify_identity"];

/** Connections to a `mysql://` URL, which is read as the binary reads it. */
export class MysqlPool implements OwnPool {
  private readonly url: URL;
  private sslMode: string;
  /** It is made late, because its timer keeps the process alive. */
  private pool: Mysql2.Pool | undefined;
  private isClosed = false;
  private readonly setUp = new WeakSet<object>();

  constructor(
    url: string,
    private readonly size: number,
  ) {
    // The error of `new URL` would hold the password.
    if (!URL.canParse(url)) throw new TypeError("databaseUrl is not a valid URL.");
    this.url = new URL(url);
    this.sslMode = this.url.searchParams.get("ssl-mode")?.toLowerCase() ?? "preferred";
    if (!SSL_MODES.includes(this.sslMode)) throw new TypeError(`ssl-mode must be one of ${SSL_MODES.join(", ")}.`);
    const unknown = [...this.url.searchParams.keys()].find((name) => !PARAMETERS.includes(name));
    if (unknown !== undefined) {
      throw new TypeError(`databaseUrl cannot have the parameter "${unknown}". It can have ${PARAMETERS.join(", ")}.`);
    }
  }

  async run<T>(work: (query: Query) => Promise<T>): Promise<T> {
    const connecting = this.connect();
    const connection = await within(CONNECT_TIMEOUT_MS, connecting, () => {
      connecting.then((late) => late.release(), ignore);
      throw new OncewardError("No connection to the database became free in time.");
    });
    const setUp = this.setUp.has(connection.connection) ? [] : SESSION;
    const running = mysql2Transaction(connection, setUp, () => {
      this.setUp.add(connection.connection);
      return work(mysql2Query(connection));
    });
    return within(STATEMENT_TIMEOUT_MS, running, () => {
      connection.destroy();
      throw new OncewardError("The database did not answer in time.");
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.pool?.end().catch(ignore);
  }

  private async connect(): Promise<Mysql2.PoolConnection> {
    if (this.isClosed) throw new OncewardError("This Onceward has been stopped.");
    const pool = (this.pool ??= (createRequire(__filename)("mysql2/promise") as typeof Mysql2).createPool(
      this.options(),
    ));
    const mayBePlain = this.sslMode === "preferred";
    try {
      return await pool.getConnection();
    } catch (error) {
      // mysql2 has no mode that takes TLS only if the server has it.
      if (mayBePlain && errorCodes(error).includes("HANDSHAKE_NO_SSL_SUPPORT") && this.pool === pool) {
        [this.sslMode, this.pool] = ["disabled", undefined];
        pool.end().catch(ignore);
      }
      if (this.pool === pool) throw error;
      return this.connect();
    }
  }

  private options(): Mysql2.PoolOptions {
    const { hostname, port, username, password, pathname, searchParams } = this.url;
    const file = (name: string): Buffer | undefined =>
      searchParams.has(name) ? readFileSync(searchParams.get(name) ?? "") : undefined;
    const ssl = {
      ...{ ca: file("ssl-ca"), cert: file("ssl-cert"), key: file("ssl-key") },
      rejectUnauthorized: this.sslMode.startsWith("verify"),
      verifyIdentity: this.sslMode === "verify_identity",
    };
    return {
      host: hostname.replace(/[[\]]/g, ""),
      port: Number(port || 3306),
      socketPath: searchParams.get("socket") ?? undefined,
      user: decodeURIComponent(username),
      password: decodeURIComponent(password),
      database: decodeURIComponent(pathname.slice(1)),
      ssl: this.sslMode === "disabled" ? undefined : ssl,
      connectionLimit: this.size,
      // mysql2 closes idle connections only if this is below the limit.
      maxIdle: this.size - 1,
      idleTimeout: IDLE_MS,
      connectTimeout: CONNECT_TIMEOUT_MS,
    };
  }
}

function ignore(): void {
  // The connection is gone either way.
}

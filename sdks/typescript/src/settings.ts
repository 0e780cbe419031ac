import { onlyKnown, wholeNumber } from "./arguments.js";
import type { ChildSettings } from "./child/child.js";
import type { Dialect } from "./database/dialect.js";
import type { Driver, Isolation } from "./database/driver.js";
import { mysql } from "./database/mysql.js";
import { postgres } from "./database/postgres.js";
import type { Logger, Telemetry } from "./telemetry.js";
import { type Duration, milliseconds } from "./time.js";

export interface Settings<Tx> {
  /** From `onceward/pg`, `onceward/mysql2`, `onceward/prisma`, `onceward/drizzle` or `onceward/knex`. */
  driver: Driver<Tx>;
  /** The same database, for the binary and for Onceward's own few connections. It must be set. */
  databaseUrl: string | undefined;
  /** Whether `start` brings the schema up to date. If false, it only checks it. */
  migrate?: boolean;
  /** How often to remove what has expired. The default is 30 seconds. */
  sweepEvery?: Duration;
  /** The admin address of a running Onceward. Without it, an application with handlers starts its own. */
  url?: string | undefined;
  /** The secret of a token with the role `worker` at `url`. */
  token?: string | undefined;
  child?: ChildSettings;
  /** The path of an `onceward` to run in place of the bundled one. */
  binary?: string | undefined;
  /** How long `stop` waits for handlers and their reports. The default is 20 seconds. */
  shutdownTimeout?: Duration;
  requests?: RequestSettings;
  /** The default is `console`. */
  logger?: Logger;
  telemetry?: Telemetry;
}

export interface RequestSettings {
  /** How long an answer is kept. The default is 24 hours. */
  ttl?: Duration;
  /** How long a key stays in flight after its process has died. The default is 30 seconds. */
  lease?: Duration;
  /** The limit for a handler's transaction, and separately for the request's body. The default is 60 seconds. */
  timeout?: Duration;
  /** The largest body of a keyed request. The default is 8 MiB. */
  maxRequestBytes?: number;
  /** The largest answer that is saved. Retries of a larger one get `already_done`. The default is 8 MiB. */
  maxResponseBytes?: number;
  /** The most connections that claim and renew keys, beside the application's pool. The default is 4. */
  poolSize?: number;
}

export interface TransactionOptions {
  /** The default is the database's. */
  isolation?: Isolation;
  /** When the work is rolled back. The default is 60 seconds. */
  timeout?: Duration;
}

/** @internal */
export const MAX_BODY_BYTES = 256 << 20;

const ISOLATIONS: unknown[] = [undefined, "read committed", "repeatable read", "serializable"];

/** @internal */
export type Checked = ReturnType<typeof checked>;

/** @internal The settings with their defaults. No message quotes a URL or a token. */
export function checked<Tx>(settings: Settings<Tx>) {
  onlyKnown("Onceward", settings, [
    ...(["driver", "databaseUrl", "migrate", "sweepEvery", "url", "token", "child", "binary"] as const),
    ...(["shutdownTimeout", "requests", "logger", "telemetry"] as const),
  ]);
  if (typeof (settings.driver as Partial<Driver<Tx>> | undefined)?.queryIn !== "function") {
    throw new TypeError("driver must be made by pgDriver, prismaDriver or the like.");
  }
  const databaseUrl = settings.databaseUrl ?? "";
  return {
    databaseUrl,
    dialect: dialectOf(databaseUrl),
    migrate: settings.migrate ?? true,
    sweepEveryMs: milliseconds("sweepEvery", settings.sweepEvery ?? "30s", 1),
    remote: remoteOf(settings),
    child: settings.child ?? {},
    binary: settings.binary,
    shutdownTimeoutMs: milliseconds("shutdownTimeout", settings.shutdownTimeout ?? "20s"),
    requests: requestLimits(settings.requests ?? {}),
    logger: settings.logger ?? console,
    telemetry: settings.telemetry ?? {},
  };
}

/** @internal */
export function planOf(options: TransactionOptions): { timeoutMs: number; isolation: Isolation | undefined } {
  onlyKnown("A transaction", options, ["isolation", "timeout"]);
  if (!ISOLATIONS.includes(options.isolation)) {
    throw new TypeError('isolation must be "read committed", "repeatable read" or "serializable".');
  }
  return { timeoutMs: milliseconds("timeout", options.timeout ?? "60s", 1), isolation: options.isolation };
}

function dialectOf(databaseUrl: string): Dialect {
  if (/^postgres(ql)?:\/\//.test(databaseUrl)) return postgres;
  if (databaseUrl.startsWith("mysql://")) return mysql;
  throw new TypeError("databaseUrl must be set to a postgres:// or mysql:// URL.");
}

function remoteOf({ url, token }: Pick<Settings<never>, "url" | "token">) {
  if (url === undefined && token === undefined) return undefined;
  if (url === undefined || token === undefined) throw new TypeError("Set both url and token, or neither.");
  if (!/^https?:\/\/[^@?#]+$/.test(url) || !URL.canParse(url)) {
    throw new TypeError("url must be like http://127.0.0.1:8081, with no login, query or fragment.");
  }
  if (!/^[ -~]+$/.test(token.trim())) throw new TypeError("token must be one line of ASCII, and not empty.");
  return { url, token: token.trim() };
}

function requestLimits(settings: RequestSettings) {
  onlyKnown("requests", settings, ["ttl", "lease", "timeout", "maxRequestBytes", "maxResponseBytes", "poolSize"]);
  return {
    ttlMs: milliseconds("requests.ttl", settings.ttl ?? "24h", 1000),
    leaseMs: milliseconds("requests.lease", settings.lease ?? "30s", 1000),
    timeoutMs: milliseconds("requests.timeout", settings.timeout ?? "60s", 1000),
    maxRequestBytes: wholeNumber("requests.maxRequestBytes", settings.maxRequestBytes ?? 8 << 20, MAX_BODY_BYTES),
    maxResponseBytes: wholeNumber("requests.maxResponseBytes", settings.maxResponseBytes ?? 8 << 20, MAX_BODY_BYTES),
    poolSize: wholeNumber("requests.poolSize", settings.poolSize ?? 4, 1000),
  };
}

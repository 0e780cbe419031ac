import { unexpected } from "../errors.js";
import type { Query } from "./driver.js";

/** Each header's name and value. A character is one byte. */
export type Headers = [name: string, value: string][];

/** A required argument of one of the schema's routines. Numbers are passed as text. */
export type Argument = string | boolean | Buffer | { headers: Headers } | null;

/** Optional arguments by name. One that is undefined takes the routine's default. */
export type Named = Record<string, string | boolean | Date | { ms: number } | { json: object } | undefined>;

export interface ClaimRow {
  outcome: string;
  detail: string;
  status: number;
  headers: Headers;
  body: Buffer;
}

export const CONNECT_TIMEOUT_MS = 5000;
export const STATEMENT_TIMEOUT_MS = 10_000;

/** A few connections that the application's own work cannot use up. */
export interface OwnPool {
  /** Runs the work in a READ COMMITTED transaction, in which no wait is endless. */
  run<T>(work: (query: Query) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** All that differs between databases. */
export interface Dialect {
  /** The version of the schema that this library needs. */
  readonly schemaVersion: number;
  /** What precedes the name of a table or a view. */
  readonly prefix: string;
  /** An expression for the database's time. */
  readonly nowMs: string;
  /** A query that gives a row if the schema has been installed. */
  readonly hasSchemaSql: string;
  /** A query for text that tells this database from any other. */
  readonly identitySql: string;

  connect(url: string, poolSize: number): OwnPool;

  /** Calls a routine that gives one value, and returns that as text. */
  call(query: Query, routine: string, required: Argument[], optional?: Named): Promise<string>;
  claimRequest(query: Query, required: Argument[], optional: Named): Promise<ClaimRow>;

  /** For a database whose drivers cannot tell. */
  readonly isInTransaction?: (query: Query) => Promise<boolean>;
  /** Whether DDL commits the transaction that it runs in. */
  readonly ddlCommits?: boolean;
  /** Runs the work of a transaction that has just begun, and throws unless all of it can commit. It may commit it. */
  guard(query: Query, work: () => Promise<void>): Promise<void>;
  /** Whether one of an error's codes says that the transaction lost a race, and may be run again at once. */
  isLostRace(code: string): boolean;
  /** Whether one of an error's codes blames the database, and not the work. */
  isOutage(code: string): boolean;
}

export function onlyValue(rows: unknown[][]): string {
  return String(rows[0]?.[0]);
}

export function isTrue(result: string): boolean {
  if (!["true", "1", "false", "0"].includes(result)) throw unexpected(result);
  return result === "true" || result === "1";
}

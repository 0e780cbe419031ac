import { causesOf } from "../errors.js";

interface Coded {
  code?: unknown;
  errno?: unknown;
  originalCode?: unknown;
  sqlState?: unknown;
  state?: unknown;
  meta?: { driverAdapterError?: { cause?: Coded } };
}

/** The database's codes in an error, wherever its driver has put them. */
export function errorCodes(thrown: unknown): string[] {
  return (causesOf(thrown) as (Coded | null | undefined)[])
    .flatMap((error) => [error, error?.meta?.driverAdapterError?.cause])
    .flatMap((error) => [error?.code, error?.errno, error?.originalCode, error?.sqlState, error?.state])
    .filter((code) => typeof code === "string" || typeof code === "number")
    .map(String);
}

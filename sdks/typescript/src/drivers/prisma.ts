import type { Driver, Isolation } from "../database/driver.js";
import { notATransaction } from "../errors.js";

const LEVELS = { "read committed": "ReadCommitted", "repeatable read": "RepeatableRead", serializable: "Serializable" };

/** Onceward has its own limit, and must be the one to end the transaction. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

interface Client {
  $connect(): unknown;
  $queryRaw(sql: TemplateStringsArray, ...parameters: unknown[]): PromiseLike<unknown>;
  $transaction(...parameters: never[]): Promise<unknown>;
}

/** The `tx` of an interactive transaction. The client itself does not fit, since it can connect. */
export type PrismaTransaction<C> = Omit<C, "$connect" | "$disconnect" | "$on" | "$use" | "$extends"> & {
  $connect?: never;
};

/** For Prisma 7, with its `pg` or `mariadb` adapter. A transaction is the `tx` of an interactive `$transaction`. */
export function prismaDriver<C extends Client>(prisma: C): Driver<PrismaTransaction<C>> {
  if (!isRoot(prisma)) throw new TypeError("prismaDriver takes the PrismaClient, and not a transaction.");
  return {
    queryIn(tx) {
      const client = tx as Partial<Client> | undefined;
      if (!client?.$queryRaw || isRoot(client)) {
        throw notATransaction("Pass the tx of prisma.$transaction(async (tx) => …) or of ow.transaction().");
      }
      return async (sql, parameters = []) => {
        const parts = sql.split("?");
        const rows = await (client as Client).$queryRaw(Object.assign(parts, { raw: parts }), ...parameters);
        // Prisma takes a procedure's result set for a row, so the real row is its value.
        return (rows as object[]).map((row): unknown[] => Object.values(row).flat());
      };
    },
    transaction: (work, { timeoutMs, isolation }) => prisma.$transaction(work as never, options(timeoutMs, isolation)),
  };
}

function isRoot(client: Partial<Client>): boolean {
  return typeof client.$connect === "function";
}

/** By default Prisma gives up after waiting 2 seconds for a connection, and rolls back after 5. */
function options(timeoutMs: number, isolation: Isolation | undefined): never {
  const isolationLevel = isolation && LEVELS[isolation];
  return { maxWait: Math.min(timeoutMs, NO_TIMEOUT_MS), timeout: NO_TIMEOUT_MS, isolationLevel } as never;
}

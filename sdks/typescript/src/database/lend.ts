import { refuseToEnd, TransactionError } from "../errors.js";

/** On MySQL, a second BEGIN commits too. */
const COMMITTING = /^\s*(commit\b|start\s+transaction\b|begin\b(?!\s+not\b)|end\b)/i;

/**
 * Gives the work a stand-in for the transaction, which stops working when the work has ended or been given up. A write
 * through the connection itself would then commit alone, or in the transaction of whoever got the connection next.
 */
export async function lend<Tx extends object, T>(tx: Tx, work: (tx: Tx) => Promise<T>): Promise<T> {
  let hasEnded = false;
  const requireOpen = (): void => {
    if (hasEnded) throw new TransactionError("This transaction has ended. Was something in it not awaited?");
  };
  // Knex's transaction is itself a function.
  const apply = (method: object, _: unknown, parameters: unknown[]): unknown => {
    requireOpen();
    return Reflect.apply(method as () => unknown, tx, parameters);
  };
  const get = (_: Tx, name: string | symbol): unknown => {
    const member: unknown = Reflect.get(tx, name);
    const call: typeof apply = (method, self, parameters) =>
      wouldCommit(String(name), parameters[0]) ? refuseToEnd() : apply(method, self, parameters);
    if (typeof member === "function") return name === "constructor" ? member : new Proxy(member, { apply: call });
    if (member !== undefined) requireOpen();
    return member;
  };
  try {
    return await work(new Proxy<Tx>(tx, { get, apply }));
  } finally {
    hasEnded = true;
  }
}

/** A helper with its own BEGIN and COMMIT would leave an event marked, and half done if the rest then failed. */
function wouldCommit(method: string, sql: unknown): boolean {
  if (method === "commit" || method === "beginTransaction") return true;
  return typeof sql === "string" && /query|execute|raw/i.test(method) && COMMITTING.test(sql);
}

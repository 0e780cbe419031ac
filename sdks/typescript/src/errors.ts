/** A call to Onceward failed. The database's own errors are thrown as your driver throws them. */
export class OncewardError extends Error {
  override name = "OncewardError";
}

/** An entry or effect already exists with other contents. Nothing was written, and trying again will not help. */
export class ConflictError extends OncewardError {
  override name = "ConflictError";
}

/** The ledger refused an entry. If the transaction commits all the same, the refusal is final. */
export class RefusedError extends OncewardError {
  override name = "RefusedError";
}

/** There is no entry to refund: it was refused, or has not been posted yet. */
export class MissingEntryError extends OncewardError {
  override name = "MissingEntryError";
}

/** A call was given no open transaction or was not awaited, or its transaction cannot commit. */
export class TransactionError extends OncewardError {
  override name = "TransactionError";
}

/** @internal An event failed, but its mark had committed. */
export class PartialCommitError extends TransactionError {
  override name = "PartialCommitError";

  constructor(consumer: string, eventId: string, cause: unknown) {
    super(
      `The event ${eventId} of ${consumer} was partly committed by DDL, TRUNCATE or a COMMIT in its work. ` +
        "Its later writes were rolled back, and it now counts as a duplicate, so finish it by hand.",
      { cause },
    );
  }
}

const MAX_CAUSES = 8;

/** @internal What was thrown and its causes, which may run in a circle. */
export function causesOf(thrown: unknown): unknown[] {
  const causes = [thrown];
  for (let last = thrown; last instanceof Object && "cause" in last && last.cause && causes.length < MAX_CAUSES;) {
    last = last.cause;
    causes.push(last);
  }
  return causes;
}

/** @internal */
export function classOf(value: unknown): string {
  if (value === null) return "null";
  return (typeof value === "object" && (value.constructor as { name?: string } | undefined)?.name) || typeof value;
}

/** @internal Leaves out an error's other members, where HTTP clients keep a request's credentials. */
export function describe(thrown: unknown, part: "message" | "stack" = "message"): string {
  const texts = causesOf(thrown).map((cause) => {
    const text = cause instanceof Object ? (cause as Partial<Error>)[part] : String(cause);
    return typeof text === "string" && text !== "" ? text : classOf(cause);
  });
  return texts.join("\nCaused by: ");
}

/** @internal */
export function notATransaction(remedy: string): TransactionError {
  return new TransactionError(
    `Onceward's calls must commit together with your own writes, but this is not an open transaction. ${remedy}`,
  );
}

/** @internal */
export function refuseToEnd(): never {
  throw new TransactionError("Onceward ends this transaction. Return to commit it, or throw to roll it back.");
}

/** @internal For a result that a later version of the schema has added. */
export function unexpected(result: string): OncewardError {
  return new OncewardError(`The database answered "${result}", which this library does not know.`);
}

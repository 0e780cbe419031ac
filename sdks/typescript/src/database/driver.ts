/** Runs one statement, whose parameters are marked `?`, and gives each row's values in order. */
export type Query = (sql: string, parameters?: (string | Buffer | null)[]) => Promise<unknown[][]>;

export type Isolation = "read committed" | "repeatable read" | "serializable";

/** Joins Onceward to the library that you reach your database with. `Tx` is that library's transaction. */
export interface Driver<Tx> {
  /** Throws a `TransactionError` unless `tx` is an open transaction. */
  queryIn(tx: Tx): Query;
  /** Commits if the work resolves, and otherwise rolls back. */
  transaction(work: (tx: Tx) => Promise<void>, options: { timeoutMs: number; isolation?: Isolation }): Promise<unknown>;
}

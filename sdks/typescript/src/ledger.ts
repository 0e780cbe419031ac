import { type Id, idText, onlyKnown, optional, storable, validDate } from "./arguments.js";
import type { Database, Session } from "./database/database.js";
import type { Named } from "./database/dialect.js";
import { Decimal } from "./decimal.js";
import { ConflictError, MissingEntryError, RefusedError, unexpected } from "./errors.js";

/** A `bigint`, a safe integer, or for a unit with decimal places, text such as `"0.5"`. Never a float. */
export type Amount = bigint | number | string | Decimal;

/** An entry happens once for each type and event id. */
export interface EntryId {
  type: string;
  eventId: Id;
}

export interface Post extends EntryId {
  account: Id;
  /** Negative for a debit. */
  amount: Amount;
  /** When what is left of a credit expires. */
  expiresAt?: Date;
  memo?: string;
}

export interface Refund extends EntryId {
  of: EntryId;
  amount: Amount;
  /** The new expiry of returned points that have expired. */
  expiresAt?: Date;
  memo?: string;
}

export interface Transfer extends EntryId {
  from: Id;
  to: Id;
  amount: Amount;
  memo?: string;
}

/** The total of a subject, which is a named part of an account's balance, as of a run. */
export interface Total {
  account: Id;
  subject: Id;
  run: bigint | number;
  total: Amount;
}

/** Changes the balances of one unit in your transaction. Its errors leave that transaction usable. */
export class Ledger<Tx extends object> {
  /** @internal */
  constructor(
    private readonly database: Database<Tx>,
    private readonly unit = "points",
  ) {}

  /** The same ledger in another unit, such as `"cents"`. */
  in(unit: string): Ledger<Tx> {
    return new Ledger(this.database, idText("unit", unit));
  }

  /**
   * Adds an amount to an account.
   *
   * @returns false for a duplicate, or if the entry's reversal came first
   * @throws RefusedError if it would overdraw the account, or was refused before
   * @throws ConflictError if the type and event id were used with another account, unit or amount
   */
  post(tx: Tx, entry: Post): Promise<boolean> {
    return this.database.join(tx, "ledger.post", async (session) => {
      onlyKnown("ledger.post", entry, ["type", "eventId", "account", "amount", "expiresAt", "memo"]);
      const [account, amount] = [idText("account", entry.account), amountText(entry.amount)];
      const result = await session.call("post", [...idOf(entry), account, amount], {
        unit: this.unit,
        ...notes(entry),
      });
      return isPosted(result, entry, `${amount} ${this.unit} would overdraw ${account}`);
    });
  }

  /** Moves a positive amount, whose points keep their expiry. It ends as a {@link post} does. */
  transfer(tx: Tx, entry: Transfer): Promise<boolean> {
    return this.database.join(tx, "ledger.transfer", async (session) => {
      onlyKnown("ledger.transfer", entry, ["type", "eventId", "from", "to", "amount", "memo"]);
      const move = [idText("account", entry.from), idText("account", entry.to), amountText(entry.amount)] as const;
      const result = await session.call("transfer", [...idOf(entry), ...move], { unit: this.unit, ...notes(entry) });
      return isPosted(result, entry, `${move[2]} ${this.unit} would overdraw ${move[0]}`);
    });
  }

  /**
   * Undoes a positive amount of an earlier entry, in that entry's unit. It ends as a {@link post} does.
   *
   * @throws MissingEntryError if that entry has not been posted
   */
  refund(tx: Tx, entry: Refund): Promise<boolean> {
    return this.database.join(tx, "ledger.refund", async (session) => {
      onlyKnown("ledger.refund", entry, ["type", "eventId", "of", "amount", "expiresAt", "memo"]);
      const required = [...idOf(entry), ...idOf(entry.of), amountText(entry.amount)];
      const result = await session.call("refund", required, notes(entry));
      if (result === "missing") throw new MissingEntryError(`${nameOf(entry.of)} has not been posted.`);
      return isPosted(result, entry, "it is for more than is left of its entry");
    });
  }

  /** Undoes what is left of a post or a transfer. Commit after `missing` too: the reversal then waits for its entry. */
  reverse(tx: Tx, entry: EntryId): Promise<"posted" | "duplicate" | "missing"> {
    return this.database.join(tx, "ledger.reverse", async (session) =>
      oneOf(await session.call("reverse", idOf(entry)), "posted", "duplicate", "missing"),
    );
  }

  /**
   * States a total, and appends its difference from the last one.
   *
   * @throws ConflictError if the same run gave the subject another total
   */
  recompute(tx: Tx, total: Total): Promise<"posted" | "unchanged" | "stale"> {
    return this.database.join(tx, "ledger.recompute", async (session) => {
      onlyKnown("ledger.recompute", total, ["account", "subject", "run", "total"]);
      const [account, subject] = [idText("account", total.account), idText("subject", total.subject)];
      const run = idText("run", total.run);
      const result = await session.call("recompute", [account, subject, run, amountText(total.total)], {
        unit: this.unit,
      });
      if (result === "conflict") throw new ConflictError(`Run ${run} gave ${subject} of ${account} another total.`);
      return oneOf(result, "posted", "unchanged", "stale");
    });
  }

  /** The balance, which is 0 for an account with no entries. It fails on a fraction. */
  balance(tx: Tx, account: Id): Promise<bigint> {
    return this.database.join(tx, "ledger.balance", async (session) => {
      // The schema's own `balance` is an integer, which MySQL's drivers round.
      const balance = await this.readBalance(session, account);
      if (balance.includes(".")) throw new RangeError(`The balance is ${balance}. Read it with exactBalance.`);
      return BigInt(balance);
    });
  }

  /** The balance as text such as `"1.5"`, for a unit with decimal places. */
  exactBalance(tx: Tx, account: Id): Promise<string> {
    return this.database.join(tx, "ledger.exactBalance", (session) => this.readBalance(session, account));
  }

  /** Gives this unit from 1 to 9 decimal places, before it is used. Declaring the same again does nothing. */
  declareDecimals(tx: Tx, places: number): Promise<void> {
    return this.database.join(tx, "ledger.declareDecimals", async (session) => {
      await session.call("declare_unit", [this.unit, idText("number of places", places)]);
    });
  }

  private async readBalance(session: Session, account: Id): Promise<string> {
    const balance = await session.call("exact_balance", [idText("account", account)], { unit: this.unit });
    return balance.includes(".") ? balance.replace(/\.?0+$/, "") : balance;
  }
}

function idOf(entry: EntryId): [string, string] {
  return [idText("entry type", entry.type), idText("event id", entry.eventId)];
}

function nameOf(entry: EntryId): string {
  return `The entry ${entry.type} of the event ${String(entry.eventId)}`;
}

function notes(entry: { expiresAt?: Date; memo?: string }): Named {
  return {
    expires_at: optional(entry.expiresAt, (time) => validDate("expiresAt", time)),
    memo: optional(entry.memo, (memo) => storable("memo", memo)),
  };
}

function amountText(amount: Amount): string {
  if (typeof amount === "number" && !Number.isSafeInteger(amount)) {
    throw new TypeError(`The amount ${amount} is a float, and may be rounded. Use a bigint, or text such as "0.5".`);
  }
  return Decimal.from(amount).toString();
}

function isPosted(result: string, entry: EntryId, whyRefused: string): boolean {
  if (result === "refused") throw new RefusedError(`${nameOf(entry)} was refused: ${whyRefused}.`);
  if (result === "conflict")
    throw new ConflictError(`${nameOf(entry)} was posted with another account, unit or amount.`);
  return oneOf(result, "posted", "duplicate", "reversed") === "posted";
}

function oneOf<Known extends string>(result: string, ...known: Known[]): Known {
  const found = known.find((name) => name === result);
  if (found === undefined) throw unexpected(result);
  return found;
}

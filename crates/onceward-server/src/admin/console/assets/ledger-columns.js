// How the ledger's records are laid out in tables.
import { h } from "./dom.js";
import { number, sentence } from "./format.js";
import { withdrawButton } from "./ledger-actions.js";
import { href, searchLink, time } from "./widgets.js";

/** @import { Column } from "./table.js" */

/** @param {string} account */
const accountLink = (account) => h("a", { class: "mono", href: href("ledger", { account }) }, account);

/** @type {Column<Balance>[]} */
export const BALANCES = [
  ["Account", (balance) => accountLink(balance.account)],
  ["Balance", (balance) => `${number(balance.balance)} ${balance.unit}`, "numeric"],
];

/** @param {StatementLine} line */
function cause({ type, subject, run, of_type: ofType, of_event_id: ofEventId, counterpart, memo, expires_at: expiry }) {
  return h("div", {},
    subject ? `${subject}, run ${run}` : type,
    ofType && [`, of ${ofType} `, searchLink(ofEventId)],
    counterpart && [", with ", accountLink(counterpart)],
    memo && h("small", {}, memo),
    expiry && h("small", {}, "Expires ", time(expiry)),
  );
}

/** @type {Column<StatementLine>[]} */
export const STATEMENT = [
  ["Posted", (line) => time(line.created_at)],
  ["Origin", (line) => sentence(line.origin)],
  ["For", cause, "wide"],
  ["Event", (line) => searchLink(line.event_id)],
  ["Amount", (line) => `${Number(line.amount) > 0 ? "+" : ""}${number(line.amount)} ${line.unit}`, "numeric"],
  ["Balance", (line) => number(line.balance), "numeric"],
];

/** @type {Column<Lot>[]} */
export const LOTS = [
  ["Expires", (lot) => time(lot.expires_at)],
  ["Remaining", (lot) => `${number(lot.remaining)} ${lot.unit}`, "numeric"],
];

/** @type {Column<Owed>[]} */
export const OWED = [
  ["Unit", (total) => total.unit],
  ["Owed", (total) => number(total.owed), "numeric"],
  ["To accounts", (total) => number(total.accounts), "numeric"],
  ["Debts", (total) => number(total.debts), "numeric"],
];

/** @type {Column<EarlyReversal>[]} */
export const EARLY_REVERSALS = [
  ["Came", (reversal) => time(reversal.created_at)],
  ["Type", (reversal) => reversal.type],
  ["Event", (reversal) => searchLink(reversal.event_id)],
  ["Action", withdrawButton],
];

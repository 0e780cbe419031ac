// One account's balance and entries, in each of its units.
import { get } from "./api.js";
import { ENTRIES } from "./columns.js";
import { form, h } from "./dom.js";
import { number } from "./format.js";
import { go } from "./navigation.js";
import { pagedTable } from "./table.js";
import { empty, field, heading, href } from "./widgets.js";

/** @param {Visit} visit */
export async function ledgerPage({ params }) {
  const account = params.get("account");
  const head = [
    heading("Ledger", "Entries are only ever added, and a balance is always their sum. Newest first."),
    form({ class: "filters" }, (values) => go(href("ledger", values)),
      field("Account", h("input", { name: "account", value: account, required: true, autocapitalize: "off" })),
      h("button", { class: "button" }, "Show"),
    ),
  ];
  /** @param {string} text */
  const saying = (text) => [...head, h("div", { class: "card" }, empty(text))];
  if (!account) return saying("Name an account to see its entries.");

  const path = `ledger/accounts/${encodeURIComponent(account)}`;
  /** @type {Listing<Balance>} */
  const { items: balances } = await get(`${path}/balances`);
  if (!balances.length) return saying("This account has no entries in any unit. Case matters.");
  const units = await Promise.all(balances.map(async ({ unit, balance }) => [
    h("dl", { class: "card balance" }, h("dt", {}, `Balance of ${account}`), h("dd", {}, `${number(balance)} ${unit}`)),
    await pagedTable(`${path}/entries`, { unit, order: "newest" }, ENTRIES, `This account has no entries in ${unit}.`),
  ]));
  return [...head, ...units.flat()];
}

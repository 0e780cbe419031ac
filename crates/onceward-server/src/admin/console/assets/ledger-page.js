// One account's balance and entries.
import { get } from "./api.js";
import { ENTRIES } from "./columns.js";
import { form, h } from "./dom.js";
import { number } from "./format.js";
import { pagedTable } from "./table.js";
import { empty, field, heading, href } from "./widgets.js";

/** @param {Visit} visit */
export async function ledgerPage({ params }) {
  const account = params.get("account");
  const unit = params.get("unit") ?? "points";
  const head = [
    heading("Ledger", "Entries are only ever added, and a balance is always their sum."),
    form({ class: "filters" }, (values) => (location.hash = href("ledger", values)),
      field("Account", h("input", { name: "account", value: account, required: true, autocapitalize: "off" })),
      field("Unit", h("input", { name: "unit", value: unit, autocapitalize: "off" })),
      h("button", { class: "button" }, "Show"),
    ),
  ];
  if (!account) return [...head, h("div", { class: "card" }, empty("Name an account to see its entries. Searching for it shows its balance in every unit."))];

  const path = `ledger/accounts/${encodeURIComponent(account)}`;
  /** @type {[Balance, HTMLElement]} */
  const [{ balance }, entries] = await Promise.all([get(path, { unit }), pagedTable(`${path}/entries`, { unit }, ENTRIES, `This account has no entries in ${unit}.`)]);
  return [...head, h("dl", { class: "card balance" }, h("dt", {}, `Balance of ${account}`), h("dd", {}, `${number(balance)} ${unit}`)), entries];
}

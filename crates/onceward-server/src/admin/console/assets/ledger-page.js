// One account's statement in each of its units; or with no account, the ledger as a whole.
import { get } from "./api.js";
import { EARLY_REVERSALS, LOTS, OWED, STATEMENT } from "./ledger-columns.js";
import { form, h } from "./dom.js";
import { number } from "./format.js";
import { adjustButton, exportButton } from "./ledger-actions.js";
import { go } from "./navigation.js";
import { pagedTable, table } from "./table.js";
import { card, empty, field, heading, href } from "./widgets.js";

/** @param {Visit} visit */
export async function ledgerPage({ params }) {
  const [account, at] = [params.get("account"), params.get("at")];
  return [
    heading("Ledger", "Entries are only ever added, and a balance is always their sum. Newest first.", account ? adjustButton(account) : exportButton()),
    form({ class: "filters" }, (values) => go(href("ledger", values)),
      field("Account", h("input", { name: "account", value: account, autocapitalize: "off" })),
      !account && field("Or all accounts, as of", h("input", { name: "at", value: at, type: "datetime-local" })),
      h("button", { class: "button" }, "Show"),
    ),
    ...(await (account ? statements(account) : totals(at))),
  ];
}

/** @param {string} account */
async function statements(account) {
  const path = `ledger/accounts/${encodeURIComponent(account)}`;
  /** @type {Listing<Balance>} */
  const { items: balances } = await get(`${path}/balances`);
  if (!balances.length) return [h("div", { class: "card" }, empty("This account has no entries in any unit. Case matters."))];
  const units = await Promise.all(balances.map(async ({ unit, balance }) => [
    h("dl", { class: "card balance" }, h("dt", {}, `Balance of ${account}`), h("dd", {}, `${number(balance)} ${unit}`)),
    await firstOf("What expires when", "ledger/expiring", { account, unit }, LOTS),
    await pagedTable(`${path}/statement`, { unit }, STATEMENT, `This account has no entries in ${unit}.`),
  ]));
  return units.flat();
}

/** @param {string | null} at In the browser's zone. */
async function totals(at) {
  /** @type {Listing<Owed>} */
  const { items } = await get("ledger/owed", { at: at && new Date(at).toISOString() });
  return [
    card("Total owed", items.length ? table(OWED, items) : empty("The ledger has no entries.")),
    await firstOf("Reversals that wait for their posts", "ledger/early-reversals", {}, EARLY_REVERSALS),
  ];
}

/**
 * A card with the start of a list, unless the list is empty.
 * @template T
 * @param {string} title
 * @param {string} path
 * @param {Params} params
 * @param {import("./table.js").Column<T>[]} columns
 */
async function firstOf(title, path, params, columns) {
  /** @type {Listing<T>} */
  const { items, next } = await get(path, params);
  return items.length > 0 && card(title, table(columns, items), next !== null && h("span", { class: "muted" }, `The first ${items.length}`));
}

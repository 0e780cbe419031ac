// Tables, whole or a page at a time. On a phone each row becomes a labelled block.
import { get, query } from "./api.js";
import { fill, h } from "./dom.js";
import { remember, remembered } from "./navigation.js";
import { empty, failure } from "./widgets.js";

const PAGE = 50;
const LARGEST_PAGE = 1000;

/**
 * @template T
 * @typedef {[title: string, cell: (item: T) => Child | Child[], style?: "numeric" | "wide"]} Column
 */

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T} item
 */
function row(columns, item) {
  return h("tr", {}, columns.map(([title, cell, style]) => h("td", { class: style, "data-label": title }, cell(item))));
}

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} items
 */
export function table(columns, items) {
  const titles = columns.map(([title, , style]) => h("th", { scope: "col", class: style }, title));
  return h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, items.map((item) => row(columns, item))));
}

/**
 * The first page of a list, with a button for the next. After Back or a refresh, it has as many rows as before.
 * @template T
 * @param {string} path
 * @param {Params} params
 * @param {Column<T>[]} columns
 * @param {string} whenEmpty
 */
export async function pagedTable(path, params, columns, whenEmpty) {
  const name = path + query(params);
  const wanted = Math.max(PAGE, remembered(name));
  /** @type {T[]} */
  const items = [];
  /** @type {Listing<T>} */
  let page = { items, next: null };
  do {
    page = await get(path, { ...params, limit: Math.min(wanted - items.length, LARGEST_PAGE), after: page.next });
    items.push(...page.items);
  } while (items.length < wanted && page.next !== null);
  if (!items.length) return h("div", { class: "card" }, empty(whenEmpty));

  const rows = table(columns, items);
  const more = h("button", { class: "button", click: showMore }, "Show more");
  const footer = h("footer", { hidden: page.next === null }, more);
  async function showMore() {
    more.disabled = true;
    try {
      page = await get(path, { ...params, limit: PAGE, after: page.next });
      const added = page.items.map((item) => row(columns, item));
      rows.tBodies[0].append(...added);
      remember(name, rows.tBodies[0].rows.length);
      added[0]?.querySelector("a")?.focus();
      fill(footer, more).hidden = page.next === null;
    } catch (error) {
      fill(footer, failure(error), more);
    }
    more.disabled = false;
  }
  return h("div", { class: "card" }, rows, footer);
}

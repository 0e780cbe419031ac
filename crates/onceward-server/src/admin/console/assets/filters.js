// The form that filters a list. Its values are part of the page's address, so that a filtered list can be shared.
import { form, h } from "./dom.js";
import { go } from "./navigation.js";
import { field, href } from "./widgets.js";

/** @typedef {[name: string, label: string, choices?: string[]]} Filter A list of choices, or else free text. */

export const PERIODS = ["15m", "1h", "3h", "24h", "7d"];

/**
 * The parameters with these names that have a value.
 * @param {URLSearchParams} params
 * @param {string[]} names
 */
export const chosen = (params, names) => Object.fromEntries([...params].filter(([name, value]) => value && names.includes(name)));

/**
 * @param {string} page
 * @param {Record<string, string>} values Those that have no field are kept as they are.
 * @param {Filter[]} filters
 */
export function filterForm(page, values, filters) {
  /** @param {Filter} filter */
  function control([name, , choices]) {
    if (!choices) return h("input", { name, value: values[name], autocapitalize: "off" });
    const options = [...new Set(["", ...choices, values[name] ?? ""])];
    return h("select", { name }, options.map((value) => h("option", { value, selected: value === values[name] }, value || "Any")));
  }
  return form({ class: "filters" }, (entered) => go(href(page, { ...values, ...entered })),
    filters.map((filter) => field(filter[1], control(filter))),
    h("button", { class: "button" }, "Filter"),
  );
}

// The list of effects, its filters, and actions on everything that they match.
import { get } from "./api.js";
import { actOnMatching } from "./bulk.js";
import { EFFECTS } from "./columns.js";
import { form, h } from "./dom.js";
import { ACTIONS } from "./effect-actions.js";
import { pagedTable } from "./table.js";
import { actionButton, field, heading, href, tabs } from "./widgets.js";

const STATES = ["", "pending", "sending", "unknown", "partial", "failed", "succeeded", "cancelled"];
const FILTERS = ["state", "type", "provider", "error", "since"];

/** @param {Visit} visit */
export async function effectsPage({ params }) {
  const filter = Object.fromEntries([...params].filter(([name, value]) => value && FILTERS.includes(name)));
  const { state = "" } = filter;
  /** @type {[Status, HTMLElement]} */
  const [status, list] = await Promise.all([get("status"), pagedTable("effects", { ...filter, order: "newest" }, EFFECTS, "No effect matches.")]);

  /** @type {(name: string, choices: string[]) => HTMLElement} */
  const select = (name, choices) => h("select", { name },
    [...new Set(["", ...choices, filter[name] ?? ""])].map((value) => h("option", { value, selected: value === filter[name] }, value || "Any")),
  );
  return [
    heading("Effects", "Each is one outside call that must happen once. Newest first.",
      state === "unknown" && h("a", { class: "button primary", href: href("unknown", { type: filter.type }) }, "Settle"),
      state === "failed" && actionButton("Retry all matching", () => actOnMatching(ACTIONS.retry, filter), "primary"),
      ["pending", "failed"].includes(state) && actionButton("Cancel all matching", () => actOnMatching(ACTIONS.cancel, filter)),
    ),
    tabs("State", STATES, state, (choice) => href("effects", { ...filter, state: choice })),
    form({ class: "filters" }, (values) => (location.hash = href("effects", { state, ...values })),
      field("Type", select("type", status.types.map((row) => row.type))),
      field("Provider", select("provider", status.providers.map((row) => row.name))),
      field("Enqueued within", select("since", ["15m", "1h", "3h", "24h", "7d"])),
      field("Error contains", h("input", { name: "error", value: filter.error })),
      h("button", { class: "button" }, "Filter"),
    ),
    list,
  ];
}

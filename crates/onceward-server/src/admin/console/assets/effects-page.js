// The list of effects, its filters, and actions on everything that they match.
import { get } from "./api.js";
import { actOnMatching } from "./bulk.js";
import { EFFECTS } from "./columns.js";
import { h } from "./dom.js";
import { ACTIONS } from "./effect-actions.js";
import { chosen, filterForm, PERIODS } from "./filters.js";
import { pagedTable } from "./table.js";
import { actionButton, heading, href, tabs } from "./widgets.js";

const STATES = ["", "pending", "sending", "unknown", "partial", "failed", "succeeded", "cancelled"];
const FILTERS = ["state", "type", "provider", "event_id", "recipient", "trace_id", "error", "since"];

/** @param {Visit} visit */
export async function effectsPage({ params }) {
  const filter = chosen(params, FILTERS);
  const { state = "" } = filter;
  /** @type {[Status, HTMLElement]} */
  const [status, list] = await Promise.all([get("status"), pagedTable("effects", { ...filter, order: "newest" }, EFFECTS, "No effect matches.")]);

  /** @type {import("./filters.js").Filter[]} */
  const fromSearch = [["event_id", "Event id"], ["recipient", "Recipient"], ["trace_id", "Trace id"]];
  return [
    heading("Effects", "Each is one outside call that must happen once. Newest first.",
      state === "unknown" && h("a", { class: "button primary", href: href("unknown", { type: filter.type }) }, "Settle"),
      state === "failed" && actionButton("Retry all matching", () => actOnMatching(ACTIONS.retry, filter), "primary"),
      ["pending", "failed"].includes(state) && actionButton("Cancel all matching", () => actOnMatching(ACTIONS.cancel, filter)),
    ),
    tabs("State", STATES, state, (choice) => href("effects", { ...filter, state: choice })),
    filterForm("effects", filter, [
      ["type", "Type", status.types.map((row) => row.type)],
      ["provider", "Provider", status.providers.map((row) => row.name)],
      ["since", "Enqueued within", PERIODS],
      ["error", "Error contains"],
      ...fromSearch.filter(([name]) => filter[name]),
    ]),
    list,
  ];
}

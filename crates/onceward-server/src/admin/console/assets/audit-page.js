// Who did what, when and why: the list, and one entry to link to.
import { get } from "./api.js";
import { AUDIT, targetLink } from "./columns.js";
import { h } from "./dom.js";
import { chosen, filterForm, PERIODS } from "./filters.js";
import { pagedTable } from "./table.js";
import { facts, heading, href, time, withTimes } from "./widgets.js";

const ACTIONS = [
  "effects", "effects.resolve", "effects.retry", "effects.resend", "effects.cancel", "effects.lookup",
  "events", "requests", "providers", "jobs", "ledger", "names", "types", "data.erase",
];

/** @param {Visit} visit */
export async function auditPage({ params }) {
  const filter = chosen(params, ["operator", "action", "target", "text", "since"]);
  const whenEmpty = Object.keys(filter).length ? "No action matches." : "No operator has done anything yet.";
  return [
    heading("Audit log", "Every operator action, newest first. Each row was committed with the change that it records."),
    filterForm("audit", filter, [["operator", "Operator"], ["action", "Action", ACTIONS], ["target", "Target"], ["text", "Contains"], ["since", "Within", PERIODS]]),
    await pagedTable("audit", { ...filter, order: "newest" }, AUDIT, whenEmpty),
  ];
}

/** @param {Visit} visit */
export async function auditEntryPage({ id }) {
  /** @type {AuditEntry} */
  const entry = await get(`audit/${encodeURIComponent(id)}`);
  const others = entry.target && h("a", { class: "button", href: href("audit", { target: entry.target }) }, "All actions on this target");
  return [
    heading(`Audit entry #${entry.id}`, entry.reason, others),
    h("div", { class: "card" }, facts({
      When: time(entry.at),
      Operator: entry.operator,
      Action: entry.action,
      Target: targetLink(entry),
      Detail: entry.detail && h("span", {}, withTimes(entry.detail)),
    })),
  ];
}

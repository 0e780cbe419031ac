// How each kind of record is laid out in a table, on its own page and among search results.
import { h } from "./dom.js";
import { number } from "./format.js";
import { resolveRequestButtons, shortCaller } from "./request-actions.js";
import { badge, effectLink, href, requestLink, searchLink, time, withTimes } from "./widgets.js";

/** @import { Column } from "./table.js" */

/** @param {string | null} text */
const excerpt = (text) => text && h("span", { class: "excerpt", title: text }, text);

/** @type {Column<Effect>[]} */
export const EFFECTS = [
  ["Key", (effect) => effectLink(effect.key)],
  ["State", (effect) => badge(effect.state)],
  ["Attempts", (effect) => number(effect.attempts), "numeric"],
  ["Last error", (effect) => excerpt(effect.last_error), "wide"],
  ["Enqueued", (effect) => time(effect.created_at)],
];

/** @type {Column<SetAsideEvent>[]} */
export const EVENTS = [
  ["Event", (event) => h("a", { class: "mono", href: href("events", {}, event.id) }, event.event_id || `No id (#${event.id})`)],
  ["Consumer", (event) => event.consumer],
  ["State", (event) => badge(event.state)],
  ["Why", (event) => excerpt(event.cleared ? "Cleared" : event.reason), "wide"],
  ["Deliveries", (event) => number(event.deliveries), "numeric"],
  ["Received", (event) => time(event.received_at)],
];

/** @type {Column<KeyedRequest>[]} */
export const REQUESTS = [
  ["Key", requestLink],
  ["Caller", (request) => h("span", { class: "mono", title: request.caller }, shortCaller(request.caller))],
  ["Request", (request) => request.request],
  ["Scope", (request) => request.scope],
  ["State", (request) => badge(request.state)],
  ["Claimed", (request) => time(request.created_at)],
  ["Outcome", (request) => (request.state === "unknown" ? resolveRequestButtons(request) : String(request.status ?? ""))],
];

/** @param {AuditEntry} entry */
export function targetLink({ action, target }) {
  const [group] = action.split(".");
  if (group === "effects") return effectLink(target);
  if (group === "events" && /^\d+$/.test(target) && action !== "events.forget_refusal") return h("a", { href: href("events", {}, target) }, `Event #${target}`);
  return group === "requests" ? searchLink(target) : target;
}

/** @type {Column<AuditEntry>[]} */
export const AUDIT = [
  ["Entry", (entry) => h("a", { class: "number", href: href("audit", {}, entry.id) }, `#${entry.id}`)],
  ["When", (entry) => time(entry.at)],
  ["Operator", (entry) => entry.operator],
  ["Action", (entry) => h("span", { class: "badge plain" }, entry.action)],
  ["Target", targetLink],
  ["Reason", (entry) => h("div", {}, entry.reason, h("small", {}, withTimes(entry.detail))), "wide"],
];

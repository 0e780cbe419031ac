// Request keys that are unknown or still running, and one key with what operators did to it.
import { get } from "./api.js";
import { AUDIT, REQUESTS } from "./columns.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { resolveRequestButtons, shortCaller } from "./request-actions.js";
import { pagedTable, table } from "./table.js";
import { badge, card, code, facts, heading, href, tabs, time } from "./widgets.js";

/** @param {Visit} visit */
export async function requestsPage({ params }) {
  const state = params.get("state") ?? "unknown";
  return [
    heading("Requests", "An unknown request reached your service and its answer was lost. Check the service's records, then say whether it ran."),
    tabs("State", ["unknown", "processing"], state, (choice) => href("requests", { state: choice })),
    await pagedTable("requests", { state }, REQUESTS, `No request is ${state}. To find a completed one, search for its key.`),
  ];
}

/** @param {Visit} visit */
export function requestPage({ id, params, signal }) {
  return live(signal, async () => {
    /** @type {KeyedRequest & { audit: AuditEntry[], given_answer: string | null }} */
    const request = await get(`requests/${encodeURIComponent(id)}?${params}`);
    return [
      heading([h("span", { class: "mono" }, request.key), " ", badge(request.state)], request.request, request.state === "unknown" && resolveRequestButtons(request)),
      h("div", { class: "card" }, facts({
        Caller: shortCaller(request.caller),
        Scope: request.scope,
        Status: request.status !== null && String(request.status),
        Claimed: time(request.created_at),
        Deadline: time(request.deadline),
        Expires: time(request.expires_at),
      })),
      ...(request.given_answer ? [card("The answer that an operator gave", code(request.given_answer))] : []),
      ...(request.audit.length ? [card("Operator actions", table(AUDIT, request.audit))] : []),
    ];
  });
}

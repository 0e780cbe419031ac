// Events that were set aside: the list, and one event with its headers and body.
import { get } from "./api.js";
import { EVENTS } from "./columns.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { eventButtons } from "./other-actions.js";
import { pagedTable } from "./table.js";
import { badge, card, code, facts, heading, href, searchLink, tabs, time } from "./widgets.js";

/** @param {Visit} visit */
export async function eventsPage({ params }) {
  const state = params.get("state") ?? "rejected";
  return [
    heading("Set-aside events", "A rejected event could not be handled; a refused one would overdraw an account; a conflict has the id of another event. To follow any other event, search for its id."),
    tabs("State", ["rejected", "refused", "conflict", "retried", "dismissed"], state, (choice) => href("events", { state: choice })),
    await pagedTable("events", { state }, EVENTS, `No event is ${state === "conflict" ? "in conflict" : state}.`),
  ];
}

/** @param {Visit} visit */
export async function eventPage({ id }) {
  /** @type {SetAsideEvent & { headers: [string, string][], body: unknown }} */
  const event = await get(`events/${encodeURIComponent(id)}`);
  return [
    heading([`Event #${event.id} `, badge(event.state)], event.reason, ...eventButtons(event)),
    h("div", { class: "card" }, facts({
      "Event id": searchLink(event.event_id),
      Consumer: event.consumer,
      Received: time(event.received_at),
      Deliveries: number(event.deliveries),
    })),
    h("div", { class: "split" }, card("Body", code(event.body ?? "")), card("Headers", code(event.headers.map((header) => header.join(": ")).join("\n")))),
  ];
}

// Events that were set aside: the list, and one event with its headers and body.
import { get } from "./api.js";
import { AUDIT, EVENTS } from "./columns.js";
import { h } from "./dom.js";
import { actOnEvents, eventButtons } from "./event-actions.js";
import { chosen, filterForm, PERIODS } from "./filters.js";
import { hexDump, number } from "./format.js";
import { pagedTable, table } from "./table.js";
import { actionButton, badge, card, code, empty, facts, heading, href, searchLink, tabs, time } from "./widgets.js";

/** @param {Visit} visit */
export async function eventsPage({ params }) {
  const filter = { state: "rejected", ...chosen(params, ["state", "consumer", "error", "since"]) };
  const { state } = filter;
  const whenEmpty = Object.keys(filter).length > 1 ? "No event matches." : `No event is ${state === "conflict" ? "in conflict" : state}.`;
  return [
    heading("Set-aside events", "A rejected event could not be handled; a refused one would overdraw an account; a conflict has the id of another event. To follow any other event, search for its id.",
      ["rejected", "refused"].includes(state) && actionButton("Retry all matching", () => actOnEvents("retry", filter), "primary"),
      ["rejected", "refused", "conflict"].includes(state) && actionButton("Dismiss all matching", () => actOnEvents("dismiss", filter)),
    ),
    tabs("State", ["rejected", "refused", "conflict", "retried", "dismissed"], state, (choice) => href("events", { ...filter, state: choice })),
    filterForm("events", filter, [["consumer", "Consumer"], ["error", "Reason contains"], ["since", "Received within", PERIODS]]),
    await pagedTable("events", filter, EVENTS, whenEmpty),
  ];
}

/** @param {Visit} visit */
export async function eventPage({ id }) {
  /** @type {EventStory} */
  const event = await get(`events/${encodeURIComponent(id)}`);
  const summary = event.cleared ? "Retention or an erasure has cleared its contents, so it cannot be retried." : event.reason;
  return [
    heading([`Event #${event.id} `, badge(event.state)], summary, ...eventButtons(event)),
    h("div", { class: "card" }, facts({
      "Event id": searchLink(event.event_id),
      Consumer: event.consumer,
      Received: time(event.received_at),
      Deliveries: number(event.deliveries),
    })),
    !event.cleared && h("div", { class: "split" }, body(event), card("Headers", code(event.headers.map((header) => header.join(": ")).join("\n")))),
    event.audit.length > 0 && card("Operator actions", table(AUDIT, event.audit)),
  ];
}

/** In characters of base64, which are 48 KiB. */
const MOST_BYTES_SHOWN = 65_536;

/** @param {EventStory} event */
function body({ body, decoded_body: decoded, body_base64: bytes }) {
  const text = decoded ?? body;
  if (text === "") return card("Body", empty("The body is empty."));
  if (text !== null || !bytes) return card("Body", code(text), decoded !== null && h("span", { class: "muted" }, "Not UTF-8; shown decoded"));
  const note = bytes.length > MOST_BYTES_SHOWN ? "Not text; the first 48 KiB" : "Not text; shown as bytes";
  return card("Body", code(hexDump(bytes.slice(0, MOST_BYTES_SHOWN))), h("span", { class: "muted" }, note));
}

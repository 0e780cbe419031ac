// Retrying and dismissing set-aside events, one or all that a filter matches.
import { ApiError, get, post } from "./api.js";
import { keyList } from "./bulk.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { count, messageOf, number, sentence } from "./format.js";
import { actionButton, failure, field, notice } from "./widgets.js";

const EXPLANATIONS = {
  retry: "Reads the event again under the current config. An event that has been handled since is not handled twice.",
  dismiss: "Records that the event needs no action. It can still be retried, until retention clears it.",
};

/** @param {SetAsideEvent} event */
export function eventButtons(event) {
  if (event.cleared) return [];
  if (event.state === "conflict") return [applyConflictButton(event), dismissEventButton(event)];
  const isWaiting = event.state === "rejected" || event.state === "refused";
  return [event.state !== "retried" && retryEventButton(event), isWaiting && dismissEventButton(event)];
}

/** @param {SetAsideEvent} event */
function applyConflictButton(event) {
  return actionButton("Apply under a new id", () => ask({
    title: "Apply under a new id",
    verb: "Apply",
    explanation: "Handles this as a separate event. What the earlier event did stays as it is.",
    danger: "If the sender meant this to replace the earlier event, both will count.",
    pledge: "The sender's records show two events.",
    body: [field("New id", h("input", { name: "as_id", required: true, value: `${event.event_id}-${event.id}` }))],
    async act(by, { as_id }) {
      const { result } = await post(`events/${event.id}/retry`, { ...by, as_id });
      return `Handled the event as ${as_id}: ${result}.`;
    },
  }), "danger");
}

/** @param {SetAsideEvent} event */
function dismissEventButton(event) {
  return actionButton("Dismiss", () => ask({
    title: "Dismiss this event",
    verb: "Dismiss",
    explanation: EXPLANATIONS.dismiss,
    async act(by) {
      await post(`events/${event.id}/dismiss`, by);
      return "Dismissed the event.";
    },
  }));
}

/** @param {SetAsideEvent} event */
function retryEventButton(event) {
  return actionButton("Retry", () => ask({
    title: "Retry this event",
    verb: "Retry",
    explanation: EXPLANATIONS.retry,
    async act(by) {
      const { result } = await post(`events/${event.id}/retry`, by);
      return `Retried the event: ${result}.`;
    },
  }), "primary");
}

/**
 * Acts on the events in the preview, and on no later ones.
 * @param {"retry" | "dismiss"} action
 * @param {Record<string, string>} filter
 */
export function actOnEvents(action, filter) {
  const preview = h("div", { class: "preview", role: "status" }, "Previewing…");
  const verb = sentence(action);
  /** @type {SetAsideEvent[]} */
  const events = [];
  ask({
    title: `${verb}: every match`,
    verb,
    explanation: EXPLANATIONS[action],
    pledge: action === "dismiss" ? "None of these events needs to be applied." : undefined,
    body: [preview],
    async opened({ offer, signal }) {
      offer(null);
      try {
        let after = null;
        do {
          /** @type {Listing<SetAsideEvent>} */
          const page = await get("events", { ...filter, limit: 1000, after });
          events.push(...page.items);
          after = page.next;
        } while (after !== null && !signal.aborted);
        fill(preview, keyList(`This applies to ${count(events.length, "event")}`, events.map(nameOf)));
        if (events.length) offer(`${verb} (${number(events.length)})`);
      } catch (error) {
        fill(preview, failure(error));
      }
    },
    async act(by, _values, { offer, signal }) {
      offer(null);
      let done = 0;
      /** @type {string[]} */
      const left = [];
      const summary = () => `${action === "retry" ? "Handled" : "Dismissed"} ${number(done)} of ${count(events.length, "event")}.`;
      try {
        for (const event of events) {
          if (signal.aborted) break;
          fill(preview, summary(), h("progress", { max: events.length, value: done + left.length, "aria-label": "Progress" }));
          await post(`events/${event.id}/${action}`, by).then(() => done++, (error) => {
            if (!(error instanceof ApiError && [404, 409].includes(error.status))) throw error;
            left.push(`${nameOf(event)}: ${error.message}`);
          });
        }
      } catch (error) {
        throw new Error(`Stopped early. ${summary()} ${messageOf(error)}`, { cause: error });
      } finally {
        fill(preview, summary(), left.length > 0 && notice("warn", keyList(`${count(left.length, "event")} left`, left), h("small", {}, left[0])));
      }
      if (done < events.length) throw new Error(`${summary()} The others still need a person.`);
      return summary();
    },
  });
}

/** @param {SetAsideEvent} event */
const nameOf = (event) => event.event_id || `#${event.id}`;

// Operator actions on providers, request keys and set-aside events.
import { post } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { parseResponse, responseField } from "./effect-actions.js";
import { actionButton, buttons, field } from "./widgets.js";

/**
 * @param {string} name
 * @param {boolean} paused
 */
export function pauseButton(name, paused) {
  const verb = paused ? "Resume" : "Pause";
  return actionButton(verb, () => ask({
    title: `${verb} ${name}`,
    verb,
    explanation: paused
      ? "Every worker starts calling this provider again, at its configured rate. Unknown effects stay as they are."
      : "No worker starts another call to this provider. Its effects wait, and use no attempts.",
    async act(by) {
      await post(`providers/${encodeURIComponent(name)}/${verb.toLowerCase()}`, by);
      return `${verb}d ${name}.`;
    },
  }));
}

/** @param {KeyedRequest} request */
export function resolveRequestButtons({ key, scope, caller, attempt, request }) {
  const path = `requests/${encodeURIComponent(key)}/resolve`;
  const subject = () => h("p", { class: "subject mono" }, `${request} · ${key}`);
  const applied = () => ask({
    title: "Mark applied",
    verb: "Mark applied",
    explanation: "Records that your service ran this request. Retries get the answer below, or 409 already_done if you give none.",
    pledge: "The service's records show that it ran.",
    body: [
      subject(),
      field("Status (optional)", h("input", { name: "status", type: "number", min: 200, max: 599 })),
      responseField("Body"),
    ],
    async act(by, { status, response }) {
      await post(path, { ...by, scope, caller, attempt, as: "applied", status: Number(status) || undefined, response: parseResponse(response) });
      return `Marked applied: ${key}.`;
    },
  });
  const notApplied = () => ask({
    title: "Mark not applied",
    verb: "Mark not applied",
    explanation: "Releases the key, so that the client's next retry runs.",
    danger: "If your service did run this request, that retry makes a duplicate.",
    pledge: "I checked the service's records after its deadline, and it did not run.",
    body: [subject()],
    async act(by) {
      await post(path, { ...by, scope, caller, attempt, as: "not-applied" });
      return `Marked not applied: ${key}.`;
    },
  });
  return buttons(actionButton("Mark applied", applied), actionButton("Mark not applied", notApplied, "danger"));
}

/** @param {SetAsideEvent} event */
export function eventButtons(event) {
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
    explanation: "Records that the event needs no action. It is kept, and can still be retried.",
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
    explanation: "Reads the event again under the current config. An event that has been handled since is not handled twice.",
    async act(by) {
      const { result } = await post(`events/${event.id}/retry`, by);
      return `Retried the event: ${result}.`;
    },
  }), "primary");
}

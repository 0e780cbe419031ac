// Resolving an unknown request.
import { post } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { parseResponse, responseField } from "./effect-actions.js";
import { actionButton, buttons, field, time } from "./widgets.js";

/**
 * As many digits of a caller's digest as the command line shows.
 * @param {string} caller
 */
export const shortCaller = (caller) => caller.slice(0, 12);

/** @param {KeyedRequest} request */
export function resolveRequestButtons({ key, scope, caller, attempt, request, deadline }) {
  const path = `requests/${encodeURIComponent(key)}/resolve`;
  const subject = () => h("p", { class: "subject mono" }, `${request} · ${key} · caller ${shortCaller(caller)}`);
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
  const mayStillRun = Date.now() < Date.parse(deadline);
  return buttons(
    actionButton("Mark applied", applied),
    mayStillRun ? h("small", {}, "It may still be running, until ", time(deadline)) : actionButton("Mark not applied", notApplied, "danger"),
  );
}

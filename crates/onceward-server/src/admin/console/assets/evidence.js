// The time of the provider's records, which is needed to mark many effects as not applied.
import { h } from "./dom.js";
import { ACTIONS } from "./effect-actions.js";
import { field } from "./widgets.js";

/** @import { Action } from "./effect-actions.js" */

/**
 * The field starts empty: records that were exported an hour ago say nothing about a call that was made since.
 * @param {Action} action
 * @returns {{ field: HTMLElement | null, dated: () => Action | null }} `dated` is null while the time is missing.
 */
export function evidenceFor(action) {
  if (action !== ACTIONS.notApplied) return { field: null, dated: () => action };
  const time = h("input", { type: "datetime-local", step: 1, required: true });
  return {
    field: field("When the provider's records were read, in your time zone", time),
    dated: () => (time.value ? { ...action, fields: { ...action.fields, as_of: new Date(time.value).toISOString() } } : null),
  };
}

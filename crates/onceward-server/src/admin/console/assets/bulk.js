// One action on many effects. A dry run makes the list, and only that list is acted on: an effect that
// becomes unknown while the operator reads the preview is not one that they have checked.
import { post, session } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { evidenceFor } from "./evidence.js";
import { count, messageOf, number } from "./format.js";
import { code, failure, notice, withTimes } from "./widgets.js";

/** @import { Action } from "./effect-actions.js" */
/** @import { Controls, Signature } from "./dialog.js" */

const BATCH = 100;
const SHOWN = 1000;

/**
 * @param {Action} action
 * @param {Record<string, string>} filter
 */
export function actOnMatching(action, filter) {
  const preview = h("div", { class: "preview", role: "status" });
  const scope = Object.entries(filter).map(([name, value]) => `${name} ${value}`).join(", ");
  const evidence = evidenceFor(action);
  let previewed = { action, keys: /** @type {string[]} */ ([]) };
  let latest = new AbortController();

  /** @param {Controls} controls */
  async function showPreview({ offer, signal: closed }) {
    latest.abort();
    latest = new AbortController();
    const signal = AbortSignal.any([closed, latest.signal]);
    const dated = evidence.dated();
    offer(null);
    if (!dated) return void fill(preview, "Give the time, to see which effects those records cover.");
    try {
      const { done, refused, unsettled } = await dryRun(dated, filter, preview, signal);
      if (signal.aborted) return;
      previewed = { action: dated, keys: done };
      fill(preview, keyList(`This applies to ${count(done.length, "effect")}`, done), warning(refused, "left out"), warning(unsettled, "would still need a person"));
      if (done.length) offer(`${action.verb} (${number(done.length)})`);
    } catch (error) {
      if (!signal.aborted) fill(preview, failure(error));
    }
  }

  ask({
    ...action,
    title: `${action.verb}: every match`,
    body: [h("p", { class: "subject" }, `Effects with ${scope}`), evidence.field, preview],
    opened(controls) {
      evidence.field?.addEventListener("change", () => showPreview(controls));
      showPreview(controls);
    },
    act: (by, _values, controls) => actOnKeys(previewed.action, previewed.keys, by, preview, controls),
  });
}

/**
 * @param {Action} action
 * @param {Record<string, string>} filter
 * @param {HTMLElement} display
 * @param {AbortSignal} signal
 */
async function dryRun(action, filter, display, signal) {
  const by = { reason: "preview", operator: session.name === null ? "preview" : undefined };
  const results = noResults();
  let after;
  do {
    fill(display, `Previewing… ${number(results.done.length)} so far`, h("progress", { "aria-label": "Preview" }));
    const step = await post(`effects/actions/${action.route}`, { ...by, ...action.fields, filter, after, dry_run: true });
    add(results, step);
    after = step.next;
  } while (after != null && !signal.aborted);
  return results;
}

/**
 * Acts a batch at a time and shows progress. Closing the dialog stops it after the batch under way.
 * @param {Action} action
 * @param {string[]} keys
 * @param {Signature} by
 * @param {HTMLElement} display
 * @param {Controls} controls
 */
export async function actOnKeys(action, keys, by, display, { signal, offer }) {
  const results = noResults();
  const summary = () => {
    const states = Object.entries(results.states).map(([state, amount]) => `${number(amount)} ${state}`).join(", ");
    return `${action.done}: ${number(results.done.length)} of ${count(keys.length, "effect")}.${states && ` Now ${states}.`}`;
  };
  // A list is used only once: an effect on it may since have been sent again, and be in doubt about the new call.
  offer(null);
  try {
    for (let start = 0; start < keys.length && !signal.aborted; start += BATCH) {
      fill(display, summary(), h("progress", { max: keys.length, value: start, "aria-label": "Progress" }));
      const step = await post(`effects/actions/${action.route}`, { ...by, ...action.fields, keys: keys.slice(start, start + BATCH) });
      add(results, step);
    }
  } catch (error) {
    throw new Error(`Stopped early. ${summary()} ${messageOf(error)}`, { cause: error });
  } finally {
    fill(display, summary(), warning(results.refused, "left out"), warning(results.unsettled, "not settled"));
  }
  if (results.refused.length) throw new Error(`${summary()} The others were left as they were.`);
  if (results.unsettled.length) throw new Error(`It did not settle ${count(results.unsettled.length, "effect")}.`);
  return summary();
}

/**
 * @param {string} title
 * @param {string[]} lines
 */
export function keyList(title, lines) {
  if (!lines.length) return h("strong", {}, title);
  const rest = lines.length > SHOWN ? [`… and ${number(lines.length - SHOWN)} more`] : [];
  return h("details", {}, h("summary", {}, title), code([...lines.slice(0, SHOWN), ...rest].join("\n")));
}

/**
 * @param {Refusal[]} effects
 * @param {string} what
 */
function warning(effects, what) {
  const lines = effects.map(({ key, detail }) => (detail.includes(key) ? detail : `${key}: ${detail}`));
  return lines.length > 0 && notice("warn", keyList(`${count(lines.length, "effect")} ${what}`, lines), h("small", {}, withTimes(lines[0])));
}

/** @returns {BulkResult} */
const noResults = () => ({ done: [], refused: [], unsettled: [], states: {} });

/**
 * @param {BulkResult} results
 * @param {Partial<BulkResult>} step
 */
function add(results, { done = [], refused = [], unsettled = [], states = {} }) {
  results.done.push(...done);
  results.refused.push(...refused);
  results.unsettled.push(...unsettled);
  for (const [state, amount] of Object.entries(states)) results.states[state] = (results.states[state] ?? 0) + amount;
}

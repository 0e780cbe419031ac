// What happened, and what needs a person, each with the way to deal with it.
import { actOnMatching } from "./bulk.js";
import { sum } from "./chart.js";
import { h } from "./dom.js";
import { ACTIONS } from "./effect-actions.js";
import { clock, count } from "./format.js";
import { icon } from "./icons.js";
import { pauseButton } from "./provider-actions.js";
import { actionButton, buttons, card, href, notice, withTimes } from "./widgets.js";

/**
 * @param {string} label
 * @param {string} address
 */
const go = (label, address, style = "") => h("a", { class: `button ${style}`, href: address }, label);

/** @type {Record<string, (subject: string, item: Attention) => { advice: string, controls: Child[] }>} */
const REMEDIES = {
  provider_failing: (name) => ({
    advice: "Nothing is lost.",
    controls: [pauseButton(name, false), go("View", href("effects", { state: "pending", provider: name }))],
  }),
  blocked_effects: (_type, { effect }) => ({
    advice: "They wait behind another effect.",
    controls: [go("See what blocks them", href("effects", {}, effect ?? ""), "primary")],
  }),
  unknown_effects: (type) => ({
    advice: "The provider may or may not have acted, so Onceward needs a lookup or an operator to settle them.",
    controls: [go("Settle", href("unknown", { type }), "primary")],
  }),
  partial_effects: (type) => ({
    advice: "The provider declined a part of each.",
    controls: [go("View", href("effects", { state: "partial", type }))],
  }),
  failed_effects: (type) => ({
    advice: "These were not applied. Once the cause is fixed, a retry makes no duplicate.",
    controls: [go("View", href("effects", { state: "failed", type })), actionButton("Retry all", () => actOnMatching(ACTIONS.retry, { state: "failed", type }))],
  }),
  backlog: (type) => ({
    advice: "Nothing is lost. They are sent automatically when the provider accepts calls.",
    controls: [go("View", href("effects", { state: "pending", type }))],
  }),
  no_worker: (type) => ({
    advice: "They wait until a worker that knows this type is running.",
    controls: [go("View", href("effects", { type }))],
  }),
  paused: (name) => ({ advice: "Nothing is sent to it until someone resumes it.", controls: [pauseButton(name, true)] }),
  unknown_requests: () => ({
    advice: "Check your service's records, then say what happened.",
    controls: [go("Settle", href("requests", { state: "unknown" }), "primary")],
  }),
  unknown_jobs: () => ({
    advice: "Check what each did, then say whether it may run again.",
    controls: [go("Settle", href("jobs", { state: "unknown" }), "primary")],
  }),
  failed_jobs: () => ({ advice: "The runner's log has its output.", controls: [go("View", href("jobs", { state: "failed" }))] }),
  rejected_events: () => ({
    advice: "They are kept with their headers and bodies. Fix the cause, then retry them.",
    controls: [go("View", href("events", { state: "rejected" }))],
  }),
  refused_events: () => ({
    advice: "Each would have overdrawn an account, so none was applied.",
    controls: [go("View", href("events", { state: "refused" }))],
  }),
  conflict_events: () => ({
    advice: "Each has the id of an earlier event, and would do something else. None was applied.",
    controls: [go("View", href("events", { state: "conflict" }))],
  }),
};

/** @param {Attention[]} items */
export function attention(items) {
  if (!items.length) return notice("good", h("strong", {}, "Nothing needs a person."));
  return card("Needs a person", h("ul", { class: "rows" }, items.map((item) => {
    const remedy = REMEDIES[item.kind]?.(item.subject ?? "", item);
    const [headline, ...rest] = item.message.split(/(?<=\.) /);
    return h("li", { class: "attention" },
      h("span", { class: `mark ${item.level === "critical" ? "bad" : "warn"}`, role: "img", "aria-label": item.level }, icon("alert")),
      h("div", { class: "grow" }, h("strong", {}, withTimes(headline)), h("small", { title: item.command }, withTimes(rest.join(" ") || (remedy?.advice ?? item.command)))),
      remedy && buttons(...remedy.controls),
    );
  })));
}

/**
 * One sentence on the worst run of minutes in which over a fifth of calls did not succeed.
 * @param {Activity} activity
 */
export function whatHappened({ items }) {
  const called = items.filter((item) => item.errors + item.succeeded > 0);
  let run = { first: 0, last: 0, errors: 0 };
  let worst = run;
  for (const [index, { errors, succeeded }] of called.entries()) {
    const bad = errors * 4 > succeeded;
    run = bad ? { first: run.first, last: index, errors: run.errors + errors } : { first: index + 1, last: index, errors: 0 };
    if (run.errors > worst.errors) worst = run;
  }
  /** @param {number} start */
  const succeededFrom = (start) => `${count(sum(called.slice(start).map((item) => item.succeeded)), "call")} succeeded`;
  if (!worst.errors) return `${succeededFrom(0)} in this period.`;
  const trouble = `${count(worst.errors, "provider call")} did not succeed`;
  const from = clock(called[worst.first].at);
  const to = clock(Date.parse(called[worst.last].at) + 60_000);
  if (worst.last === called.length - 1) return `${trouble} from ${from} to ${to}, the latest minute with any calls.`;
  return `${trouble} from ${from} to ${to}. Since then, ${succeededFrom(worst.last + 1)}.`;
}

// A timeline of what happened, in order: arrivals, ledger entries, attempts and operator actions.
import { h } from "./dom.js";
import { number, sentence } from "./format.js";
import { code, effectLink, href, time, toneOf, withTimes } from "./widgets.js";

/** @typedef {{ at: string, tone: string, title: string, body?: Child[] }} Step */

/** @type {Record<string, string>} */
const OUTCOMES = {
  applied: "applied",
  partial: "applied in part",
  not_applied: "not applied",
  refused: "declined by the provider",
  unknown: "outcome unknown",
};

/**
 * @param {EffectStory} effect
 * @param {boolean} [named] Whether each step names its effect, which is needed when several effects share a timeline.
 * @returns {Step[]}
 */
export function effectSteps(effect, named = false) {
  const name = () => named && h("p", {}, effectLink(effect.key));
  const attempts = effect.history.map((attempt) => ({
    at: attempt.started_at,
    tone: toneOf(attempt.outcome),
    title: `Attempt ${attempt.number}${attempt.generation > 1 ? `, generation ${attempt.generation}` : ""}: ${OUTCOMES[attempt.outcome] ?? attempt.outcome}`,
    body: [
      name(),
      attempt.key_seen && h("p", {}, "The provider had seen this key before."),
      attempt.error && h("p", {}, attempt.error),
      attempt.response != null && h("details", {}, h("summary", {}, "The provider's answer"), code(attempt.response)),
    ],
  }));
  const actions = effect.audit.map((entry) => actionStep(entry, name()));
  return [{ at: effect.created_at, tone: "plain", title: "Effect enqueued", body: [name()] }, ...actions, ...attempts];
}

/**
 * @param {AuditEntry} entry
 * @param {Child} name
 * @returns {Step}
 */
function actionStep(entry, name) {
  const link = h("a", { href: href("audit", {}, entry.id) }, `Audit entry #${entry.id}`);
  return {
    at: entry.at,
    tone: "info",
    title: `${sentence(entry.action.replace("effects.", ""))} by ${entry.operator}`,
    body: [name, h("blockquote", {}, entry.reason), h("p", {}, withTimes(entry.detail), " ", link)],
  };
}

/**
 * @param {SetAsideEvent} event
 * @returns {Step}
 */
export function setAsideStep({ id, received_at, consumer, state, reason }) {
  const link = h("a", { href: href("events", {}, id) }, `Event #${id}`);
  return { at: received_at, tone: "warn", title: `Event set aside by ${consumer}, now ${state}`, body: [h("p", {}, link, " ", reason)] };
}

/**
 * @param {Arrival} arrival
 * @returns {Step}
 */
export function arrivalStep({ accepted_at, consumer, refused }) {
  return { at: accepted_at, tone: refused ? "bad" : "good", title: `Event ${refused ? "refused" : "accepted"} by ${consumer}` };
}

/**
 * @param {Entry} entry
 * @returns {Step}
 */
export function entryStep({ created_at, amount, unit, account, origin }) {
  const link = h("a", { class: "mono", href: href("ledger", { account }) }, account);
  return { at: created_at, tone: "good", title: `Ledger ${origin}: ${number(amount)} ${unit}`, body: [h("p", {}, link)] };
}

/** @param {Step[]} steps */
export function timeline(steps) {
  const ordered = [...steps].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return h("ol", { class: "timeline" }, ordered.map(({ at, tone, title, body }) =>
    h("li", { class: tone }, h("header", {}, h("strong", {}, title), time(at)), body),
  ));
}

// The small parts that pages are made of.
import { query, session } from "./api.js";
import { h } from "./dom.js";
import { messageOf, moment, sentence } from "./format.js";
import { icon } from "./icons.js";
import { stringify } from "./json.js";

/** @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone */

/** @type {Record<string, Tone>} */
const TONES = {
  succeeded: "good", applied: "good", completed: "good", healthy: "good", accepted: "good", retried: "good",
  unknown: "warn", partial: "warn", paused: "warn", needs_attention: "warn",
  failed: "bad", refused: "bad", rejected: "bad", conflict: "bad", retrying: "bad", failing: "bad",
  pending: "info", sending: "info", processing: "info", working: "info", running: "info",
};

/** @param {string} state */
export const toneOf = (state) => TONES[state] ?? "plain";

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, sentence(state));

/** @param {string | null} at */
export const time = (at) => at && h("time", { datetime: at, title: at }, moment(at));

/**
 * The address of a page, or of one record on it.
 * @param {string} page
 * @param {Params} [params]
 * @param {string | number} [id]
 */
export function href(page, params = {}, id) {
  return `#/${page}${id === undefined ? "" : `/${encodeURIComponent(id)}`}${query(params)}`;
}

/** @param {string} key */
export const effectLink = (key) => h("a", { class: "mono", href: href("effects", {}, key) }, key);

/** @param {KeyedRequest} request */
export function requestLink({ key, scope, caller }) {
  // The default scope is the empty one, so it cannot be left out.
  return h("a", { class: "mono", href: `${href("requests", {}, key)}?${new URLSearchParams({ scope, caller })}` }, key);
}

/**
 * A message from the server, with its times in the reader's zone.
 * @param {string} text
 */
export const withTimes = (text) => text.split(/(\d{4}-\d\d-\d\dT[\d:.]+Z)/).map((part, index) => (index % 2 ? time(part) : part));

/** @param {string | null} text */
export const searchLink = (text) => text && h("a", { class: "mono", href: href("search", { q: text }) }, text);

/**
 * @param {Child | Child[]} title
 * @param {Child} summary
 * @param {...Child} actions
 */
export function heading(title, summary, ...actions) {
  const text = h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, summary));
  return h("header", { class: "heading" }, text, buttons(...actions));
}

/**
 * @param {string} title
 * @param {Child | Child[]} body
 * @param {Child} [aside]
 */
export function card(title, body, aside) {
  return h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), aside), body);
}

/** @param {...Child} children */
export const buttons = (...children) => h("div", { class: "buttons" }, children);

/**
 * A button that only operators may press.
 * @param {string} label
 * @param {() => unknown} click
 * @param {"" | "primary" | "danger"} [style]
 */
export function actionButton(label, click, style = "") {
  const disabled = session.role !== "operator";
  const title = disabled && "Only an operator's token can do this";
  return h("button", { type: "button", class: `button ${style}`, disabled, title, click }, label);
}

/**
 * @param {Tone} tone
 * @param {...Child} text
 */
export function notice(tone, ...text) {
  return h("div", { class: `notice ${tone}` }, icon(tone === "good" ? "check" : "alert"), h("div", {}, text));
}

/** @param {unknown} error */
export const failure = (error) => h("div", { role: "alert" }, notice("bad", messageOf(error)));

/** @param {string} text */
export const empty = (text) => h("p", { class: "empty" }, text);

/**
 * Text as it is, and anything else as JSON.
 * @param {unknown} value
 */
export const code = (value) => h("pre", { tabindex: 0 }, typeof value === "string" ? value : stringify(value, 2));

/**
 * Names and values, without those that have no value.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return h("dl", { class: "facts" }, known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/**
 * A row of links, with one marked as current.
 * @param {string} label
 * @param {string[]} choices
 * @param {string} current
 * @param {(choice: string) => string} address
 * @param {(choice: string) => string} [name]
 */
export function tabs(label, choices, current, address, name = (choice) => sentence(choice || "all")) {
  const links = choices.map((choice) => h("a", { href: address(choice), "aria-current": choice === current && "true" }, name(choice)));
  return h("nav", { class: "tabs", "aria-label": label }, links);
}

// Everything known under one key, event id or account. For an event, its history too.
import { get } from "./api.js";
import { BALANCES, EFFECTS, ENTRIES, EVENTS, REQUESTS } from "./columns.js";
import { h } from "./dom.js";
import { arrivalStep, effectSteps, entryStep, timeline } from "./story.js";
import { table } from "./table.js";
import { card, empty, heading } from "./widgets.js";

/** How many effects have their attempts shown in the history. Each one costs an API call. */
const MAX_DETAILED = 20;

/** @param {Visit} visit */
export async function searchPage({ params }) {
  const q = params.get("q") ?? "";
  /** @type {Findings} */
  const found = await get("search", { q });
  /** @type {EffectStory[]} */
  const stories = await Promise.all(found.effects.slice(0, MAX_DETAILED).map(({ key }) => get(`effects/${encodeURIComponent(key)}`)));
  const steps = [...found.arrivals.map(arrivalStep), ...found.entries.map(entryStep), ...stories.flatMap((effect) => effectSteps(effect, true))];
  const partial = found.effects.length > MAX_DETAILED && h("span", { class: "muted" }, `With the first ${MAX_DETAILED} effects`);
  const sections = [
    found.balances.length > 0 && card("Balances", table(BALANCES, found.balances)),
    found.requests.length > 0 && card("Requests", table(REQUESTS, found.requests)),
    found.events.length > 0 && card("Set-aside events", table(EVENTS, found.events)),
    found.effects.length > 0 && card("Effects", table(EFFECTS, found.effects)),
    stories.length + found.arrivals.length > 0
      ? card("History", timeline(steps), partial)
      : found.entries.length > 0 && card("Ledger entries", table(ENTRIES, found.entries)),
  ].filter(Boolean);
  const nothing = h("div", { class: "card" }, empty("Nothing was found. Search takes a whole effect key, event id, account or request key, and case matters."));
  return [heading(h("span", { class: "mono" }, q), "Everything that Onceward knows under this name."), ...(sections.length ? sections : [nothing])];
}

// Everything known under one name. Each event that has the name gets a history of its own.
import { get } from "./api.js";
import { AUDIT, EFFECTS, EVENTS, REQUESTS } from "./columns.js";
import { h } from "./dom.js";
import { BALANCES } from "./ledger-columns.js";
import { arrivalStep, effectSteps, entryStep, setAsideStep, timeline } from "./story.js";
import { table } from "./table.js";
import { card, empty, heading, href, notice } from "./widgets.js";

/** How many effects of an event have their attempts shown in its history. Each one costs an API call. */
const MAX_DETAILED = 20;
const MAX_ACTIONS = 20;
const URGENCY = ["unknown", "failed", "partial", "sending", "pending", "cancelled", "succeeded"];

/** @param {Visit} visit */
export async function searchPage({ params }) {
  const q = params.get("q") ?? "";
  /** @type {[Findings, Listing<AuditEntry>]} */
  const [found, audit] = await Promise.all([get("search", { q }), get("audit", { target: q, action: "requests", order: "newest", limit: MAX_ACTIONS })]);
  const effects = [...found.effects].sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
  const stories = await Promise.all(found.stories.map((story) => storySection(story, { ...found, effects })));
  const others = effects.filter((effect) => !found.stories.some((story) => story.event_ids.includes(effect.event_id)));
  const sections = [
    found.cut_short.length > 0 && cutShort(q, found),
    found.balances.length > 0 && card("Balances", table(BALANCES, found.balances)),
    found.requests.length > 0 && card("Requests", table(REQUESTS, found.requests)),
    audit.items.length > 0 && card("Operator actions", table(AUDIT, audit.items), audit.next !== null && h("a", { href: href("audit", { target: q }) }, "See all")),
    others.length > 0 && card("Effects", table(EFFECTS, others)),
    ...stories,
  ].filter(Boolean);
  const nothing = h("div", { class: "card" }, empty("Nothing was found. Search takes a whole key, event id, recipient, account or trace id, and case matters."));
  return [heading(h("span", { class: "mono" }, q), "Everything that Onceward knows under this name."), ...(sections.length ? sections : [nothing])];
}

/**
 * @param {string} q
 * @param {Findings} found
 */
function cutShort(q, { cut_short: lists, stories, effects }) {
  /** @type {(label: string, filter: Params) => HTMLElement} */
  const link = (label, filter) => h("div", {}, h("a", { href: href("effects", filter) }, `All effects of the ${label}`));
  const links = lists.includes("effects") ? [
    ...stories.flatMap((story) => story.event_ids).slice(0, 5).map((id) => link(`event ${id}`, { event_id: id })),
    effects.some((effect) => effect.recipient === q) && link("recipient", { recipient: q }),
    effects.some((effect) => effect.trace_id === q) && link("trace", { trace_id: q }),
  ] : [];
  return notice("warn", `There are more ${lists.join(" and ")} than are shown. Unfinished effects come first.`, ...links);
}

/**
 * @param {Story} story
 * @param {Findings} found
 */
async function storySection({ id, event_ids: ids, deliveries }, found) {
  /** @param {Arrival | SetAsideEvent} record */
  const isDelivery = (record) => deliveries.some(([consumer, eventId]) => consumer === record.consumer && eventId === record.event_id);
  /** @param {Effect | Entry} record */
  const isCaused = (record) => ids.includes(record.event_id ?? "");
  const [effects, events] = [found.effects.filter(isCaused), found.events.filter(isDelivery)];
  /** @type {EffectStory[]} */
  const detailed = await Promise.all(effects.slice(0, MAX_DETAILED).map(({ key }) => get(`effects/${encodeURIComponent(key)}`)));
  const steps = [
    ...events.map(setAsideStep),
    ...found.arrivals.filter(isDelivery).map(arrivalStep),
    ...found.entries.filter(isCaused).map(entryStep),
    ...detailed.flatMap((effect) => effectSteps(effect, true)),
  ];
  const consumers = [...new Set(deliveries.map(([consumer]) => consumer))].join(" and ");
  const title = `Event ${id}${consumers && `, at ${consumers}`}`;
  return h("section", { class: "stack", "aria-label": title },
    found.stories.length > 1 && h("h2", { class: "story" }, title),
    events.length > 0 && card("Set-aside events", table(EVENTS, events)),
    effects.length > 0 && card("Effects", table(EFFECTS, effects)),
    card("History", timeline(steps), effects.length > MAX_DETAILED && h("span", { class: "muted" }, `With the first ${MAX_DETAILED} effects`)),
  );
}

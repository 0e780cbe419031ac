// One effect: its state, the actions that it allows, and its history.
import { get } from "./api.js";
import { h } from "./dom.js";
import { effectButtons } from "./effect-actions.js";
import { number } from "./format.js";
import { live } from "./live.js";
import { effectSteps, timeline } from "./story.js";
import { badge, card, code, empty, facts, heading, href, searchLink, time } from "./widgets.js";

/** @type {Record<string, string>} */
const MEANINGS = {
  pending: "Waiting for its next attempt. A worker will send it.",
  sending: "A worker is calling the provider now.",
  unknown: "The provider may or may not have applied it. Look it up, or check the provider's records.",
  partial: "The provider applied part of it, and declined the rest. Deal with the declined part, then choose Mark dealt with.",
  failed: "It was not applied, and is not tried again unless you retry it.",
  succeeded: "The provider applied it.",
  cancelled: "An operator stopped it. It was not applied.",
};

/** @param {Visit} visit */
export function effectPage({ id, signal }) {
  return live(signal, async () => {
    /** @type {EffectStory} */
    const effect = await get(`effects/${encodeURIComponent(id)}`);
    return [
      heading([h("span", { class: "mono" }, effect.key), " ", badge(effect.state)], MEANINGS[effect.state], ...effectButtons(effect)),
      h("div", { class: "card" }, facts({
        Type: h("a", { class: "mono", href: href("effects", { type: effect.type }) }, effect.type),
        Event: searchLink(effect.event_id),
        Recipient: effect.recipient,
        "Ordering key": effect.ordering_key,
        Generation: number(effect.generation),
        Attempts: number(effect.attempts),
        "Next due": time(effect.due_at),
        Finished: time(effect.finished_at),
        "Last error": effect.last_error,
      })),
      h("div", { class: "split" },
        card("History", timeline(effectSteps(effect))),
        h("div", { class: "stack" },
          card("Payload", effect.payload === null ? empty("None is stored.") : code(effect.payload)),
          effect.response !== null && card("Last response", code(effect.response)),
        ),
      ),
    ];
  });
}

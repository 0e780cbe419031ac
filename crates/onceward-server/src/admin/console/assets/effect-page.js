// One effect: its state, the actions that it allows, and its history.
import { get } from "./api.js";
import { h } from "./dom.js";
import { effectButtons } from "./effect-actions.js";
import { number } from "./format.js";
import { live } from "./live.js";
import { effectSteps, timeline } from "./story.js";
import { badge, card, code, effectLink, empty, facts, heading, href, notice, searchLink, time } from "./widgets.js";

/** @type {Record<string, string>} */
const MEANINGS = {
  pending: "Waiting for its next attempt. A worker will send it.",
  sending: "A worker is calling the provider now.",
  unknown: "The provider may or may not have applied it. Find out from the provider.",
  partial: "The provider applied part of it, and declined the rest. Deal with the declined part, then choose Mark dealt with.",
  failed: "It was not applied, and is not tried again unless you retry it.",
  succeeded: "The provider applied it.",
  cancelled: "An operator stopped it. It was not applied.",
};

/** @type {Record<string, string>} */
const RESEND_MEANINGS = {
  pending: "A forced resend is waiting for its next attempt.",
  unknown: "The provider may or may not have applied the forced resend.",
  failed: "The forced resend was not applied.",
  cancelled: "An operator stopped the forced resend.",
};

/** @param {EffectStory} effect */
function meaning({ state, applied_generation: applied, blocked_by: blocker }) {
  const now = blocker ? "It is not sent until an earlier effect is settled." : (applied && RESEND_MEANINGS[state]) || MEANINGS[state];
  return applied ? `Generation ${applied} arrived. ${now}` : now;
}

/** @param {EffectStory} effect */
function notices({ blocked_by: blocker, call_ends_at: callEnds }) {
  return [
    blocker && notice("warn", "It waits for ", effectLink(blocker), ", which came first under the same ordering key."),
    callEnds && notice("warn", "The provider may be at work on the last call until ", time(callEnds), ". After that, it can be marked not applied."),
  ];
}

/** @param {Visit} visit */
export function effectPage({ id, signal }) {
  return live(signal, async () => {
    /** @type {EffectStory} */
    const effect = await get(`effects/${encodeURIComponent(id)}`);
    return [
      heading([h("span", { class: "mono" }, effect.key), " ", badge(effect.state)], meaning(effect), ...effectButtons(effect)),
      h("div", { class: "stack" }, notices(effect)),
      h("div", { class: "card" }, facts({
        Type: h("a", { class: "mono", href: href("effects", { type: effect.type }) }, effect.type),
        Event: searchLink(effect.event_id),
        Recipient: searchLink(effect.recipient),
        Trace: searchLink(effect.trace_id),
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
          card("Payload", effect.payload === null ? empty("Retention or an erasure has cleared it.") : code(effect.payload)),
          effect.response !== null && card("Last response", code(effect.response)),
        ),
      ),
    ];
  });
}

// Resolves the unknown effects of one type from a list that the operator pastes.
import { get } from "./api.js";
import { actOnKeys, keyList } from "./bulk.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { ACTIONS } from "./effect-actions.js";
import { evidenceFor } from "./evidence.js";
import { count, number } from "./format.js";
import { match } from "./match.js";
import { failure, field, notice } from "./widgets.js";

/**
 * @param {import("./effect-actions.js").Action} action
 * @param {string} type
 * @param {string} label What the list contains.
 */
export function actOnPasted(action, type, label) {
  const list = h("textarea", { rows: 6, spellcheck: "false", placeholder: `${type}:evt-1001\nevt-1002` });
  const preview = h("div", { class: "preview", role: "status" }, "Loading the effects in doubt…");
  const evidence = evidenceFor(action);
  /** @type {string[]} */
  let keys = [];
  ask({
    ...action,
    title: `${action.verb}: a list of ${type} effects`,
    body: [field(`${label}: one key or event id per line`, list), evidence.field, preview],
    async opened({ offer, signal }) {
      offer(null);
      try {
        const effects = await effectsInDoubt(type, signal);
        const compare = () => {
          const found = match(list.value, effects);
          keys = found.keys;
          fill(preview, keyList(`The list names ${number(keys.length)} of ${count(effects.length, "effect")} in doubt`, keys), leftOver(found.unmatched));
          offer(keys.length ? `${action.verb} (${number(keys.length)})` : null);
        };
        list.addEventListener("input", compare);
        compare();
      } catch (error) {
        fill(preview, failure(error));
      }
    },
    async act(by, _values, controls) {
      const dated = evidence.dated();
      if (!dated) throw new Error("Give the time of the records.");
      list.readOnly = true;
      // Match again: a listed effect whose call began after this dialog opened must not be left for "All the rest".
      if (action === ACTIONS.applied) ({ keys } = match(list.value, await effectsInDoubt(type, controls.signal)));
      return actOnKeys(dated, keys, by, preview, controls);
    },
  });
}

/** @param {string[]} lines */
function leftOver(lines) {
  const advice = "They may be settled already. If a line only spells its key differently, that effect stays unknown: do not mark it as not applied.";
  return lines.length > 0 && notice("warn", keyList(`${count(lines.length, "line")} matched no effect in doubt`, lines), h("small", {}, advice));
}

/**
 * The effects that are unknown, and those that may become unknown: a provider's records can show a call that still hangs.
 * @param {string} type
 * @param {AbortSignal} signal
 */
async function effectsInDoubt(type, signal) {
  const effects = [];
  let after = null;
  do {
    /** @type {Listing<Effect>} */
    const page = await get("effects", { in_doubt: "true", type, limit: 500, after });
    effects.push(...page.items);
    after = page.next;
  } while (after !== null && !signal.aborted);
  return effects;
}

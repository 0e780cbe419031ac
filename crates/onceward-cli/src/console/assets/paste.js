// Resolves the unknown effects of one type from a list that the operator pastes.
import { get } from "./api.js";
import { actOnKeys, keyList } from "./bulk.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { count, number } from "./format.js";
import { match } from "./match.js";
import { failure, field, notice } from "./widgets.js";

/**
 * @param {import("./effect-actions.js").Action} action
 * @param {string} type
 * @param {string} label What the list is of.
 */
export function actOnPasted(action, type, label) {
  const list = h("textarea", { rows: 6, spellcheck: "false", placeholder: `${type}:evt-1001\nevt-1002` });
  const preview = h("div", { class: "preview", role: "status" }, "Loading the unknown effects…");
  /** @type {string[]} */
  let keys = [];
  ask({
    ...action,
    title: `${action.verb}: a list of ${type} effects`,
    body: [field(`${label}: one key or event id a line`, list), preview],
    async opened({ offer, signal }) {
      offer(null);
      try {
        const effects = await unknownEffects(type, signal);
        const compare = () => {
          const found = match(list.value, effects);
          keys = found.keys;
          fill(preview, keyList(`The list names ${number(keys.length)} of ${count(effects.length, "unknown effect")}`, keys), leftOver(found.unmatched));
          offer(keys.length ? `${action.verb} (${number(keys.length)})` : null);
        };
        list.addEventListener("input", compare);
        compare();
      } catch (error) {
        fill(preview, failure(error));
      }
    },
    act(by, _values, controls) {
      list.readOnly = true;
      return actOnKeys(action, keys, by, preview, controls);
    },
  });
}

/** @param {string[]} lines */
function leftOver(lines) {
  const advice = "They may be settled already. If one is only written differently, its effect stays unknown: do not mark that one not applied.";
  return lines.length > 0 && notice("warn", keyList(`${count(lines.length, "line")} matched no unknown effect`, lines), h("small", {}, advice));
}

/**
 * @param {string} type
 * @param {AbortSignal} signal
 */
async function unknownEffects(type, signal) {
  const effects = [];
  let after = null;
  do {
    /** @type {Listing<Effect>} */
    const page = await get("effects", { state: "unknown", type, limit: 500, after });
    effects.push(...page.items);
    after = page.next;
  } while (after !== null && !signal.aborted);
  return effects;
}

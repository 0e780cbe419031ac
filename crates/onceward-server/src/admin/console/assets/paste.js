// Resolves the unknown effects of one type from a provider's records, pasted or in a file. The server does the matching.
import { examine } from "./api.js";
import { actOnKeys, keyList } from "./bulk.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { ACTIONS } from "./effect-actions.js";
import { evidenceFor } from "./evidence.js";
import { count, number } from "./format.js";
import { failure, field, notice } from "./widgets.js";

/** How long typing must pause before the list is matched. */
const PAUSE_MS = 250;

/**
 * @param {import("./effect-actions.js").Action} action
 * @param {string} type
 * @param {string} label What the list contains.
 */
export function actOnPasted(action, type, label) {
  const list = h("textarea", { rows: 5, spellcheck: "false", placeholder: `${type}:evt-1001\nevt-1002` });
  const file = h("input", { type: "file" });
  const column = h("input", { placeholder: "Found automatically", autocapitalize: "off" });
  const preview = h("div", { class: "preview", role: "status" });
  const evidence = evidenceFor(action);
  /** The statuses that the operator has ticked. An export lists failures too, so none is ticked for them. */
  const ticked = new Set();
  /** @type {string[]} */
  let keys = [];
  let latest = 0;

  /** @returns {Promise<Matches>} */
  const match = () => examine("matches", { type, column: column.value.trim() }, file.files?.[0] ?? new Blob([list.value]));

  /** @param {Matches} found */
  const needsChoice = (found) => !("" in found.keys_by_status || (found.all_succeeded && action === ACTIONS.applied));

  /** @param {Matches} found */
  function keysOf(found) {
    const groups = Object.entries(found.keys_by_status);
    return [...new Set(groups.filter(([status]) => !needsChoice(found) || ticked.has(status)).flatMap(([, named]) => named))];
  }

  /**
   * @param {Matches} found
   * @param {import("./dialog.js").Controls["offer"]} offer
   */
  function show(found, offer) {
    const offerKeys = () => {
      keys = keysOf(found);
      offer(keys.length ? `${action.verb} (${number(keys.length)})` : null);
    };
    const named = [...new Set(Object.values(found.keys_by_status).flat())];
    const source = found.column ? `The column ${found.column}` : "The list";
    fill(preview,
      keyList(`${source} names ${number(named.length)} of ${count(found.candidates, "effect")} in doubt`, named),
      named.length > 0 && needsChoice(found) && statusChoice(found, ticked, offerKeys),
      leftOver(found.unmatched),
    );
    offerKeys();
  }

  ask({
    ...action,
    title: `${action.verb}: a list of ${type} effects`,
    body: [
      field(`${label}: keys, event ids or Message-IDs, or a whole export`, list),
      h("div", { class: "filters" }, field("Or a file", file), field("Column", column)),
      evidence.field,
      preview,
    ],
    opened({ offer }) {
      async function compare() {
        const turn = ++latest;
        offer(null);
        await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
        if (turn !== latest) return;
        await match().then((found) => turn === latest && show(found, offer), (error) => turn === latest && fill(preview, failure(error)));
      }
      list.addEventListener("input", () => (file.value = ""));
      file.addEventListener("input", () => (list.value = ""));
      for (const input of [list, file, column]) input.addEventListener("input", compare);
      compare();
    },
    async act(by, _values, controls) {
      const dated = evidence.dated();
      if (!dated) throw new Error("Give the time of the records.");
      for (const input of [list, file, column]) input.disabled = true;
      // Match again: a listed effect whose call began after the preview must not be left for "All the rest".
      if (action === ACTIONS.applied) keys = [...new Set([...keys, ...keysOf(await match())])];
      return actOnKeys(dated, keys, by, preview, controls);
    },
  });
}

/**
 * @param {Matches} found
 * @param {Set<string>} ticked
 * @param {() => void} changed
 */
function statusChoice({ keys_by_status: groups }, ticked, changed) {
  const statuses = Object.keys(groups);
  /** @param {string} status */
  const box = (status) => h("label", { class: "pledge" },
    h("input", { type: "checkbox", checked: ticked.has(status), change: () => (ticked.delete(status) || ticked.add(status), changed()) }),
    `${status} (${number(groups[status].length)})`,
  );
  return h("fieldset", {}, h("legend", {}, "Tick the statuses of the rows to act on."), statuses.map(box));
}

/** @param {string[]} lines */
function leftOver(lines) {
  const advice = "Each is settled already, or is no name that Onceward knows. If one means an effect that is still unknown, do not mark that effect as not applied.";
  return lines.length > 0 && notice("warn", keyList(`${count(lines.length, "line")} matched no effect in doubt`, lines), h("small", {}, advice));
}

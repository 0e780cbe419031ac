// The queue of unknown effects, one type at a time, with the ways to settle them from safest to riskiest.
import { get } from "./api.js";
import { actOnMatching } from "./bulk.js";
import { EFFECTS } from "./columns.js";
import { h } from "./dom.js";
import { ACTIONS } from "./effect-actions.js";
import { count, number } from "./format.js";
import { actOnPasted } from "./paste.js";
import { pauseButton } from "./provider-actions.js";
import { pagedTable } from "./table.js";
import { actionButton, buttons, heading, href, notice, tabs } from "./widgets.js";

/** @param {Visit} visit */
export async function unknownPage({ params, signal }) {
  /** @type {Status} */
  const status = await get("status");
  const counts = new Map(status.types.filter((row) => row.unknown).map((row) => [row.type, row.unknown]));
  const [first] = counts.keys();
  const type = params.get("type") ?? first;
  const head = heading("Unknown outcomes", "The call went out and no clear answer came back. The provider may have acted, so sending again could do it twice.");
  // The address holds the type, so that the buttons never switch to another type once this one is settled.
  if (type && !signal.aborted) history.replaceState(history.state, "", href("unknown", { type }));
  if (!counts.has(type)) {
    const onward = h("a", { href: first ? href("unknown", { type: first }) : href("") }, first ? `Go on to ${first}.` : "Back to the overview.");
    return [head, notice("good", h("strong", {}, first ? `No ${type} effect is unknown. ` : "No effect is unknown. "), onward)];
  }
  const { sending = 0, has_lookup: hasLookup = false } = status.types.find((row) => row.type === type) ?? {};
  return [
    head,
    tabs("Type", [...counts.keys()], type, (name) => href("unknown", { type: name }), (name) => `${name} · ${number(counts.get(name) ?? 0)}`),
    sending > 0 && notice("warn", `${count(sending, "call")} of this type may still be under way. Records that you read now may not show those calls.`),
    steps(type, hasLookup, status.providers.find((provider) => provider.types.includes(type))),
    await pagedTable("effects", { state: "unknown", type }, EFFECTS, "These have just been settled."),
  ];
}

/**
 * @param {string} type
 * @param {boolean} hasLookup
 * @param {ProviderStatus} [provider]
 */
function steps(type, hasLookup, provider) {
  const filter = { state: "unknown", type };
  /** @type {(title: string, text: string, ...controls: Child[]) => HTMLElement} */
  const step = (title, text, ...controls) => h("li", { class: "card" }, h("h2", {}, title), h("p", { class: "muted" }, text), buttons(...controls));
  return h("ol", { class: "steps" },
    hasLookup
      ? step("Ask the provider", "The provider's own answer settles each effect. This is the safest way.",
        actionButton("Look up all", () => actOnMatching(ACTIONS.lookup, filter), "primary"),
      )
      : step("Pause the provider", "This type has no lookup. Pause its provider and let its calls end, so that its records stay complete.",
        provider && pauseButton(provider.name, provider.paused),
      ),
    step("Mark the applied effects", "Paste the provider's export or a list from its dashboard, or choose the file. Those effects become succeeded, and nothing is sent.",
      actionButton("Paste applied list", () => actOnPasted(ACTIONS.applied, type, "Effects that the provider applied")),
    ),
    step("Send the others again", "Do this only once step 2 is complete. Marking an effect not applied sends it again: if it did happen, that is a duplicate. An effect whose call could still have been running after you read the records is left out.",
      actionButton("Paste not-applied list", () => actOnPasted(ACTIONS.notApplied, type, "Effects that the provider did not apply"), "danger"),
      actionButton("All the rest", () => actOnMatching(ACTIONS.notApplied, filter), "danger"),
    ),
  );
}

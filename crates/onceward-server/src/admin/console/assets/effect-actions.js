// The actions that an operator can take on effects. The same texts serve for one effect and for many.
import { post } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { parse } from "./json.js";
import { actionButton, field, notice } from "./widgets.js";

/**
 * @typedef {object} Action
 * @property {string} route
 * @property {string} verb
 * @property {string} done
 * @property {(effect: EffectStory) => boolean} isOffered The server says which actions an effect allows.
 * @property {string} explanation
 * @property {object} [fields]
 * @property {string} [danger]
 * @property {string} [pledge]
 * @property {string} [reason]
 */

/** @type {(name: string) => (effect: EffectStory) => boolean} */
const allows = (name) => (effect) => effect.actions.includes(name);

/** @satisfies {Record<string, Action>} */
export const ACTIONS = {
  lookup: {
    route: "lookup",
    verb: "Look up",
    done: "Looked up",
    isOffered: allows("lookup"),
    explanation: "Asks the provider what happened. An effect that the provider has becomes succeeded, one that it never got is sent again, and any other stays unknown.",
    reason: "Ask the provider what happened",
  },
  applied: {
    route: "resolve",
    fields: { as: "applied" },
    verb: "Mark applied",
    done: "Marked applied",
    isOffered: (effect) => effect.state === "unknown",
    explanation: "Records that the provider applied the effect. Nothing is sent, so if this is wrong, the effect will never happen.",
    pledge: "The provider's records show that this happened.",
  },
  dealtWith: {
    route: "resolve",
    fields: { as: "applied" },
    verb: "Mark dealt with",
    done: "Marked dealt with",
    isOffered: (effect) => effect.state === "partial",
    explanation: "Records that the part which the provider declined needs no more action. The effect becomes succeeded, and nothing is sent.",
    pledge: "The declined part has been sent another way, or is not needed.",
  },
  notApplied: {
    route: "resolve",
    fields: { as: "not-applied" },
    verb: "Mark not applied",
    done: "Marked not applied",
    isOffered: allows("resolve_not_applied"),
    explanation: "Records that the provider did not apply the effect. It is sent again, unless it was cancelled or has no attempts left.",
    danger: "If the provider did apply it, this makes a duplicate. A timeout or a 500 is no proof. Try a lookup first.",
    pledge: "I checked the provider's records after the last attempt's timeout, and this did not happen.",
  },
  retry: {
    route: "retry",
    verb: "Retry",
    done: "Retried",
    isOffered: allows("retry"),
    explanation: "A failed send is known not to have been applied. It is rendered again and sent under a new key. Only a failed forced resend repeats anything.",
  },
  resend: {
    route: "resend",
    verb: "Force resend",
    done: "Resend ordered",
    isOffered: allows("resend"),
    explanation: "Sends the effect once more under a new key. Ordering the same resend twice still sends once.",
    danger: "The provider will take this as a new call. If it applied the earlier one, this makes a duplicate.",
    pledge: "I want this sent again, even if it has already happened.",
  },
  cancel: {
    route: "cancel",
    verb: "Cancel sending",
    done: "Cancelled",
    isOffered: allows("cancel"),
    explanation: "Permanently stops the effect from being sent. If it may have been applied already, it is unknown until that is settled.",
    pledge: "This should never be sent.",
  },
};

/**
 * A button for each action that the effect allows.
 * @param {EffectStory} effect
 */
export function effectButtons(effect) {
  /** @type {Action[]} */
  const allowed = Object.values(ACTIONS).filter((action) => action.isOffered(effect));
  return allowed.map((action) => {
    const style = action.danger ? "danger" : action === ACTIONS.lookup || action === ACTIONS.retry ? "primary" : "";
    return actionButton(action.verb, () => actOn(effect, action), style);
  });
}

/**
 * @param {EffectStory} effect
 * @param {Action} action
 */
function actOn(effect, action) {
  ask({
    ...action,
    title: action.verb,
    body: [h("p", { class: "subject mono" }, effect.key), action === ACTIONS.applied && responseField("The provider's response")],
    async act(by, values) {
      // The generation on screen when the dialog opened, so that submitting twice resends only once.
      const generation = action === ACTIONS.resend ? effect.generation : undefined;
      // Likewise the last attempt on screen: the operator has checked no later one.
      const attempt = action.route === "resolve" ? effect.attempts : undefined;
      const body = { ...by, ...action.fields, generation, attempt, response: parseResponse(values.response) };
      /** @type {Effect} */
      const after = await post(`effects/${encodeURIComponent(effect.key)}/${action.route}`, body);
      const news = `${action.done}: ${effect.key}. Its state is ${after.state}.`;
      return ["unknown", "failed"].includes(after.state) ? notice("warn", news, h("small", {}, after.last_error)) : news;
    },
  });
}

/** @param {string} label */
export function responseField(label) {
  return field(`${label} (JSON, optional)`, h("textarea", { name: "response", rows: 2, spellcheck: "false" }));
}

/** @param {string | undefined} text */
export function parseResponse(text) {
  try {
    return text ? parse(text) : undefined;
  } catch {
    throw new Error("The response is not valid JSON. Nothing was changed.");
  }
}

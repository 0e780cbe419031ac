// The actions that an operator can take on effects. The same texts serve for one effect and for many.
import { post } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { parse } from "./json.js";
import { actionButton, field } from "./widgets.js";

/**
 * @typedef {object} Action
 * @property {string} route
 * @property {string} verb
 * @property {string} done
 * @property {string[]} states The effect states in which the action is offered.
 * @property {string} explanation
 * @property {object} [fields]
 * @property {string} [danger]
 * @property {string} [pledge]
 * @property {string} [reason]
 */

/** @satisfies {Record<string, Action>} */
export const ACTIONS = {
  lookup: {
    route: "lookup",
    verb: "Look up",
    done: "Looked up",
    states: ["unknown"],
    explanation: "Asks the provider what happened. An effect that the provider has becomes succeeded, one that it never got is sent again, and any other stays unknown.",
    reason: "Ask the provider what happened",
  },
  applied: {
    route: "resolve",
    fields: { as: "applied" },
    verb: "Mark applied",
    done: "Marked applied",
    states: ["unknown"],
    explanation: "Records that the provider applied the effect. Nothing is sent, so if this is wrong, the effect will never happen.",
    pledge: "The provider's records show that this happened.",
  },
  dealtWith: {
    route: "resolve",
    fields: { as: "applied" },
    verb: "Mark dealt with",
    done: "Marked dealt with",
    states: ["partial"],
    explanation: "Records that the part which the provider declined needs no more action. The effect becomes succeeded, and nothing is sent.",
    pledge: "The declined part has been sent another way, or is not needed.",
  },
  notApplied: {
    route: "resolve",
    fields: { as: "not-applied" },
    verb: "Mark not applied",
    done: "Marked not applied",
    states: ["unknown"],
    explanation: "Records that the provider did not apply the effect. It is sent again, unless it was cancelled or has no attempts left.",
    danger: "If the provider did apply it, this makes a duplicate. A timeout or a 500 is no proof. Try a lookup first.",
    pledge: "I checked the provider's records after the last attempt's timeout, and this did not happen.",
  },
  retry: {
    route: "retry",
    verb: "Retry",
    done: "Retried",
    states: ["failed"],
    explanation: "A failed effect is known not to have been applied, so a retry makes no duplicate. It is rendered again and sent under a new key.",
  },
  resend: {
    route: "resend",
    verb: "Force resend",
    done: "Resend ordered",
    states: ["succeeded", "partial", "unknown"],
    explanation: "Sends the effect once more under a new key. Ordering the same resend twice still sends once.",
    danger: "The provider will take this as a new call. If it applied the earlier one, this makes a duplicate.",
    pledge: "I want this sent again, even if it has already happened.",
  },
  cancel: {
    route: "cancel",
    verb: "Cancel sending",
    done: "Cancelled",
    states: ["pending", "sending", "failed", "unknown"],
    explanation: "Permanently stops the effect from being sent. If it may have been applied already, it is unknown until that is settled.",
    pledge: "This should never be sent.",
  },
};

/**
 * A button for each action that the effect's state allows.
 * @param {EffectStory} effect
 */
export function effectButtons(effect) {
  /** @type {Action[]} */
  const allowed = Object.values(ACTIONS).filter((action) => action.states.includes(effect.state));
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
      return `${action.done}: ${effect.key}. Its state is ${after.state}.`;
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

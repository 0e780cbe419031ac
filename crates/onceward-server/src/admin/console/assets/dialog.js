// The dialog that every operator action goes through: what it does, its danger, and the reason.
import { session } from "./api.js";
import { fill, form, h } from "./dom.js";
import { refresh } from "./navigation.js";
import { buttons, failure, field, notice } from "./widgets.js";

const OPERATOR = "onceward.operator";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} explanation
 * @property {string} verb The label of the button that acts.
 * @property {string} [danger] How this can make a duplicate.
 * @property {string} [pledge] The statement that the operator must tick to go on.
 * @property {string} [reason] The reason field's initial text.
 * @property {Child[]} [body]
 * @property {(controls: Controls) => void} [opened]
 * @property {(by: Signature, values: Record<string, string>, controls: Controls) => Promise<string | HTMLElement>} act Takes the action, and says what came of it. Plain text is good news.
 */

/** @typedef {{ reason: string, operator?: string }} Signature */

/**
 * @typedef {object} Controls
 * @property {AbortSignal} signal Aborted when the dialog closes.
 * @property {(verb: string | null) => void} offer Labels the button that acts; null disables it.
 */

/** @param {Question} question */
export function ask(question) {
  if (document.querySelector("dialog")) return;
  const closed = new AbortController();
  const submit = h("button", { class: `button ${question.danger ? "danger solid" : "primary"}` }, question.verb);
  const pledge = h("input", { type: "checkbox", required: true });
  const problem = h("div");
  let acting = false;

  /** @type {Controls} */
  const controls = {
    signal: closed.signal,
    offer(verb) {
      submit.disabled = verb === null;
      submit.textContent = verb ?? question.verb;
      // The action has changed, so the operator must confirm it again.
      pledge.checked = false;
    },
  };

  /** @param {Record<string, string>} values */
  async function act(values) {
    if (acting || submit.disabled) return;
    acting = true;
    submit.setAttribute("aria-disabled", "true");
    fill(problem);
    if (values.operator) sessionStorage.setItem(OPERATOR, values.operator);
    try {
      announce(await question.act({ reason: values.reason, operator: values.operator }, values, controls));
      dialog.close();
      refresh();
    } catch (error) {
      if (dialog.open) fill(problem, failure(error)).scrollIntoView({ block: "nearest" });
      else announce(failure(error));
      dialog.addEventListener("close", refresh);
      acting = false;
      submit.removeAttribute("aria-disabled");
    }
  }

  /** @type {(name: string, value?: string | null) => HTMLElement} */
  const text = (name, value) => h("input", { name, value, required: true, pattern: ".*\\S.*", autocomplete: "off" });
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-labelledby": "question" }, form({ class: "stack" }, act,
    h("div", {}, h("h2", { id: "question" }, question.title), h("p", { class: "muted" }, question.explanation)),
    question.danger && notice("bad", question.danger),
    question.body,
    session.name === null && field("Your name", text("operator", sessionStorage.getItem(OPERATOR))),
    field("Reason, for the audit log", text("reason", question.reason)),
    question.pledge && h("label", { class: "pledge" }, pledge, question.pledge),
    problem,
    buttons(h("button", { type: "button", class: "button", click: () => dialog.close() }, "Close"), submit),
  ));
  dialog.addEventListener("close", () => {
    closed.abort();
    dialog.remove();
  });
  addEventListener("hashchange", () => dialog.close(), { signal: closed.signal });
  document.body.append(dialog);
  dialog.showModal();
  question.opened?.(controls);
}

/** The region in which the result of an action is shown and read aloud. */
export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string | HTMLElement} result */
function announce(result) {
  const toast = typeof result === "string" ? notice("good", result) : result;
  fill(toasts, toast);
  setTimeout(() => toast.remove(), 8000);
}

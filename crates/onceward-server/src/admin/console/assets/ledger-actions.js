// Adjusting a balance, withdrawing an early reversal, and exporting entries.
import { download, get, post } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { messageOf, number } from "./format.js";
import { parse } from "./json.js";
import { actionButton, field } from "./widgets.js";

/** @param {string} account */
export function adjustButton(account) {
  return actionButton("Adjust", async () => {
    /** @type {Listing<Balance>} */
    const { items } = await get(`ledger/accounts/${encodeURIComponent(account)}/balances`);
    const units = items.length ? items.map(({ unit }) => unit) : ["points"];
    // One id for the dialog, so that submitting twice posts once.
    const id = [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");
    ask({
      title: `Adjust the balance of ${account}`,
      verb: "Post",
      explanation: "Adds an entry of the type adjustment. A negative amount cannot overdraw the account.",
      body: [
        field("Amount", h("input", { name: "amount", required: true, pattern: "-?(0|[1-9]\\d*)(\\.\\d+)?", placeholder: "50, or -50", autocomplete: "off" })),
        field("Unit", h("select", { name: "unit" }, units.map((unit) => h("option", { value: unit }, unit)))),
        field("Expires (optional)", h("input", { name: "expiry", type: "datetime-local" })),
        field("Memo, for the statement (optional)", h("input", { name: "memo" })),
      ],
      async act(by, { amount, unit, expiry, memo }) {
        const entry = { event_id: id, account, amount: parse(amount), unit, memo, expires_at: expiry ? new Date(expiry).toISOString() : undefined };
        const { balance } = await post("ledger/adjustments", { ...by, ...entry });
        return `The balance is now ${number(balance)} ${unit}.`;
      },
    });
  });
}

/** @param {EarlyReversal} reversal */
export function withdrawButton({ type, event_id }) {
  return actionButton("Withdraw", () => ask({
    title: `Withdraw the reversal of ${type}:${event_id}`,
    verb: "Withdraw",
    explanation: "If the post comes after this, it will count.",
    async act(by) {
      await post("ledger/withdraw", { ...by, type, event_id });
      return "Withdrew the reversal.";
    },
  }));
}

export function exportButton() {
  const label = "Export all entries";
  const button = h("button", { class: "button", click: save }, label);
  async function save() {
    fill(button, "Exporting…");
    await download("ledger/export", "ledger.csv").then(() => fill(button, label), (error) => fill(button, `${messageOf(error)} Try again`));
  }
  return button;
}

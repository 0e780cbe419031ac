// The frame around every page: navigation with its counts, the search box, and who is signed in.
import { get, session, signOut } from "./api.js";
import { sum } from "./chart.js";
import { toasts } from "./dialog.js";
import { fill, form, h } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";
import { poll } from "./live.js";
import { go } from "./navigation.js";
import { switchTheme } from "./theme.js";
import { href } from "./widgets.js";

/** @type {{ page: string, label: string, symbol: import("./icons.js").IconName, waiting?: (status: Status) => number }[]} */
const SECTIONS = [
  { page: "", label: "Overview", symbol: "overview" },
  { page: "unknown", label: "Unknown", symbol: "unknown", waiting: (status) => sum(status.types.map((row) => row.unknown)) },
  { page: "effects", label: "Effects", symbol: "effects" },
  { page: "events", label: "Events", symbol: "events", waiting: (status) => status.events_rejected + status.events_conflict },
  { page: "requests", label: "Requests", symbol: "requests", waiting: (status) => status.requests_unknown },
  { page: "jobs", label: "Jobs", symbol: "jobs", waiting: (status) => status.jobs_unknown + status.jobs_failed },
  { page: "ledger", label: "Ledger", symbol: "ledger" },
  { page: "audit", label: "Audit log", symbol: "audit" },
];

export const brand = () => h("div", { class: "brand" }, h("img", { src: "assets/icon.svg", alt: "", width: 26, height: 26 }), "Onceward");

/**
 * Fills the body. Returns a function that marks a page as the current one.
 * @param {HTMLElement} main
 */
export function drawShell(main) {
  const counts = SECTIONS.map(() => h("span", { class: "count" }));
  const links = SECTIONS.map(({ page, label, symbol }, index) => h("a", { href: href(page) }, icon(symbol), label, counts[index]));
  fill(document.body,
    h("button", { class: "button skip", click: () => main.focus() }, "Skip to content"),
    h("div", { class: "shell" }, brand(), h("nav", { class: "sections", "aria-label": "Sections" }, links), searchBox(), account(), main),
    toasts,
  );

  async function recount() {
    // The page itself reports an API that is down.
    const status = await get("status").catch(() => null);
    if (!status) return;
    SECTIONS.forEach(({ waiting }, index) => {
      const amount = waiting?.(status);
      counts[index].textContent = amount ? number(amount) : "";
    });
  }
  recount();
  poll(new AbortController().signal, recount);
  addEventListener("refresh", recount);

  return (/** @type {string} */ current) => SECTIONS.forEach(({ page }, index) => (links[index].ariaCurrent = page === current ? "page" : null));
}

function searchBox() {
  const input = h("input", {
    name: "q",
    type: "search",
    placeholder: "Key, event, recipient, account or trace",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
    if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
  return form({ class: "search", role: "search" }, ({ q }) => q && go(href("search", { q })), icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/"));
}

function account() {
  return h("div", { class: "account" },
    h("span", { class: "who muted" }, `${session.name ?? "onceward.token"} · ${session.role}`),
    h("button", { class: "button", "aria-label": "Switch between light and dark", click: switchTheme }, icon("theme")),
    h("button", { class: "button", click: signOut }, "Sign out"),
  );
}

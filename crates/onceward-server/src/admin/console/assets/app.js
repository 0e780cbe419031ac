// Starts the console, and shows the page that the address names: #/PAGE[/ID][?QUERY].
import { auditEntryPage, auditPage } from "./audit-page.js";
import { fill, h } from "./dom.js";
import { effectPage } from "./effect-page.js";
import { effectsPage } from "./effects-page.js";
import { eventPage, eventsPage } from "./events-page.js";
import { jobsPage } from "./jobs-page.js";
import { ledgerPage } from "./ledger-page.js";
import { keepingFocus } from "./live.js";
import { followLinks, remembered } from "./navigation.js";
import { overviewPage } from "./overview-page.js";
import { requestPage, requestsPage } from "./requests-page.js";
import { searchPage } from "./search-page.js";
import { drawShell } from "./shell.js";
import { signedIn } from "./sign-in.js";
import { applyTheme } from "./theme.js";
import { unknownPage } from "./unknown-page.js";
import { failure, heading } from "./widgets.js";

/** @type {Map<string, (visit: Visit) => Promise<Child | Child[]>>} */
const PAGES = new Map(Object.entries({
  "": overviewPage,
  unknown: unknownPage,
  effects: effectsPage,
  "effects/": effectPage,
  events: eventsPage,
  "events/": eventPage,
  requests: requestsPage,
  "requests/": requestPage,
  jobs: jobsPage,
  ledger: ledgerPage,
  audit: auditPage,
  "audit/": auditEntryPage,
  search: searchPage,
}));

applyTheme();
await signedIn();

const main = h("main", { class: "stack", tabindex: -1 });
const markCurrent = drawShell(main);
let visit = new AbortController();
let shownPath = "";
followLinks();

/** @param {Event} [cause] */
async function show(cause) {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, id = ""] = path.split("/");
  markCurrent(name);
  main.ariaBusy = "true";

  /** @type {Child | Child[]} */
  let content;
  try {
    const page = PAGES.get(id ? `${name}/` : name);
    if (!page) throw new Error("There is no such page.");
    content = await page({ id: decodeURIComponent(id), params: new URLSearchParams(query.join("?")), signal });
  } catch (error) {
    content = [heading("This page could not be shown", "", h("button", { class: "button", click: show }, "Try again")), failure(error)];
  }
  if (signal.aborted) return;

  keepingFocus(main, () => fill(main, content));
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1")?.textContent} · Onceward`;
  if (path !== shownPath || name === "search") main.focus({ preventScroll: true });
  if (cause?.type === "hashchange") scrollTo(0, remembered("scroll"));
  shownPath = path;
}

addEventListener("hashchange", show);
addEventListener("refresh", show);
show();

// The first page: what needs a person, each provider's health, the six effect metrics, and charts.
import { get } from "./api.js";
import { attention, whatHappened } from "./attention.js";
import { chart, sum } from "./chart.js";
import { h } from "./dom.js";
import { duration, number, sentence } from "./format.js";
import { live } from "./live.js";
import { pauseButton } from "./provider-actions.js";
import { table } from "./table.js";
import { badge, card, empty, heading, href, tabs, time } from "./widgets.js";

/** @import { Column } from "./table.js" */

const MINUTES = new Map([["15m", 15], ["1h", 60], ["3h", 180], ["24h", 1440]]);
const PERIODS = [...MINUTES.keys()];
const DEFAULT_PERIOD = "3h";

/** @param {Visit} visit */
export function overviewPage({ params, signal }) {
  const chosen = PERIODS.find((period) => period === params.get("since"));
  return live(signal, async () => {
    /** @type {[Status, Activity]} */
    const [status, history] = await Promise.all([get("status"), get("history", { since: chosen ?? DEFAULT_PERIOD })]);
    // An effect that an operator or a lookup settled had no call that succeeded.
    const activity = { ...history, items: history.items.map((item) => ({ ...item, succeeded: Math.max(0, item.succeeded - item.settled) })) };
    const failing = status.attention.filter(({ kind }) => kind === "provider_failing").map(({ subject }) => subject);
    const since = chosen ?? fittingPeriod(activity);
    const minutes = MINUTES.get(since) ?? 0;
    return [
      heading("Overview", whatHappened(activity)),
      attention(status.attention),
      card("Providers", status.providers.length
        ? h("ul", { class: "rows" }, troubledFirst(status.providers).map((each) => provider(each, failing.includes(each.name))))
        : empty("No worker has registered a provider yet.")),
      metrics(status),
      tabs("Period", PERIODS, since, (period) => href("", { since: period })),
      h("div", { class: "split" },
        card("Calls to providers", chart("Calls to providers", activity, minutes, [
          { measure: "succeeded", label: "succeeded", tone: "good" },
          { measure: "errors", label: "did not succeed", tone: "bad" },
        ])),
        card("Duplicates stopped", chart("Duplicates stopped", activity, minutes, [{ measure: "duplicates", label: "skipped", tone: "info" }])),
      ),
      card("Effects by type", status.types.length ? table(TYPES, status.types) : empty("No effect has been enqueued yet.")),
    ];
  });
}

/**
 * The default period, or a shorter one that holds all of its activity.
 * @param {Activity} activity
 */
function fittingPeriod({ now, items }) {
  const age = (Date.parse(now) - Date.parse(items[0]?.at ?? now)) / 60_000;
  return [...MINUTES].find(([, minutes]) => age < minutes && minutes <= 60)?.[0] ?? DEFAULT_PERIOD;
}

/** @param {Status} status */
function metrics({ types, duplicate_events }) {
  /** @param {Counter} counter */
  const total = (counter) => sum(types.map((type) => type[counter]));
  const oldest = Math.max(0, ...types.map((type) => type.oldest_pending_age_seconds));
  const tiles = [
    ["Provider calls", number(total("calls")), "Every attempt so far"],
    ["Duplicates skipped", number(total("duplicate_skips") + sum(Object.values(duplicate_events))), "Events and effects"],
    ["Provider conflicts", number(total("conflicts")), "Provider had seen the key"],
    ["Failures", number(total("failures")), "Retried ones included"],
    ["Oldest wait", oldest ? duration(oldest) : "None", `${number(total("pending") + total("sending") + total("unknown"))} unfinished`],
    ["Forced resends", number(total("force_resends")), "Ordered by operators"],
  ];
  return h("dl", { class: "metrics card" }, tiles.map(([name, value, note]) => h("div", {}, h("dt", {}, name), h("dd", {}, value, h("small", {}, note)))));
}

/** @param {ProviderStatus[]} providers */
const troubledFirst = (providers) => [...providers].sort((a, b) => Number(health(a) === "healthy") - Number(health(b) === "healthy"));

/** @param {ProviderStatus} status */
function health({ paused, errors, unknown, failed, waiting }) {
  if (paused) return "paused";
  if (errors.some(({ state }) => state === "pending")) return "retrying";
  if (unknown || failed || errors.some(({ state }) => state === "partial")) return "needs_attention";
  return waiting ? "working" : "healthy";
}

/**
 * @param {ProviderStatus} status
 * @param {boolean} isFailing
 */
function provider(status, isFailing) {
  const { name, waiting, unknown, failed } = status;
  const errors = status.errors.map(({ state, error, count, since }) => h("li", {},
    h("a", { href: href("effects", { provider: name, state, error }) }, `${number(count)} ${state}`),
    h("span", { class: "excerpt mono", title: error }, error === "…" ? "Other errors" : error),
    h("span", { class: "muted" }, "waiting since ", time(since)),
  ));
  return h("li", {},
    h("div", { class: "grow" }, h("strong", {}, name), " ", badge(isFailing ? "failing" : health(status)), h("small", {}, `${number(waiting)} waiting · ${number(unknown)} unknown · ${number(failed)} failed`)),
    pauseButton(name, status.paused),
    errors.length > 0 && h("ul", { class: "errors" }, errors),
  );
}

/** @type {Counter[]} */
const STATES = ["pending", "sending", "unknown", "partial", "failed", "succeeded", "cancelled"];

/** @type {Column<TypeStatus>[]} */
const TYPES = [
  ["Type", ({ type }) => h("a", { class: "mono", href: href("effects", { type }) }, type)],
  ["Provider", (row) => row.provider ?? "No worker"],
  ...STATES.map(/** @returns {Column<TypeStatus>} */ (state) => [
    sentence(state),
    (row) => (row[state] ? h("a", { href: href("effects", { type: row.type, state }) }, number(row[state])) : h("span", { class: "muted" }, "0")),
    "numeric",
  ]),
];

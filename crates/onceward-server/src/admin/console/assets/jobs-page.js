// The jobs that `onceward run` has started.
import { post } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { pagedTable } from "./table.js";
import { actionButton, badge, buttons, heading, href, tabs, time } from "./widgets.js";

/** @param {Visit} visit */
export async function jobsPage({ params }) {
  const state = params.get("state") ?? "";
  return [
    heading("Jobs", "Each runs once for its key. An unknown job lost its runner: check what it did, and that it has stopped."),
    tabs("State", ["", "unknown", "failed", "running", "ready", "succeeded"], state, (choice) => href("jobs", { state: choice })),
    await pagedTable("jobs", { state }, JOBS, state ? `No job is ${state}.` : "No job has been started."),
  ];
}

/** @type {import("./table.js").Column<Job>[]} */
const JOBS = [
  ["Key", (job) => h("span", { class: "mono" }, job.key)],
  ["State", (job) => badge(job.state)],
  ["Attempt", (job) => number(job.attempt), "numeric"],
  ["Started", (job) => time(job.started_at)],
  ["Exit status", (job) => String(job.exit_status ?? ""), "numeric"],
  ["Action", (job) => ["unknown", "failed"].includes(job.state) && resolveButtons(job)],
];

/** @param {Job} job */
function resolveButtons({ key, attempt }) {
  /** @type {(verb: string, as: string, texts: { explanation: string, pledge: string, danger?: string }) => HTMLElement} */
  const button = (verb, as, texts) => actionButton(verb, () => ask({
    ...texts,
    title: `${verb}: ${key}`,
    verb,
    async act(by) {
      const { state } = await post(`jobs/${encodeURIComponent(key)}/resolve`, { ...by, as, attempt });
      return `The job ${key} is now ${state}.`;
    },
  }), texts.danger ? "danger" : "");
  return buttons(
    button("Mark done", "applied", { explanation: "Later starts report a success, and run nothing.", pledge: "Its work is done, or is not needed." }),
    button("Let it run again", "not-applied", {
      explanation: "The next start runs the job. Onceward does not start it.",
      danger: "Whatever the last run did, the next may do again.",
      pledge: "The last run has stopped, and it is safe to run the job again.",
    }),
  );
}

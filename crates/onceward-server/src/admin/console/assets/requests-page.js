// Request keys whose outcome is unknown, or that are still running.
import { REQUESTS } from "./columns.js";
import { pagedTable } from "./table.js";
import { heading, href, tabs } from "./widgets.js";

/** @param {Visit} visit */
export async function requestsPage({ params }) {
  const state = params.get("state") ?? "unknown";
  return [
    heading("Requests", "An unknown request reached your service and its answer was lost. Check the service's records, then say whether it ran."),
    tabs("State", ["unknown", "processing"], state, (choice) => href("requests", { state: choice })),
    await pagedTable("requests", { state }, REQUESTS, `No request is ${state}. To find a completed one, search for its key.`),
  ];
}

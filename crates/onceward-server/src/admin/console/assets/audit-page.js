// Who did what, when and why.
import { AUDIT } from "./columns.js";
import { pagedTable } from "./table.js";
import { heading } from "./widgets.js";

export async function auditPage() {
  return [
    heading("Audit log", "Every operator action, newest first. Each row was committed with the change that it records."),
    await pagedTable("audit", { order: "newest" }, AUDIT, "No operator has done anything yet."),
  ];
}

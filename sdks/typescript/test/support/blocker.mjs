// A worker process whose handler blocks the event loop for several leases, and only then calls its provider.

import { newApp } from "./world.mjs";

const [databaseUrl, sandboxUrl] = process.argv.slice(2);
const { ow } = newApp(databaseUrl, { child: { lease: "3s" } });
ow.effect("slow", { keyTtl: "24h", timeout: "1s" }, async (payload, { eventId, number }) => {
  if (number === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 9000);
  return fetch(`${sandboxUrl}/bare/${eventId}`, { method: "POST" });
});
await ow.start();
console.log("ready");

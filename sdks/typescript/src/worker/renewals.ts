// The thread that renews leases. It runs none of the application's code, so a handler that blocks the event loop keeps
// its lease, and its effect is not sent a second time.

import { type MessagePort, parentPort, workerData } from "node:worker_threads";

import type { Logger } from "../telemetry.js";
import { after, now } from "../time.js";
import { Api, MAX_BATCH } from "./api.js";
import { Backoff } from "./backoff.js";

export type Order = { hold: string[]; leaseEnd: number } | { release: string[] } | { url: string };
export type Notice = "ready" | [level: keyof Logger, message: string];

const RENEWALS_PER_LEASE = 3;
const LEAST_TIMEOUT_MS = 500;

const port = parentPort as MessagePort;
const notify = (notice: Notice): void => port.postMessage(notice);
const { url, token } = workerData as { url: string; token: string };
const api = new Api(url, token);
const backoff = new Backoff("Renewing leases", {
  info: (message) => notify(["info", message]),
  warn: (message) => notify(["warn", message]),
  error: (message) => notify(["error", message]),
});

const held = new Set<string>();
let intervalMs = LEAST_TIMEOUT_MS;
let dueAt = Infinity;
let timer: NodeJS.Timeout | undefined;
let isRenewing = false;

function renewBy(time: number): void {
  if (time < dueAt) {
    dueAt = time;
    schedule();
  }
}

function schedule(): void {
  clearTimeout(timer);
  if (!isRenewing && dueAt !== Infinity) timer = after(dueAt - now(), () => void renew());
}

/** Calls that Onceward no longer holds are renewed too: that shows it that their handlers are still at work. */
async function renew(): Promise<void> {
  const sentAt = now();
  [isRenewing, dueAt] = [true, Infinity];
  try {
    for (const tokens = [...held]; tokens.length > 0;) {
      // A request that hangs must leave time for another within the lease.
      const leaseMs = await api.renew(tokens.splice(0, MAX_BATCH), Math.max(intervalMs, LEAST_TIMEOUT_MS));
      intervalMs = leaseMs / RENEWALS_PER_LEASE;
      backoff.succeeded();
    }
    if (held.size > 0) renewBy(sentAt + intervalMs);
  } catch (error) {
    renewBy(sentAt);
    await backoff.waitAfter(error);
  }
  isRenewing = false;
  schedule();
}

port.on("message", (order: Order) => {
  if ("url" in order) {
    api.url = order.url;
  } else if ("release" in order) {
    for (const token of order.release) held.delete(token);
  } else {
    for (const token of order.hold) held.add(token);
    const shareMs = (order.leaseEnd - now()) / RENEWALS_PER_LEASE;
    intervalMs = Math.max(intervalMs, shareMs);
    renewBy(now() + shareMs);
  }
});
notify("ready");

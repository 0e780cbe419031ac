import { once } from "node:events";
import { join } from "node:path";
import { Worker as Thread } from "node:worker_threads";

import type { Logger } from "../telemetry.js";
import { deferred } from "../time.js";
import type { Api, Call } from "./api.js";
import type { Notice, Order } from "./renewals.js";

/** The calls that this worker holds. A thread renews each from its arrival until its report has been accepted. */
export class Leases {
  private readonly held = new Set<string>();
  private emptied = deferred();

  private constructor(private readonly thread: Thread) {}

  /** If the thread fails later, its error ends the process, as handlers must not run without their leases. */
  static async start({ url, token }: Api, logger: Logger): Promise<Leases> {
    const thread = new Thread(join(__dirname, "renewals.js"), {
      workerData: { url, token },
      execArgv: [],
      env: envOf(),
    });
    await once(thread, "message");
    thread.on("message", (notice: Notice) => {
      if (notice !== "ready") logger[notice[0]](notice[1]);
    });
    thread.unref();
    return new Leases(thread);
  }

  get count(): number {
    return this.held.size;
  }

  /** Returns the calls that were not held already. The thread hears of them even if this one blocks next. */
  hold(calls: Call[]): Call[] {
    const fresh = calls.filter(({ token }) => !this.held.has(token));
    for (const { token } of fresh) this.held.add(token);
    if (fresh.length > 0) {
      this.order({ hold: fresh.map(({ token }) => token), leaseEnd: Math.min(...fresh.map((call) => call.leaseEnd)) });
    }
    return fresh;
  }

  release(tokens: string[]): void {
    for (const token of tokens) this.held.delete(token);
    this.order({ release: tokens });
    if (this.held.size === 0) {
      this.emptied.resolve();
      this.emptied = deferred();
    }
  }

  async allReleased(): Promise<void> {
    if (this.held.size > 0) await this.emptied.promise;
  }

  moveTo(url: string): void {
    this.order({ url });
  }

  async close(): Promise<void> {
    await this.thread.terminate();
  }

  private order(order: Order): void {
    this.thread.postMessage(order);
  }
}

/** The application's preloaded modules and loaders have no business in the thread. */
function envOf(): NodeJS.ProcessEnv {
  return { ...process.env, NODE_OPTIONS: "" };
}

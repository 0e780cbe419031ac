import { setTimeout as sleep } from "node:timers/promises";

import type { Logger, Telemetry } from "../telemetry.js";
import { within } from "../time.js";
import { type Api, isOutage } from "./api.js";
import { Calls } from "./calls.js";
import type { AnyHandler } from "./handler.js";
import { Leases } from "./leases.js";
import { Poller } from "./poller.js";
import { Reporter } from "./reporter.js";

/** Keeps a busy application under 500 wakes a second. */
const WAKE_PAUSE_MS = 2;

/** Onceward looks this often by itself. */
const WAKE_PAUSE_AFTER_FAILURE_MS = 100;

/** Pulls calls from Onceward, makes them with the handlers, and reports how they ended. */
export class Worker {
  private readonly reporter: Reporter;
  private readonly calls: Calls;
  private readonly pollers: Poller[];
  private waking: "no" | "now" | "again" = "no";

  private constructor(
    private readonly api: Api,
    private readonly leases: Leases,
    handlers: AnyHandler[],
    private readonly logger: Logger,
    around: NonNullable<Telemetry["around"]>,
  ) {
    this.reporter = new Reporter(api, leases, logger);
    this.calls = new Calls(leases, this.reporter, logger, around);
    this.pollers = [...new Set(handlers.map(({ declaration }) => declaration.provider))].map((provider) => {
      const own = handlers.filter(({ declaration }) => declaration.provider === provider);
      return new Poller(provider, own, api, this.calls, logger);
    });
  }

  /** Declares the types. It fails if Onceward refuses one or the token, but not if Onceward is away. */
  static async create(
    api: Api,
    handlers: AnyHandler[],
    logger: Logger,
    around: NonNullable<Telemetry["around"]>,
  ): Promise<Worker> {
    const worker = new Worker(api, await Leases.start(api, logger), handlers, logger, around);
    try {
      for (const poller of worker.pollers) await poller.declare();
    } catch (error) {
      if (isOutage(error)) return worker;
      await worker.close();
      throw error;
    }
    return worker;
  }

  get callsInFlight(): number {
    return this.leases.count;
  }

  /** Why polls or reports fail at present, if they do. */
  get problem(): string | undefined {
    return [...this.pollers, this.reporter].map(({ backoff }) => backoff.problem).find(Boolean);
  }

  start(): void {
    for (const poller of this.pollers) poller.start();
  }

  /** For tests, in place of {@link start}: makes one call if one is due, and waits until it has been recorded. */
  async runNext(waitMs: number): Promise<void> {
    for (const poller of this.pollers) {
      if ((await poller.poll(1, waitMs)) > 0) break;
    }
    await this.leases.allReleased();
  }

  moveTo(url: string): void {
    this.api.url = url;
    this.leases.moveTo(url);
  }

  /** Makes Onceward look for new effects at once. All the commits during one request share the next. */
  wake(): void {
    if (this.waking === "no") void this.wakeWhileWanted();
    else this.waking = "again";
  }

  /** Takes no more calls, and waits for the handlers and their reports. Returns false if it gave up on some. */
  async stop(timeoutMs: number): Promise<boolean> {
    const drain = async (): Promise<boolean> => {
      await Promise.all(this.pollers.map((poller) => poller.stop()));
      await this.leases.allReleased();
      return true;
    };
    const isDrained = await within(timeoutMs, drain(), () => false);
    if (!isDrained)
      this.logger.warn(`The worker stops with ${this.leases.count} calls unreported, which may be in doubt.`);
    this.reporter.insists = false;
    this.calls.abortAll();
    return isDrained;
  }

  /** A handler that is still at work keeps its lease, since only that stops its effect from being sent again. */
  async close(): Promise<void> {
    await this.leases.allReleased();
    await this.leases.close();
    this.api.close();
  }

  private async wakeWhileWanted(): Promise<void> {
    do {
      this.waking = "now";
      const pauseMs = await this.api.wake().then(
        () => WAKE_PAUSE_MS,
        () => WAKE_PAUSE_AFTER_FAILURE_MS,
      );
      await sleep(pauseMs);
    } while ((this.waking as string) === "again");
    this.waking = "no";
  }
}

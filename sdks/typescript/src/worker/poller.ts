import { randomUUID } from "node:crypto";

import { describe } from "../errors.js";
import type { Logger } from "../telemetry.js";
import { now } from "../time.js";
import { type Api, ApiError, type Call, isOutage } from "./api.js";
import { Backoff } from "./backoff.js";
import type { Calls } from "./calls.js";
import type { AnyHandler } from "./handler.js";
import { Slots } from "./slots.js";

/** Short, so that a poll whose answer vanishes is repeated well within the default lease. */
const WAIT_MS = 5000;

/** Long enough for Onceward to restart, and short enough not to hold up a stop during an outage. */
const CLOSING_MS = 3000;

/** Fetches one provider's calls, so that a provider that hangs takes only its own slots. */
export class Poller {
  readonly backoff: Backoff;
  private readonly handlers: Map<string, AnyHandler>;
  private readonly stopping = new AbortController();
  private readonly slots: Slots;
  private isDeclared = false;
  /** The id of the poll whose answer has not come yet, if there is one. It is repeated until that comes. */
  private openPoll: string | undefined;
  private polling: Promise<void> | undefined;

  constructor(
    provider: string,
    handlers: AnyHandler[],
    private readonly api: Api,
    private readonly calls: Calls,
    private readonly logger: Logger,
  ) {
    this.backoff = new Backoff(`Polling for ${provider}`, logger);
    this.handlers = new Map(handlers.map((handler) => [handler.type, handler]));
    const size = Math.min(...handlers.map(({ declaration }) => declaration.concurrency));
    this.slots = new Slots(size, this.stopping.signal);
  }

  async declare(): Promise<void> {
    for (const { type, declaration } of this.handlers.values()) await this.api.declare(type, declaration);
    this.isDeclared = true;
  }

  start(): void {
    this.polling = this.pollUntilStopped();
  }

  /** Gives back what the last poll may have claimed. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await this.polling;
    for (const giveUpAt = now() + CLOSING_MS; this.openPoll !== undefined;) {
      try {
        this.calls.giveBack(await this.ask(0, 0));
      } catch (error) {
        if (!isOutage(error) || now() > giveUpAt) {
          this.logger.warn(`If the last poll has claimed calls, they are in doubt. ${describe(error)}`);
          return;
        }
        await this.backoff.waitAfter(error);
      }
    }
  }

  /** Starts the calls that one poll gives, and returns how many those are. */
  async poll(slots: number, waitMs: number): Promise<number> {
    if (!this.isDeclared) await this.declare();
    // After a failure the answer should come at once, since it shows that Onceward is back.
    const given = await this.ask(slots, this.backoff.problem === undefined ? waitMs : 0, this.stopping.signal);
    this.calls.start(given, this.handlers, this.slots);
    return given.length;
  }

  private async pollUntilStopped(): Promise<void> {
    const isStopping = (): boolean => this.stopping.signal.aborted;
    while (!isStopping()) {
      try {
        const free = await this.slots.awaitFree();
        if (isStopping()) return;
        await this.poll(free, WAIT_MS);
        this.backoff.succeeded();
      } catch (error) {
        if (error instanceof ApiError && error.status === 404) this.isDeclared = false;
        if (!isStopping()) await this.backoff.waitAfter(error);
      }
    }
  }

  private async ask(slots: number, waitMs: number, signal?: AbortSignal): Promise<Call[]> {
    this.openPoll ??= randomUUID();
    const given = await this.api.poll(
      { poll_id: this.openPoll, types: [...this.handlers.keys()], slots },
      waitMs,
      signal,
    );
    this.openPoll = undefined;
    return given;
  }
}

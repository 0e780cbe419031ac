import { setTimeout as sleep } from "node:timers/promises";

import { describe } from "../errors.js";
import type { Logger } from "../telemetry.js";
import { isOutage } from "./api.js";

const FIRST_MS = 10;
const LAST_MS = 500;

/** Spaces out one loop's tries while they fail, and logs when that begins, changes and ends. */
export class Backoff {
  problem: string | undefined;
  private ms = FIRST_MS;

  constructor(
    private readonly activity: string,
    private readonly logger: Logger,
  ) {}

  async waitAfter(failure: unknown): Promise<void> {
    const problem = `${this.activity} fails. ${describe(failure)}`;
    if (problem !== this.problem) this.logger[isOutage(failure) ? "warn" : "error"](problem);
    this.problem = problem;
    await sleep(this.ms);
    this.ms = Math.min(2 * this.ms, LAST_MS);
  }

  succeeded(): void {
    if (this.problem === undefined) return;
    this.logger.info(`${this.activity} works again.`);
    this.problem = undefined;
    this.ms = FIRST_MS;
  }
}

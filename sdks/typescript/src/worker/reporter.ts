import { setImmediate as nextTurn } from "node:timers/promises";

import { optional } from "../arguments.js";
import { classOf, describe } from "../errors.js";
import { stringifyJson, withoutUnstorable } from "../json.js";
import type { Logger } from "../telemetry.js";
import { type Api, ApiError, type Call, MAX_BATCH } from "./api.js";
import { Backoff } from "./backoff.js";
import type { Leases } from "./leases.js";
import type { Result } from "./results.js";

/** Onceward takes 2 MiB, but proxies often take only 1. */
const MAX_BATCH_BYTES = 900 << 10;

// Onceward keeps no more than these.
const MAX_RESPONSE_BYTES = 256 << 10;
const MAX_TEXT = 2000;
const MAX_RETRY_AFTER_MS = 3_600_000;

interface Report {
  token: string;
  json: string;
  onDelivered: () => void;
}

/** Delivers reports. Those that arrive during one request share the next. */
export class Reporter {
  readonly backoff: Backoff;
  /** Once this is false, each report gets one try, so that a stopped worker lets its process end. */
  insists = true;
  private readonly waiting: Report[] = []; // Slots bound it.
  private isDelivering = false;

  constructor(
    private readonly api: Api,
    private readonly leases: Leases,
    private readonly logger: Logger,
  ) {
    this.backoff = new Backoff("Reporting outcomes", logger);
  }

  /** A report is bounded and well formed, so that it cannot spoil the batch that it is in. */
  add(call: Call, result: Result, onDelivered: () => void = () => undefined): void {
    const head = JSON.stringify({
      token: call.token,
      outcome: result.name,
      error: optional(result.error as unknown, (error) => describe(error).slice(0, MAX_TEXT)),
      retry_after: optional(result.retryAfterMs, (ms) => `${Math.min(ms, MAX_RETRY_AFTER_MS)}ms`),
    });
    const response = optional(result.response, (response) => this.responseJson(call, response));
    const json = response === undefined ? head : `${head.slice(0, -1)},"response":${response}}`;
    this.waiting.push({ token: call.token, json: withoutUnstorable(json), onDelivered });
    if (!this.isDelivering) void this.deliverAll();
  }

  /** What the provider did stands, whatever becomes of its response. */
  private responseJson(call: Call, response: unknown): string {
    try {
      const json = stringifyJson(response);
      return Buffer.byteLength(json) > MAX_RESPONSE_BYTES
        ? JSON.stringify({ truncated: json.slice(0, MAX_TEXT) })
        : json;
    } catch (error) {
      this.logger.warn(`The response of ${call.key} cannot be written as JSON: ${describe(error)}`);
      return JSON.stringify({ unserializable: classOf(response) });
    }
  }

  private async deliverAll(): Promise<void> {
    this.isDelivering = true;
    await nextTurn();
    while (this.waiting.length > 0) {
      const batch = this.nextBatch();
      await this.deliver(batch.map(({ json }) => json));
      this.leases.release(batch.map(({ token }) => token));
      for (const report of batch) report.onDelivered();
    }
    this.isDelivering = false;
  }

  private nextBatch(): Report[] {
    let bytes = 0;
    const firstLeft = this.waiting.findIndex(({ json }, index) => {
      bytes += Buffer.byteLength(json);
      return index === MAX_BATCH || (index > 0 && bytes > MAX_BATCH_BYTES);
    });
    return this.waiting.splice(0, firstLeft === -1 ? Infinity : firstLeft);
  }

  private async deliver(reports: string[]): Promise<void> {
    for (;;) {
      try {
        await this.api.report(reports);
        this.backoff.succeeded();
        return;
      } catch (error) {
        // With a 400, Onceward has recorded the reports that it could. Any other refusal, such as a 401 while tokens
        // are rotated, has recorded none.
        if (!this.insists || (error instanceof ApiError && error.status === 400)) {
          this.logger.error(`A report is given up, which leaves its effect in doubt. ${describe(error)}`);
          return;
        }
        await this.backoff.waitAfter(error);
      }
    }
  }
}

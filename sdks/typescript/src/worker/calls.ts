import { describe } from "../errors.js";
import type { Logger, Telemetry } from "../telemetry.js";
import { after, now } from "../time.js";
import type { Call } from "./api.js";
import { type AnyHandler, classesOf } from "./handler.js";
import type { Leases } from "./leases.js";
import type { Reporter } from "./reporter.js";
import { type Attempt, Finding, Outcome, Result } from "./results.js";
import type { Slots } from "./slots.js";

/** Takes each call from its arrival to its accepted report. */
export class Calls {
  private readonly running = new Set<AbortController>();

  constructor(
    private readonly leases: Leases,
    private readonly reporter: Reporter,
    private readonly logger: Logger,
    private readonly around: NonNullable<Telemetry["around"]>,
  ) {}

  start(calls: Call[], handlers: Map<string, AnyHandler>, slots: Slots): void {
    for (const call of this.leases.hold(calls)) {
      slots.started();
      void this.run(call, handlers.get(call.type)).then((result) => {
        slots.ended();
        this.reporter.add(call, result, () => slots.reported());
      });
    }
  }

  giveBack(calls: Call[]): void {
    for (const call of this.leases.hold(calls)) this.reporter.add(call, Outcome.NOT_STARTED);
  }

  abortAll(): void {
    for (const controller of this.running) controller.abort();
  }

  /** An aborted call is still waited for and renewed, since its handler may go on. */
  private async run(call: Call, handler: AnyHandler | undefined): Promise<Result> {
    if (!handler) return Outcome.NOT_STARTED;
    const controller = new AbortController();
    const attempt = attemptOf(call, controller);
    const timer = after(call.timeout_ms, () =>
      controller.abort(new DOMException("The call timed out.", "TimeoutError")),
    );
    this.running.add(controller);
    try {
      const result = await this.around(attempt, () => handler.call(call.payload, attempt, () => now() < call.leaseEnd));
      if (!(result instanceof Result)) throw new TypeError("telemetry.around did not return the call's result.");
      return result;
    } catch (error) {
      this.logger.error(`The call for ${call.key} is in doubt: ${describe(error, "stack")}`);
      return call.kind === "send" ? Outcome.unknown(classesOf(error)) : Finding.inconclusive(classesOf(error));
    } finally {
      clearTimeout(timer);
      this.running.delete(controller);
    }
  }
}

function attemptOf(call: Call, controller: AbortController): Attempt {
  return {
    kind: call.kind,
    key: call.key,
    type: call.type,
    eventId: call.event_id,
    recipient: call.recipient || undefined,
    orderingKey: call.ordering_key ?? undefined,
    traceparent: call.traceparent ?? undefined,
    tracestate: call.tracestate ?? undefined,
    generation: call.generation,
    number: call.attempt,
    inDoubt: call.in_doubt,
    timeoutMs: call.timeout_ms,
    // Node makes a signal when it is first read, and that costs more than the rest of a call.
    get signal() {
      return controller.signal;
    },
  };
}

import type { Attempt, Result } from "./worker/results.js";

/** Where warnings go. `console`, pino and winston all fit. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

/** Hooks for traces and metrics. `onceward/opentelemetry` has a set. */
export interface Telemetry {
  /** The W3C trace context to store with an effect that is enqueued now. */
  traceContext?(): { traceparent?: string; tracestate?: string };
  /** Wraps each call of a handler or a lookup. It must run `call` once, and return its result. */
  around?(attempt: Attempt, call: () => Promise<Result>): Promise<Result>;
  /** Counts an event or a request. It must not throw. */
  count?(name: "onceward.events" | "onceward.requests", attributes: Record<string, string>): void;
}

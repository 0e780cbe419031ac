import { context, metrics, propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";

import type { Telemetry } from "./telemetry.js";
import { now } from "./time.js";

const SETTLED = ["applied", "found", "absent"];

/** Traces and metrics through the global OpenTelemetry providers. Call it after the SDK has started. */
export function openTelemetry(): Telemetry {
  const tracer = trace.getTracer("onceward");
  const meter = metrics.getMeter("onceward");
  const calls = meter.createHistogram("onceward.call", { unit: "s" });
  const counters = {
    "onceward.events": meter.createCounter("onceward.events"),
    "onceward.requests": meter.createCounter("onceward.requests"),
  };
  return {
    traceContext() {
      const headers = {};
      propagation.inject(context.active(), headers);
      return headers;
    },

    around({ kind, type, key, traceparent, tracestate }, call) {
      const enqueue = propagation.extract(ROOT_CONTEXT, { traceparent, tracestate });
      const options = { kind: SpanKind.CONSUMER, attributes: { "onceward.key": key } };
      return tracer.startActiveSpan(`${kind} ${type}`, options, enqueue, async (span) => {
        const began = now();
        const result = await call();
        calls.record((now() - began) / 1000, { type, kind, outcome: result.name });
        if (!SETTLED.includes(result.name)) span.setStatus({ code: SpanStatusCode.ERROR });
        span.setAttribute("onceward.outcome", result.name).end();
        return result;
      });
    },

    count: (name, attributes) => counters[name].add(1, attributes),
  };
}

"""Spans and metrics through OpenTelemetry's API, which does nothing until an SDK is set up."""

import contextlib
import time
from collections.abc import Iterator

from opentelemetry import metrics, trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_propagator = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("onceward")
_meter = metrics.get_meter("onceward")
_calls = _meter.create_histogram("onceward.call", "s", "Calls of handlers and lookups")

events = _meter.create_counter("onceward.events", description="Deliveries, by result")
requests = _meter.create_counter("onceward.requests", description="Guarded requests, by outcome")


def trace_context() -> dict[str, str]:
    """The current span's `traceparent` and `tracestate`."""
    carrier: dict[str, str] = {}
    _propagator.inject(carrier)
    return carrier


@contextlib.contextmanager
def observe_call(
    kind: str, effect_type: str, traceparent: str | None, tracestate: str | None
) -> Iterator[dict[str, str]]:
    """Yields the call's attributes, to which the caller adds its `outcome`."""
    parent = {"traceparent": traceparent or "", "tracestate": tracestate or ""}
    attributes = {"type": effect_type, "kind": kind}
    began = time.monotonic()
    with _tracer.start_as_current_span(
        f"{kind} {effect_type}", _propagator.extract(parent, Context()), trace.SpanKind.CONSUMER
    ) as span:
        yield attributes
        span.set_attributes(attributes)
    _calls.record(time.monotonic() - began, attributes)

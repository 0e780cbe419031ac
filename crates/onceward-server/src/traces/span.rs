//! One span.

use std::collections::HashMap;
use std::sync::OnceLock;

use opentelemetry::propagation::TextMapPropagator;
pub use opentelemetry::trace::SpanKind as Kind;
use opentelemetry::trace::{SpanBuilder, Status, TraceContextExt};
use opentelemetry::{Context, KeyValue, Value};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;

/// Set only if spans are exported.
pub(super) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// It ends when it is dropped. When tracing is off, it does nothing.
#[derive(Debug, Default)]
pub struct Span(pub(super) Option<Context>);

impl Span {
    /// `header` gives the parent's `traceparent` and `tracestate`.
    pub fn start(kind: Kind, name: impl ToString, header: impl Fn(&str) -> Option<String>) -> Self {
        Self(TRACER.get().map(|tracer| {
            let given = ["traceparent", "tracestate"].map(|name| Some((name.to_owned(), header(name)?)));
            let carrier = HashMap::<_, _>::from_iter(given.into_iter().flatten());
            let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
            let span =
                SpanBuilder::from_name(name.to_string()).with_kind(kind).start_with_context(tracer, &parent);
            parent.with_span(span)
        }))
    }

    /// Give no payload or error text: spans are out of reach of an erasure.
    pub fn set<T: Into<Value>>(&self, name: &'static str, value: impl FnOnce() -> T) {
        if let Some(context) = &self.0 {
            context.span().set_attribute(KeyValue::new(name, value()));
        }
    }

    pub fn end(self, outcome: &'static str, has_failed: bool) {
        self.set("onceward.outcome", || outcome);
        if let Some(context) = self.0.filter(|_| has_failed) {
            context.span().set_status(Status::error(outcome));
        }
    }

    /// The `traceparent` and `tracestate` for this span's children.
    pub fn context(&self) -> Option<(String, Option<String>)> {
        let mut carrier = HashMap::new();
        TraceContextPropagator::new().inject_context(self.0.as_ref()?, &mut carrier);
        Some((carrier.remove("traceparent")?, carrier.remove("tracestate").filter(|state| !state.is_empty())))
    }
}

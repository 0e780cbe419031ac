//! A span for each call to a provider.

use std::time::Duration;

use onceward::outbox::{EffectType, Finding};
use onceward::{Attempt, Outcome, Provider};
use opentelemetry::Context;
use opentelemetry::context::FutureExt;
use opentelemetry::trace::TraceContextExt;

use super::span::{Kind, Span, TRACER};

/// Like [`EffectType::new`], with a span for each send and lookup.
pub fn effect_type(kind: &str, provider: impl Provider) -> EffectType {
    match TRACER.get() {
        Some(_) => EffectType::new(kind, Traced(provider)),
        None => EffectType::new(kind, provider),
    }
}

/// The trace's headers for the call that is being made: those of its span, or else those stored with its effect.
pub fn headers(attempt: &Attempt) -> impl Iterator<Item = (&'static str, String)> {
    let current = TRACER.get().map(|_| Context::current()).filter(Context::has_active_span);
    let stored = || Some((attempt.traceparent()?.to_owned(), attempt.tracestate().map(str::to_owned)));
    let (parent, state) = Span(current).context().or_else(stored).unzip();
    [("traceparent", parent), ("tracestate", state.flatten())]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
}

struct Traced<P>(P);

fn span(verb: &str, attempt: &Attempt) -> (Span, Context) {
    let header =
        |name: &str| if name == "traceparent" { attempt.traceparent() } else { attempt.tracestate() };
    let span = Span::start(Kind::Client, format_args!("{verb} {}", attempt.kind()), |name| {
        header(name).map(str::to_owned)
    });
    span.set("onceward.key", || attempt.key().to_owned());
    span.set("onceward.attempt", || i64::from(attempt.number()));
    span.set("onceward.in_doubt", || attempt.in_doubt());
    let context = span.0.clone().unwrap_or_default();
    (span, context)
}

// A method that is not passed on would get its default, which may be unsafe for this provider.
#[deny(clippy::missing_trait_methods)]
impl<P: Provider> Provider for Traced<P> {
    async fn send(&self, attempt: &Attempt) -> Outcome {
        let (span, context) = span("send", attempt);
        let outcome = self.0.send(attempt).with_context(context).await;
        span.end(outcome.name(), outcome.name() != "applied");
        outcome
    }

    async fn look_up(&self, attempt: &Attempt) -> Finding {
        let (span, context) = span("lookup", attempt);
        let finding = self.0.look_up(attempt).with_context(context).await;
        span.end(finding.name(), finding.name() == "inconclusive");
        finding
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.0.key_ttl()
    }

    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String> {
        self.0.prepare(attempt)
    }

    fn takes_key(&self, attempt: &Attempt) -> bool {
        self.0.takes_key(attempt)
    }

    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>> {
        self.0.readdress(attempt)
    }

    async fn probe(&self) -> bool {
        self.0.probe().await
    }
}

//! An event as it arrives, and as its handler sees it.

use std::sync::Arc;

use bytes::Bytes;

use crate::model::trace::Trace;

/// One delivery of an event, as a broker or a webhook hands it over.
#[derive(Clone, Debug)]
#[must_use]
pub struct Delivery {
    pub(super) id: Result<String, String>,
    pub(super) headers: Arc<Vec<(String, String)>>,
    pub(super) body: Bytes,
    span: Option<Trace>,
}

impl Delivery {
    /// `id` comes from the producer, and is the same in every delivery. An id of over 500 bytes is stored as its start
    /// plus a digest of the whole id.
    pub fn new(id: impl Into<String>, body: impl Into<Bytes>) -> Self {
        Self { id: Ok(id.into()), headers: Arc::default(), body: body.into(), span: None }
    }

    /// An event whose id could not be found, for the reason `why`. It will be kept as rejected.
    pub fn unidentified(why: impl Into<String>, body: impl Into<Bytes>) -> Self {
        Self { id: Err(why.into()), headers: Arc::default(), body: body.into(), span: None }
    }

    /// Adds a header. Headers are stored with a rejected event, so leave credentials out.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.headers).push((name.into(), value.into()));
        self
    }

    /// The W3C trace context of the span that handles this delivery, for its effects. By default they get the context
    /// in the delivery's headers.
    pub fn in_span(self, traceparent: &str, tracestate: Option<&str>) -> Self {
        Self { span: Trace::new(traceparent, tracestate), ..self }
    }

    pub(super) fn trace(&self) -> Option<Trace> {
        let header = |wanted: &str| {
            let is_wanted = |name: &str| matches!(name.strip_suffix(wanted), Some("" | "ce-" | "ce_"));
            self.headers.iter().find(|(name, _)| is_wanted(name)).map(|(_, value)| value.as_str())
        };
        self.span.clone().or_else(|| Trace::new(header("traceparent")?, header("tracestate")))
    }

    pub(super) fn event<T>(&self, id: &str, data: T) -> Event<T> {
        Event { id: id.to_owned(), headers: Arc::clone(&self.headers), data }
    }
}

/// An event that this consumer has not processed before.
#[derive(Clone, Debug)]
pub struct Event<T> {
    id: String,
    headers: Arc<Vec<(String, String)>>,
    data: T,
}

impl<T> Event<T> {
    /// The id to give the event's ledger entries and effects.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The event's body.
    pub fn data(&self) -> &T {
        &self.data
    }

    /// The names and values of the event's headers.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

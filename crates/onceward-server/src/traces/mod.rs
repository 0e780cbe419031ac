//! Spans for requests, events and calls, sent over OTLP if the standard `OTEL_*` variables ask for that.
//!
//! The library only carries a trace's context from an event to its effects. When tracing is off, nothing is wrapped.

mod calls;
mod export;
mod requests;
mod span;

pub use self::calls::{effect_type, headers};
pub use self::export::Export;
pub use self::requests::{served, span_of};
pub use self::span::{Kind, Span};

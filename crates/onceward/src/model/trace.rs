//! Just enough of W3C Trace Context to pass it on.

use http::HeaderMap;

/// The standard asks that this much of a `tracestate` be passed on. PostgreSQL's `enqueue` has the same limit.
const MAX_STATE: usize = 512;

/// A `traceparent`, with its `tracestate`.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    pub parent: String,
    pub state: Option<String>,
}

impl Trace {
    /// `None` unless `parent` is a version 00 `traceparent`. The standard says to ignore an invalid value.
    pub fn new(parent: &str, state: Option<&str>) -> Option<Self> {
        id(parent)?;
        let is_state = |state: &&str| {
            (1..=MAX_STATE).contains(&state.len()) && state.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        };
        Some(Self { parent: parent.trim().to_owned(), state: state.filter(is_state).map(str::to_owned) })
    }

    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let states = headers.get_all("tracestate").into_iter().filter_map(|state| state.to_str().ok());
        Self::new(headers.get("traceparent")?.to_str().ok()?, Some(&Vec::from_iter(states).join(",")))
    }

    pub fn id(&self) -> Option<&str> {
        id(&self.parent)
    }
}

/// The trace's id, if `traceparent` is valid.
pub(crate) fn id(traceparent: &str) -> Option<&str> {
    let fields = || traceparent.trim().strip_prefix("00-").unwrap_or_default().split('-');
    let is_hex = |field: &str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    fields().next().filter(|_| fields().map(str::len).eq([32, 16, 2]) && fields().all(is_hex))
}

pub(crate) fn id_in(headers: &HeaderMap) -> Option<&str> {
    id(headers.get("traceparent")?.to_str().ok()?)
}

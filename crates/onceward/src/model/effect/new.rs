//! An effect on its way into the outbox.

use std::time::{Duration, SystemTime};

use onceward_util::json;
use serde::{Deserialize, Serialize};

use super::key::effect_key;
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::text::{self, MAX_EVENT_ID, MAX_ID, MAX_NAME};
use crate::model::time::Time;
use crate::model::trace::Trace;

const MAX_PAYLOAD: usize = 1024 * 1024;

/// Something that a provider must do once, identified by its type, event id and recipient.
#[derive(Clone, Debug)]
#[must_use]
pub struct Effect {
    kind: String,
    event_id: String,
    recipient: String,
    payload: String,
    ordering_key: Option<String>,
    not_before: Option<Time>,
    delay: Duration,
    trace: Option<Trace>,
}

impl Effect {
    /// An effect with no recipient and the payload `{}`.
    pub fn new(kind: impl Into<String>, event_id: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            event_id: event_id.into(),
            recipient: String::new(),
            payload: "{}".to_owned(),
            ordering_key: None,
            not_before: None,
            delay: Duration::ZERO,
            trace: None,
        }
    }

    /// Sets the payload: at most 1 MiB of JSON, nested at most 64 deep.
    pub fn json<T: Serialize + ?Sized>(self, payload: &T) -> Result<Self> {
        let payload = serde_json::to_string(payload)
            .map_err(|error| Error::invalid(format_args!("the payload is not JSON: {error}")))?;
        Ok(Self { payload, ..self })
    }

    /// Tells apart effects of one type and event. It is part of the key, which is kept for ever, so
    /// use a user id and put the address in the payload.
    pub fn recipient(self, recipient: impl Into<String>) -> Self {
        Self { recipient: recipient.into(), ..self }
    }

    /// Effects with the same ordering key run one at a time, in commit order. An unknown or failed effect blocks the
    /// later ones.
    pub fn ordering_key(self, key: impl Into<String>) -> Self {
        Self { ordering_key: Some(key.into()), ..self }
    }

    /// Delays the effect until the store's clock reads `time`.
    pub fn not_before(self, time: SystemTime) -> Self {
        Self { not_before: Some(time.into()), ..self }
    }

    /// Delays the effect for this long after it is enqueued.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// The W3C `traceparent` to pass to the provider. An invalid value is ignored.
    ///
    /// In a [`Tx`](crate::Tx), the default is that of the request or event being handled.
    pub fn traceparent(self, traceparent: &str) -> Self {
        Self { trace: Trace::new(traceparent, None), ..self }
    }

    /// The W3C `tracestate` to pass on. Call this after [`traceparent`](Self::traceparent). A value that is not
    /// printable ASCII, or is over 512 bytes, is ignored.
    pub fn tracestate(self, tracestate: &str) -> Self {
        Self { trace: self.trace.and_then(|trace| Trace::new(&trace.parent, Some(tracestate))), ..self }
    }

    pub(crate) fn or_trace(self, inherited: Option<&Trace>) -> Self {
        Self { trace: self.trace.or_else(|| inherited.cloned()), ..self }
    }

    /// The key that operators know the effect by: `type:event_id[:recipient]`, each part percent-encoded.
    pub fn key(&self) -> String {
        effect_key(&self.kind, &self.event_id, &self.recipient)
    }

    pub(crate) fn checked(self) -> Result<NewEffect> {
        text::check("effect type", &self.kind, MAX_NAME)?;
        text::check("event id", &self.event_id, MAX_EVENT_ID)?;
        if !self.recipient.is_empty() {
            text::check("recipient", &self.recipient, MAX_ID)?;
        }
        if let Some(key) = &self.ordering_key {
            text::check("ordering key", key, MAX_ID)?;
        }
        text::check("payload", &self.payload, MAX_PAYLOAD)?;
        let canonical = json::canonical(self.payload.as_bytes()).ok_or_else(|| {
            Error::invalid(format_args!(
                "the payload is nested more than {} deep, or holds half a surrogate pair",
                json::MAX_DEPTH
            ))
        })?;
        if self.payload.replace(r"\\", "").contains(r"\u0000") {
            return Err(Error::invalid(r"the payload contains \u0000, which cannot be stored"));
        }
        let key = self.key();
        let Self { kind, event_id, recipient, payload, ordering_key, not_before, delay, trace } = self;
        let digest = Digest::of("payload", &[&canonical]);
        Ok(NewEffect {
            key,
            kind,
            event_id,
            recipient,
            payload,
            digest,
            ordering_key,
            not_before,
            delay,
            trace,
        })
    }
}

/// An effect that has been checked against the limits of every store.
#[derive(Debug)]
pub(crate) struct NewEffect {
    pub key: String,
    pub kind: String,
    pub event_id: String,
    pub recipient: String,
    pub payload: String,
    pub digest: Digest,
    pub ordering_key: Option<String>,
    pub not_before: Option<Time>,
    pub delay: Duration,
    pub trace: Option<Trace>,
}

/// What enqueueing an effect did. None of these results aborts the caller's transaction.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Enqueued {
    /// The effect is new.
    Created,
    /// The effect was enqueued before, with the same payload.
    Duplicate,
    /// The effect was enqueued before with a different payload. The stored payload is kept.
    Conflict,
}

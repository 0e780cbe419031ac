//! What a remote worker is given, and what it gives back.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use super::ticket::Ticket;
use crate::error::{Error, Result};
use crate::model::effect::{Finding, Identity, Outcome, Policy, Progress};
use crate::model::time::{Time, millis};
use crate::outbox::worker::job::CallKind;
use crate::outbox::worker::shared::Shared;

/// A call for a remote worker to make.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct RemoteCall {
    /// Names the call in renewals and in its report. Start each token once.
    pub token: String,
    /// `send` or `lookup`.
    #[serde(rename = "kind")]
    pub call_kind: &'static str,
    /// The idempotency key for the provider.
    pub key: String,
    /// The effect's type.
    #[serde(rename = "type")]
    pub kind: String,
    /// The event that caused the effect.
    pub event_id: String,
    /// The effect's recipient, or an empty string.
    pub recipient: String,
    /// The effect's ordering key.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub ordering_key: Option<String>,
    /// The W3C `traceparent` of the request or event that caused the effect.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub traceparent: Option<String>,
    /// The W3C `tracestate` that came with it.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub tracestate: Option<String>,
    /// The effect's payload.
    #[cfg_attr(feature = "utoipa6", schema(value_type = Value))]
    pub payload: Box<RawValue>,
    /// Starts at 1, and rises with each operator's retry or forced resend.
    pub generation: u32,
    /// Starts at 1, and rises with each send.
    pub attempt: u32,
    /// Whether an earlier send under this key may have been applied.
    pub in_doubt: bool,
    /// The call must start, and be renewed, within this time of `waited_ms` after the poll was sent.
    pub lease_ms: i64,
    /// How long the provider may be at work on the call.
    pub timeout_ms: i64,
    /// How long the poll had waited when `lease_ms` was read.
    pub waited_ms: i64,
}

/// How a remote worker's call ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum CallEnd {
    /// A send was made.
    Sent(Outcome),
    /// A lookup was made.
    LookedUp(Finding),
    /// The handler never ran. This uses no attempt.
    NotStarted,
}

/// When a poll was answered.
#[derive(Clone, Copy)]
pub(super) struct Answered {
    pub now: Time,
    /// From the poll's arrival until just before `now` was read.
    pub waited: Duration,
}

impl RemoteCall {
    pub(super) fn new(
        shared: &Shared,
        ticket: Ticket,
        (identity, progress, policy): (&Identity, &Progress, &Policy),
        Answered { now, waited }: Answered,
    ) -> Result<Self> {
        let is_send = ticket.kind == CallKind::Send;
        let mut lease = progress.due_at.unwrap_or(now).since(now).min(shared.lease);
        if is_send && progress.doubt.is_some() {
            // The key window allows a repeat one timeout to reach the provider, however long the lease is.
            lease = lease.min((ticket.call.started_at + policy.timeout).since(now));
        }
        let payload = identity.payload.clone().unwrap_or_else(|| "null".to_owned());
        Ok(Self {
            token: ticket.sealed(&identity.key),
            call_kind: ticket.kind.as_str(),
            key: shared.provider_key(identity, progress),
            kind: identity.kind.clone(),
            event_id: identity.event_id.clone(),
            recipient: identity.recipient.clone(),
            ordering_key: identity.ordering_key.clone(),
            traceparent: identity.trace.as_ref().map(|trace| trace.parent.clone()),
            tracestate: identity.trace.as_ref().and_then(|trace| trace.state.clone()),
            payload: RawValue::from_string(payload).map_err(Error::store)?,
            generation: ticket.call.generation,
            attempt: ticket.call.attempt,
            in_doubt: progress.doubt.is_some(),
            lease_ms: millis(lease),
            timeout_ms: millis(policy.timeout),
            waited_ms: millis(waited),
        })
    }
}

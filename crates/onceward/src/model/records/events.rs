//! Events and consumers, as operators read them.

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::model::intent::Intent;
use crate::model::time::Time;

/// The state of a set-aside event.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventState {
    /// The event could not be processed.
    Rejected,
    /// The event's handler refused it.
    Refused,
    /// An operator has retried the event, and it needs no more action.
    Retried,
    /// An operator has decided that the event needs no action. It can still be retried.
    Dismissed,
    /// The event has the id of an earlier event, and would do something else.
    Conflict,
}

impl EventState {
    /// The state's name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::Refused => "refused",
            Self::Retried => "retried",
            Self::Dismissed => "dismissed",
            Self::Conflict => "conflict",
        }
    }
}

impl std::str::FromStr for EventState {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let state = [Self::Rejected, Self::Refused, Self::Conflict, Self::Retried, Self::Dismissed]
            .into_iter()
            .find(|state| state.as_str() == name);
        state.ok_or_else(|| {
            Error::invalid(format_args!("{name:?} is not rejected, refused, conflict, retried or dismissed"))
        })
    }
}

/// An event that was set aside.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = Event))]
#[non_exhaustive]
pub struct EventRecord {
    /// The number by which operators name this record.
    pub id: i64,
    /// The consumer that set the event aside.
    pub consumer: String,
    /// The id that the sender gave the event, if one was found.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub event_id: Option<String>,
    /// Why the event is kept.
    pub state: EventState,
    /// What went wrong the last time.
    pub reason: String,
    /// When the event was first set aside.
    pub received_at: Time,
    /// How many times the event was set aside.
    pub deliveries: i64,
    /// Whether retention or an erasure has cleared its headers, body and reason.
    pub cleared: bool,
}

/// An event that was set aside, with its headers and body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeptEvent {
    /// The event's record.
    pub record: EventRecord,
    /// The headers, as pairs of name and value.
    pub headers: Vec<(String, String)>,
    /// The body, byte for byte.
    pub body: Bytes,
}

/// Which events to list. The default is all that wait for an operator: rejected, refused or in conflict.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EventFilter {
    /// In this state.
    pub state: Option<EventState>,
    /// Of this consumer.
    pub consumer: Option<String>,
    /// With this id, as the sender gave it.
    pub event_id: Option<String>,
    /// First set aside within this long.
    pub since: Option<Duration>,
    /// Whose reason contains this text, ignoring case.
    pub error: Option<String>,
}

/// A mark: the record that a consumer has handled an event.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Arrival {
    /// The consumer that handled the event.
    pub consumer: String,
    /// The event's id.
    pub event_id: String,
    /// When the event was handled.
    pub accepted_at: Time,
    /// Whether the handler refused the event.
    pub refused: bool,
}

/// A consumer that cannot make progress in some process.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct StuckConsumer {
    /// The consumer's name.
    pub consumer: String,
    /// The cause, as that process reported it.
    pub reason: String,
    /// When the problem was first reported.
    pub since: Time,
}

/// What a consumer remembers of an event that it has handled.
#[derive(Debug)]
pub(crate) struct Mark {
    pub refused: bool,
    pub accepted_at: Time,
    /// What the event was to do. Only a consumer that plans its writes knows this.
    pub intent: Option<Intent>,
}

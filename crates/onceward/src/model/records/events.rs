//! Events and consumers, as operators read them.

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::model::intent::Intent;
use crate::model::time::Time;

/// Why an event is kept.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventState {
    /// It could not be processed.
    Rejected,
    /// Its handler said no.
    Refused,
    /// An operator has put it through again, and it needs nothing more.
    Retried,
    /// An operator has decided that it needs nothing. It can still be retried.
    Dismissed,
    /// It has the id of an earlier event, and would do something else.
    Conflict,
}

impl EventState {
    /// Its name in lower case.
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
    /// The number that operators know it by.
    pub id: i64,
    /// Who could not process it.
    pub consumer: String,
    /// The producer's id, if one was found.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub event_id: Option<String>,
    /// Why it is kept.
    pub state: EventState,
    /// What went wrong the last time.
    pub reason: String,
    /// When it was first set aside.
    pub received_at: Time,
    /// How often it was set aside.
    pub deliveries: i64,
}

/// An event that was set aside, with what arrived.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeptEvent {
    /// What became of it.
    pub record: EventRecord,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// Byte for byte.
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
    /// With this producer's id.
    pub event_id: Option<String>,
    /// First set aside within this long.
    pub since: Option<Duration>,
    /// Whose reason contains this, in any case.
    pub error: Option<String>,
}

/// A consumer's mark on an event.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Arrival {
    /// Who handled it.
    pub consumer: String,
    /// The event.
    pub event_id: String,
    /// When.
    pub accepted_at: Time,
    /// Whether the handler refused it.
    pub refused: bool,
}

/// A consumer that some process cannot get on with.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct StuckConsumer {
    /// Its name.
    pub consumer: String,
    /// Why, in that process's words.
    pub reason: String,
    /// When that was first reported.
    pub since: Time,
}

/// What a consumer remembers of an event that it has handled.
#[derive(Debug)]
pub(crate) struct Mark {
    pub refused: bool,
    pub accepted_at: Time,
    /// Only a planned consumer knows it.
    pub intent: Option<Intent>,
}

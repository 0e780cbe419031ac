//! Events that were not applied, kept whole.

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use super::connection::Connection;
use super::statement::statements;
use super::value::{Row, params};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::intent::Intent;
use crate::model::time::Time;

statements!("inbox.sql": SET_ASIDE, MARK_RETRIED, DISMISS, SUPERSEDE, FIND, LIST);

/// Why an event is kept.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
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
#[non_exhaustive]
pub struct EventRecord {
    /// The number that operators know it by.
    pub id: i64,
    /// Who could not process it.
    pub consumer: String,
    /// The producer's id, if one was found.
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

#[derive(Debug)]
pub(crate) struct NewEvent<'a> {
    pub consumer: &'a str,
    pub event_id: Option<&'a str>,
    pub state: EventState,
    pub reason: &'a str,
    pub headers: &'a [(String, String)],
    pub body: &'a Bytes,
    /// What a conflict would do. It is known by this, since its bytes may change between deliveries.
    pub intent: Option<Intent>,
    /// Whether a record that an operator has closed waits again.
    pub reopens: bool,
}

/// Keeps the event once, however often it is delivered.
pub(crate) async fn keep(db: &mut dyn Connection, event: &NewEvent<'_>) -> Result<()> {
    let NewEvent { consumer, event_id, state, reason, headers, body, intent, reopens } = *event;
    let headers = serde_json::to_string(headers).map_err(Error::store)?;
    let digest = match intent {
        Some(Intent { rules, writes }) => {
            Digest::of("conflict", &[&rules.to_be_bytes(), &writes.to_be_bytes()])
        }
        // With no id, the headers may be all that tells two events apart.
        None => Digest::of("event", &[event_id.unwrap_or(&headers).as_bytes(), body]),
    };
    db.run(&SET_ASIDE, &params![consumer, &digest, event_id, state.as_str(), reason, &headers, body, reopens])
        .await
}

/// Fails if someone else has done so first.
pub(crate) async fn mark_retried(db: &mut dyn Connection, id: i64, consumer: &str) -> Result<()> {
    let marked = db.first(&MARK_RETRIED, &params![id, consumer]).await?;
    marked
        .map(drop)
        .ok_or_else(|| Error::refused(format_args!("event {id} is not waiting for a retry by {consumer}")))
}

/// Whether it was waiting until now.
pub(crate) async fn dismiss(db: &mut dyn Connection, id: i64) -> Result<bool> {
    Ok(db.first(&DISMISS, &params![id]).await?.is_some())
}

/// Closes the records of an event that a later delivery has got through.
pub(crate) async fn supersede(
    db: &mut dyn Connection,
    consumer: &str,
    event_id: &str,
    body: &Bytes,
) -> Result<()> {
    db.run(&SUPERSEDE, &params![consumer, event_id, body]).await
}

pub(crate) async fn find(db: &mut dyn Connection, id: i64) -> Result<KeptEvent> {
    let row = db.first(&FIND, &params![id]).await?;
    let row = row.ok_or_else(|| Error::not_found(format_args!("there is no event {id}")))?;
    let headers = serde_json::from_str(&row.get::<String>("headers")?).map_err(Error::store)?;
    Ok(KeptEvent { record: record(&row)?, headers, body: row.get("body")? })
}

pub(crate) async fn list(
    db: &mut dyn Connection,
    filter: &EventFilter,
    after: i64,
    limit: usize,
) -> Result<Vec<EventRecord>> {
    let EventFilter { state, consumer, event_id, since, error } = filter;
    let state = state.map(EventState::as_str);
    let params = params![after, limit, state, consumer.as_ref(), event_id.as_ref(), *since, error.as_ref()];
    db.all(&LIST, &params).await?.iter().map(record).collect()
}

fn record(row: &Row) -> Result<EventRecord> {
    Ok(EventRecord {
        id: row.get("id")?,
        consumer: row.get("consumer")?,
        event_id: row.maybe("event_id")?,
        state: row.get::<String>("state")?.parse().map_err(Error::store)?,
        reason: row.get("reason")?,
        received_at: row.get("received_at")?,
        deliveries: row.get("deliveries")?,
    })
}

//! The marks of processed events, and the events that were set aside.

use bytes::Bytes;

use super::connection::{Connection, Dialect};
use super::statement::statements;
use super::tallies::{self, Tally};
use super::value::params;
use crate::error::Result;
use crate::model::digest::Digest;

statements!("inbox.sql": RECEIVE, READ_MARK, MARK_REFUSED, SET_ASIDE);

/// An event that a consumer could not process, whole.
#[derive(Debug)]
pub(crate) struct SetAside<'a> {
    pub consumer: &'a str,
    pub event_id: Option<&'a str>,
    pub refused: bool,
    pub reason: &'a str,
    /// A JSON array of name and value pairs.
    pub headers: &'a str,
    pub body: &'a Bytes,
}

/// Marks the event as processed. False if it was already; a racing duplicate waits for the first.
pub(crate) async fn receive(db: &mut dyn Connection, consumer: &str, event_id: &str) -> Result<bool> {
    let row = db.first(&RECEIVE, &params![consumer, event_id]).await?;
    let first_time = row.map_or(Ok(false), |row| row.get("first_time"))?;
    if !first_time && db.dialect() == Dialect::Sqlite {
        tallies::count(db, Tally::DuplicateEvents, consumer).await?;
    }
    Ok(first_time)
}

/// Whether the event was refused, or `None` if it has no mark.
pub(crate) async fn read_mark(
    db: &mut dyn Connection,
    consumer: &str,
    event_id: &str,
) -> Result<Option<bool>> {
    db.first(&READ_MARK, &params![consumer, event_id]).await?.map(|row| row.get("refused")).transpose()
}

pub(crate) async fn mark_refused(db: &mut dyn Connection, consumer: &str, event_id: &str) -> Result<()> {
    db.run(&MARK_REFUSED, &params![consumer, event_id]).await
}

/// Keeps the event once, however often it is delivered.
pub(crate) async fn set_aside(db: &mut dyn Connection, event: &SetAside<'_>) -> Result<()> {
    let SetAside { consumer, event_id, refused, reason, headers, body } = *event;
    let digest = Digest::of("event", &[event_id.unwrap_or_default().as_bytes(), body]);
    let state = if refused { "refused" } else { "rejected" };
    db.run(&SET_ASIDE, &params![consumer, &digest, event_id, state, reason, headers, body]).await
}

//! The marks of processed events.

use std::time::Duration;

use super::connection::{Connection, Dialect};
use super::statement::statements;
use super::tallies;
use super::value::params;
use crate::error::Result;
use crate::model::time::Time;

statements!("inbox.sql": RECEIVE, READ_MARK, MARK_REFUSED, FORGET_REFUSAL);

#[derive(Debug)]
pub(crate) struct Mark {
    pub refused: bool,
    pub accepted_at: Time,
}

/// Marks the event as processed, for ever or for a `window`. False if it was already; a racing
/// duplicate waits for the first.
pub(crate) async fn receive(
    db: &mut dyn Connection,
    consumer: &str,
    event_id: &str,
    window: Option<Duration>,
) -> Result<bool> {
    let row = db.first(&RECEIVE, &params![consumer, event_id, window]).await?;
    let first_time = row.map_or(Ok(false), |row| row.get("first_time"))?;
    if !first_time && db.dialect() == Dialect::Sqlite {
        tallies::count(db, tallies::DUPLICATE_EVENTS, consumer).await?;
    }
    Ok(first_time)
}

pub(crate) async fn read_mark(
    db: &mut dyn Connection,
    consumer: &str,
    event_id: &str,
) -> Result<Option<Mark>> {
    let row = db.first(&READ_MARK, &params![consumer, event_id]).await?;
    row.map(|row| Ok(Mark { refused: row.get("refused")?, accepted_at: row.get("accepted_at")? })).transpose()
}

pub(crate) async fn mark_refused(db: &mut dyn Connection, consumer: &str, event_id: &str) -> Result<()> {
    db.run(&MARK_REFUSED, &params![consumer, event_id]).await
}

/// The mark of an event that was processed stays.
pub(crate) async fn forget_refusal(db: &mut dyn Connection, consumer: &str, event_id: &str) -> Result<()> {
    db.run(&FORGET_REFUSAL, &params![consumer, event_id]).await
}

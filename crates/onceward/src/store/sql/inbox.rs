//! The marks of processed events.

use std::time::Duration;

use super::connection::{Connection, Dialect};
use super::statement::statements;
use super::tallies;
use super::value::{Row, params};
use crate::error::Result;
use crate::model::intent::Intent;
use crate::model::time::Time;

statements!("inbox.sql": RECEIVE, READ_MARK, ANY_MARK, STAMP, MARK_REFUSED, FORGET_REFUSAL);

#[derive(Debug)]
pub(crate) struct Mark {
    pub refused: bool,
    pub accepted_at: Time,
    /// Only a planned consumer knows it.
    pub intent: Option<Intent>,
}

impl Mark {
    pub(super) fn from_row(row: &Row) -> Result<Self> {
        let intent =
            row.maybe("rules")?.zip(row.maybe("writes")?).map(|(rules, writes)| Intent { rules, writes });
        Ok(Self { refused: row.get("refused")?, accepted_at: row.get("accepted_at")?, intent })
    }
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
    db.first(&READ_MARK, &params![consumer, event_id]).await?.as_ref().map(Mark::from_row).transpose()
}

pub(crate) async fn has_marks(db: &mut dyn Connection, consumer: &str) -> Result<bool> {
    Ok(db.first(&ANY_MARK, &params![consumer]).await?.is_some())
}

pub(crate) async fn stamp(
    db: &mut dyn Connection,
    consumer: &str,
    event_id: &str,
    intent: Intent,
) -> Result<()> {
    db.run(&STAMP, &params![consumer, event_id, intent.rules, intent.writes]).await
}

pub(crate) async fn mark_refused(db: &mut dyn Connection, consumer: &str, event_id: &str) -> Result<()> {
    db.run(&MARK_REFUSED, &params![consumer, event_id]).await
}

/// The mark of an event that was processed stays.
pub(crate) async fn forget_refusal(db: &mut dyn Connection, consumer: &str, event_id: &str) -> Result<()> {
    db.run(&FORGET_REFUSAL, &params![consumer, event_id]).await
}

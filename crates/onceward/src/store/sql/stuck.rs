//! Consumers that cannot consume, as each process reports them.

use std::time::Duration;

use serde::Serialize;

use super::connection::Connection;
use super::statement::statements;
use super::value::{Row, params};
use crate::error::Result;
use crate::model::time::Time;
use crate::model::token::Token;

statements!("inbox.sql": REPORT_STUCK, FORGET_STUCK, LIST_STUCK);

/// A report that has not been renewed for this long is of a process that has died.
const VALID_FOR: Duration = Duration::from_secs(10);

/// A consumer that some process cannot get on with.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StuckConsumer {
    /// Its name.
    pub consumer: String,
    /// Why, in that process's words.
    pub reason: String,
    /// When that was first reported.
    pub since: Time,
}

pub(crate) async fn report(
    db: &mut dyn Connection,
    process: Token,
    consumer: &str,
    reason: &str,
) -> Result<()> {
    db.run(&REPORT_STUCK, &params![process, consumer, reason]).await
}

/// Also forgets the reports of dead processes.
pub(crate) async fn forget(db: &mut dyn Connection, process: Token) -> Result<()> {
    db.run(&FORGET_STUCK, &params![process, VALID_FOR]).await
}

/// The oldest report of each consumer.
pub(crate) async fn list(db: &mut dyn Connection) -> Result<Vec<StuckConsumer>> {
    let read = |row: &Row| {
        Ok(StuckConsumer {
            consumer: row.get("consumer")?,
            reason: row.get("reason")?,
            since: row.get("since")?,
        })
    };
    let mut stuck =
        db.all(&LIST_STUCK, &params![VALID_FOR]).await?.iter().map(read).collect::<Result<Vec<_>>>()?;
    stuck.dedup_by(|later, first| later.consumer == first.consumer);
    Ok(stuck)
}

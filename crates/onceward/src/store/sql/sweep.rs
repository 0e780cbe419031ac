//! Removing what has expired. Nothing depends on it for correctness: readers check expiry themselves.

use std::sync::Arc;
use std::time::Duration;

use super::connection::Purpose;
use super::statement::{Statement, statements};
use super::value::params;
use super::{Sql, tallies};
use crate::error::Result;

statements!("requests.sql": SWEEP_KEYS, SWEEP_HARMLESS);
statements!("locks.sql": SWEEP_LOCKS);
statements!("inbox.sql": SWEEP_MARKS);

const INTERVAL: Duration = Duration::from_secs(5);
const SHRINK_INTERVAL: Duration = Duration::from_secs(2);
/// Rows in one transaction: few enough that requests get their turn on SQLite's one writer.
pub(super) const CHUNK: usize = 1000;

pub(crate) async fn run(sql: Arc<Sql>) {
    loop {
        tokio::time::sleep(INTERVAL).await;
        if let Err(error) = once(&sql).await {
            tracing::debug!(%error, "sweeping failed, and will be tried again");
        }
    }
}

/// Gives back idle connections, or the room that SQLite's log has taken.
pub(crate) async fn shrink(sql: Arc<Sql>) {
    loop {
        tokio::time::sleep(SHRINK_INTERVAL).await;
        if let Err(error) = sql.backend.shrink().await {
            tracing::debug!(%error, "shrinking failed, and will be tried again");
        }
    }
}

pub(crate) async fn once(sql: &Sql) -> Result<()> {
    drain(sql, &SWEEP_KEYS).await?;
    drain(sql, &SWEEP_HARMLESS).await?;
    drain(sql, &SWEEP_LOCKS).await?;
    drain(sql, &SWEEP_MARKS).await?;
    tallies::fold(sql).await
}

async fn drain(sql: &Sql, statement: &'static Statement) -> Result<()> {
    loop {
        let mut session = sql.open(Purpose::Write).await?;
        let swept = session.connection().all(statement, &params![CHUNK]).await?.len();
        session.commit().await?;
        if swept < CHUNK {
            return Ok(());
        }
    }
}

//! Clearing the contents of closed effects and events, for retention and erasure. What stops duplicates stays.

use std::time::Duration;

use super::connection::Connection;
use super::statement::statements;
use super::value::{column, params};
use crate::error::Result;

statements!("clearing.sql": RENEW_RETENTION, EXPIRED_EFFECTS, EXPIRED_EVENTS);
statements!("clearing.sql": CLEAR_RESULTS, CLEAR_PAYLOADS, CLEAR_ATTEMPTS, CLEAR_EVENTS, FORGET_CLOSINGS);

pub(crate) async fn renew_retention(db: &mut dyn Connection, retention: Duration) -> Result<()> {
    db.run(&RENEW_RETENTION, &params![retention]).await
}

pub(crate) async fn effects(db: &mut dyn Connection, ids: &[i64]) -> Result<Vec<i64>> {
    // This locks the effects that are closed, so none of them can be reopened meanwhile.
    let closed: Vec<i64> = column(&db.batch(&CLEAR_RESULTS, ids.iter().map(|id| params![*id])).await?, "id")?;
    db.batch(&CLEAR_PAYLOADS, closed.iter().map(|id| params![*id])).await?;
    db.batch(&CLEAR_ATTEMPTS, closed.iter().map(|id| params![*id])).await?;
    Ok(closed)
}

pub(crate) async fn events(db: &mut dyn Connection, ids: &[i64]) -> Result<Vec<i64>> {
    let closed: Vec<i64> = column(&db.batch(&CLEAR_EVENTS, ids.iter().map(|id| params![*id])).await?, "id")?;
    db.batch(&FORGET_CLOSINGS, closed.iter().map(|id| params![*id])).await?;
    Ok(closed)
}

pub(super) async fn expired_effects(
    db: &mut dyn Connection,
    kind: &str,
    retention: Duration,
    limit: usize,
) -> Result<usize> {
    let ids: Vec<i64> = column(&db.all(&EXPIRED_EFFECTS, &params![kind, retention, limit]).await?, "id")?;
    Ok(effects(db, &ids).await?.len())
}

pub(super) async fn expired_events(
    db: &mut dyn Connection,
    retention: Duration,
    limit: usize,
) -> Result<usize> {
    let ids: Vec<i64> = column(&db.all(&EXPIRED_EVENTS, &params![retention, limit]).await?, "id")?;
    Ok(events(db, &ids).await?.len())
}

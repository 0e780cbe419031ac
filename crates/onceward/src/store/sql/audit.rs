//! The audit log, which the database keeps append-only.

use std::time::Duration;

use serde::Serialize;

use super::connection::Connection;
use super::statement::statements;
use super::value::{Row, params};
use crate::error::Result;
use crate::model::operator::Operator;
use crate::model::time::Time;

statements!("audit.sql": APPEND, LIST, LIST_BACK, LATEST, LIST_OF_EFFECT);

/// Who did what, when and why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditRecord {
    /// Rises with each entry.
    pub id: i64,
    /// When.
    pub at: Time,
    /// Who.
    pub operator: String,
    /// What, such as `effects.resend`.
    pub action: String,
    /// The key or name acted on.
    pub target: String,
    /// Why.
    pub reason: String,
    /// What it changed.
    pub detail: String,
}

/// Which audit records to list. The default is all, oldest first.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditFilter {
    /// Recorded within this long before now.
    pub since: Option<Duration>,
    /// List from the newest back.
    pub newest_first: bool,
}

pub(crate) async fn append(
    db: &mut dyn Connection,
    operator: &Operator,
    action: &str,
    target: &str,
    detail: &str,
) -> Result<()> {
    db.run(&APPEND, &params![&operator.name, action, target, &operator.reason, detail]).await
}

pub(crate) async fn list(
    db: &mut dyn Connection,
    filter: &AuditFilter,
    after: i64,
    limit: usize,
) -> Result<Vec<AuditRecord>> {
    let (statement, after) =
        if filter.newest_first { (&LIST_BACK, super::from_the_end(after)) } else { (&LIST, after) };
    db.all(statement, &params![after, limit, filter.since]).await?.iter().map(entry).collect()
}

pub(crate) async fn of_effect(db: &mut dyn Connection, key: &str, limit: usize) -> Result<Vec<AuditRecord>> {
    db.all(&LIST_OF_EFFECT, &params![key, limit]).await?.iter().map(entry).collect()
}

/// The last time that this was done to `target`.
pub(crate) async fn latest(
    db: &mut dyn Connection,
    action: &str,
    target: &str,
) -> Result<Option<AuditRecord>> {
    Ok(recent(db, action, target, 1).await?.pop())
}

/// The last `limit` times, newest first.
pub(crate) async fn recent(
    db: &mut dyn Connection,
    action: &str,
    target: &str,
    limit: usize,
) -> Result<Vec<AuditRecord>> {
    db.all(&LATEST, &params![target, action, limit]).await?.iter().map(entry).collect()
}

fn entry(row: &Row) -> Result<AuditRecord> {
    Ok(AuditRecord {
        id: row.get("id")?,
        at: row.get("at")?,
        operator: row.get("operator")?,
        action: row.get("action")?,
        target: row.get("target")?,
        reason: row.get("reason")?,
        detail: row.get("detail")?,
    })
}

//! The audit log, which the database keeps append-only.

use serde::Serialize;

use super::connection::Connection;
use super::statement::statements;
use super::value::params;
use crate::error::Result;
use crate::model::operator::Operator;
use crate::model::time::Time;

statements!("audit.sql": APPEND, LIST);

/// Who did what, when and why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditEntry {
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

pub(crate) async fn append(
    db: &mut dyn Connection,
    operator: &Operator,
    action: &str,
    target: &str,
    detail: &str,
) -> Result<()> {
    db.run(&APPEND, &params![&operator.name, action, target, &operator.reason, detail]).await
}

/// Oldest first.
pub(crate) async fn list(db: &mut dyn Connection, after: i64, limit: usize) -> Result<Vec<AuditEntry>> {
    let rows = db.all(&LIST, &params![after, limit]).await?;
    let entry = |row: &super::value::Row| {
        Ok(AuditEntry {
            id: row.get("id")?,
            at: row.get("at")?,
            operator: row.get("operator")?,
            action: row.get("action")?,
            target: row.get("target")?,
            reason: row.get("reason")?,
            detail: row.get("detail")?,
        })
    };
    rows.iter().map(entry).collect()
}

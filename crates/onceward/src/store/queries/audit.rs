//! Reading the audit log.

use crate::error::Result;
use crate::model::records::{AuditFilter, AuditRecord};
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("audit.sql": LIST, LIST_BACK, LATEST, LIST_OF_EFFECT);

impl dyn Operations {
    pub async fn audit_log(
        &mut self,
        filter: &AuditFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<AuditRecord>> {
        let (statement, after) = if filter.newest_first {
            (&LIST_BACK, if after == 0 { i64::MAX } else { after })
        } else {
            (&LIST, after)
        };
        self.sql().all(statement, &params![after, limit, filter.since]).await?.iter().map(entry).collect()
    }

    pub async fn audit_of_effect(&mut self, key: &str, limit: usize) -> Result<Vec<AuditRecord>> {
        self.sql().all(&LIST_OF_EFFECT, &params![key, limit]).await?.iter().map(entry).collect()
    }

    /// The most recent `action` on `target`.
    pub async fn latest_action(&mut self, action: &str, target: &str) -> Result<Option<AuditRecord>> {
        Ok(self.recent_actions(action, target, 1).await?.pop())
    }

    /// The last `limit` records of `action` on `target`, newest first.
    pub async fn recent_actions(
        &mut self,
        action: &str,
        target: &str,
        limit: usize,
    ) -> Result<Vec<AuditRecord>> {
        self.sql().all(&LATEST, &params![target, action, limit]).await?.iter().map(entry).collect()
    }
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

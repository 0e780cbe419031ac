//! Reading the audit log.

use super::pattern;
use crate::error::Result;
use crate::model::records::{AuditFilter, AuditRecord};
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("audit.sql": LIST, LIST_BACK, LIST_OF_TARGET, LIST_OF_TARGET_BACK);

impl dyn Operations {
    pub async fn audit_log(
        &mut self,
        filter: &AuditFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<AuditRecord>> {
        let AuditFilter { since, operator, action, target, text, newest_first } = filter;
        let (statement, after) = match (target, newest_first) {
            (None, false) => (&LIST, after),
            (Some(_), false) => (&LIST_OF_TARGET, after),
            (None, true) => (&LIST_BACK, if after == 0 { i64::MAX } else { after }),
            (Some(_), true) => (&LIST_OF_TARGET_BACK, if after == 0 { i64::MAX } else { after }),
        };
        let text = text.as_deref().map(pattern::containing);
        let params =
            params![after, limit, *since, operator.as_ref(), action.as_ref(), target.as_ref(), text.as_ref()];
        self.sql().all(statement, &params).await?.iter().map(entry).collect()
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
        self.audit_log(&AuditFilter { newest_first: true, ..AuditFilter::on(action, target) }, 0, limit).await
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

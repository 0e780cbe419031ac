//! `onceward audit`.

use anyhow::Result;
use onceward::admin::{AuditFilter, AuditRecord, MAX_PAGE};

use super::context::Context;

pub async fn run(context: &Context) -> Result<()> {
    let admin = context.existing_admin().await?;
    let filter = AuditFilter::default();
    let page = async |last: Option<&AuditRecord>| {
        admin.audit(&filter, last.map_or(0, |entry| entry.id), MAX_PAGE).await
    };
    let row = |entry: &AuditRecord| {
        let AuditRecord { at, operator, action, target, reason, detail, .. } = entry.clone();
        [at.to_string(), operator, action, target, reason, detail]
    };
    context.print_list(page, ["AT", "OPERATOR", "ACTION", "TARGET", "REASON", "DETAIL"], row).await
}

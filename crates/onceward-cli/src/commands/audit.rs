//! `onceward audit`.

use anyhow::Result;
use onceward::admin::{AuditFilter, AuditRecord, MAX_PAGE};
use onceward_server::config::values::Span;

use super::context::Context;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Only actions recorded in the last DURATION, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
}

pub async fn run(context: &Context, options: &Options) -> Result<()> {
    let admin = context.existing_admin().await?;
    let mut filter = AuditFilter::default();
    filter.since = options.since.map(|since| since.0);
    let page = async |last: Option<&AuditRecord>| {
        admin.audit(&filter, last.map_or(0, |entry| entry.id), MAX_PAGE).await
    };
    let row = |entry: &AuditRecord| {
        let AuditRecord { at, operator, action, target, reason, detail, .. } = entry.clone();
        [at.to_string(), operator, action, target, reason, detail]
    };
    context.print_list(page, ["AT", "OPERATOR", "ACTION", "TARGET", "REASON", "DETAIL"], row).await
}

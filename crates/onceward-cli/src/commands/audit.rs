//! `onceward audit`.

use anyhow::Result;
use onceward::admin::{AuditFilter, AuditRecord, MAX_PAGE};
use onceward_server::config::values::Span;

use super::context::{Context, not_empty};
use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Only actions recorded in the last DURATION, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
    /// Only this operator's actions
    #[arg(long, value_name = "NAME", value_parser = not_empty)]
    operator: Option<String>,
    /// Only this action, such as effects.resend, or this group, such as effects
    #[arg(long, value_parser = not_empty)]
    action: Option<String>,
    /// Only actions on this key or name
    #[arg(long, value_name = "KEY", value_parser = not_empty)]
    target: Option<String>,
    /// Only actions whose target, reason or detail contains this text
    #[arg(long, value_parser = not_empty)]
    text: Option<String>,
}

pub async fn run(context: &Context, options: &Options) -> Result<()> {
    let admin = context.existing_admin().await?;
    let mut filter = AuditFilter::default();
    filter.since = options.since.map(|since| since.0);
    (filter.operator, filter.action) = (options.operator.clone(), options.action.clone());
    (filter.target, filter.text) = (options.target.clone(), options.text.clone());
    let page = async |last: Option<&AuditRecord>| {
        admin.audit(&filter, last.map_or(0, |entry| entry.id), MAX_PAGE).await
    };
    let row = |entry: &AuditRecord| {
        let AuditRecord { at, operator, action, target, reason, detail, .. } = entry.clone();
        [at.to_string(), operator, action, target, reason, detail]
    };
    context.print_list(page, ["AT", "OPERATOR", "ACTION", "TARGET", "REASON", "DETAIL"], row).await
}

/// The actions on one record.
pub fn print_actions(actions: &[AuditRecord]) -> Result<()> {
    actions.iter().try_for_each(|AuditRecord { action, operator, at, reason, .. }| {
        terminal::say(format_args!("{action} by {operator} at {at}: {reason}"))
    })
}

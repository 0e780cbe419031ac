//! `onceward status`.

use anyhow::Result;
use onceward::admin::{Admin, Overview, TypeHealth};
use onceward_server::admin::actions::status::{Level, Status, age};

use super::context::Context;
use crate::terminal::{self, cell};

const ERRORS_SHOWN: usize = 5;

pub async fn run(context: &Context) -> Result<()> {
    let (db, keys) = context.config_with_data()?.open_stores().await?;
    let status = Status::read(&Admin::new(&db).key_store(keys)).await?;
    context.print(&status, || {
        if status.attention.is_empty() {
            terminal::say("Nothing needs attention.")?;
        }
        for item in &status.attention {
            let mark = if item.level == Level::Critical { "!!" } else { " !" };
            terminal::say(format_args!(
                "{mark} {}\n     {}",
                item.message,
                item.command.replace('\n', "\n     ")
            ))?;
        }
        print_tables(&status.overview)
    })
}

fn print_tables(overview: &Overview) -> Result<()> {
    if overview.types.is_empty() {
        return Ok(());
    }
    let row = |health: &TypeHealth| {
        let TypeHealth { kind, provider, pending, sending, unknown, partial, failed, succeeded, .. } = health;
        let [pending, sending, unknown, partial, failed, succeeded] =
            [pending, sending, unknown, partial, failed, succeeded].map(i64::to_string);
        [
            kind.clone(),
            cell(provider.as_ref()),
            pending,
            sending,
            unknown,
            partial,
            failed,
            succeeded,
            age(health.oldest_pending_age_seconds),
        ]
    };
    terminal::say("")?;
    terminal::table(
        ["TYPE", "PROVIDER", "PENDING", "SENDING", "UNKNOWN", "PARTIAL", "FAILED", "SUCCEEDED", "OLDEST"],
        overview.types.iter().map(row),
    )?;

    let errors = Vec::from_iter(overview.providers.iter().flat_map(|health| {
        health.errors.iter().take(ERRORS_SHOWN).map(|group| {
            [
                health.provider.name.clone(),
                group.count.to_string(),
                group.state.to_string(),
                group.since.to_string(),
                group.error.clone(),
            ]
        })
    }));
    if errors.is_empty() {
        return Ok(());
    }
    terminal::say("")?;
    terminal::table(["PROVIDER", "EFFECTS", "STATE", "WAITING SINCE", "LAST ERROR"], errors)
}

//! `onceward erase`.

use anyhow::{Result, ensure};
use clap::Args;
use onceward::admin::{Admin, Erased, Erasure, Unsettled};
use onceward_server::names::first_name;

use super::context::{Context, KEYS_SHOWN, OperatorFlags, not_empty};
use crate::terminal;

const WHAT_REMAINS: &str =
    "Keys, event ids, recipients, ledger entries and audit rows remain, so a repeat is still a duplicate.";

#[derive(Debug, Args)]
#[command(after_help = r#"Examples:
  onceward erase --recipient user-100 --dry-run --operator mina --reason "ticket 4711"
  onceward erase --containing 010-5550-0123 --operator mina --reason "ticket 4711""#)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    flags: OperatorFlags,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
struct Subject {
    /// This recipient's effects, and the set-aside events that caused them
    #[arg(long, value_name = "ID", value_parser = not_empty)]
    recipient: Option<String>,
    /// This event's effects and set-aside records
    #[arg(long, value_name = "ID", value_parser = not_empty)]
    event_id: Option<String>,
    /// Every effect, set-aside event and saved answer that holds this text. This reads every record
    #[arg(long, value_name = "TEXT", value_parser = not_empty, allow_hyphen_values = true)]
    containing: Option<String>,
}

pub async fn run(context: &Context, Options { subject, flags }: Options) -> Result<()> {
    let by = flags.operator()?;
    let what = match subject {
        Subject { recipient: Some(id), .. } => Erasure::Recipient(id),
        Subject { event_id: Some(id), .. } => Erasure::EventId(id),
        Subject { containing, .. } => Erasure::Containing(containing.unwrap_or_default()),
    };
    let (db, keys) = context.config_with_data()?.open_stores().await?;
    let mut admin = Admin::new(&db).key_store(keys).dry_run(flags.dry_run);
    let names = admin.names().await?;
    for (name, consumer) in context.file()?.outline()?.consumers {
        admin = admin.prefix(first_name(&names, &name).unwrap_or(&name), consumer.prefix);
    }
    let erased = admin.erase(&what, &by).await?;
    context.print(&erased, || print(&erased, flags.dry_run))?;
    if !matches!(what, Erasure::Containing(_)) {
        terminal::eprint(
            "note",
            "only --containing finds saved answers, and a person's events that made no effect",
        );
    }
    let left = erased.unsettled.len();
    ensure!(
        left == 0,
        "{left} unsettled records hold the only copy of their work; settle, cancel or dismiss them, and erase again"
    );
    Ok(())
}

fn print(Erased { effects, events, requests, unsettled, .. }: &Erased, dry_run: bool) -> Result<()> {
    let events = Vec::from_iter(events.iter().map(|number| format!("#{number}")));
    for (what, names) in [("effects", effects), ("set-aside events", &events), ("saved answers", requests)] {
        let more = if names.len() > KEYS_SHOWN { " … (--json has them all)" } else { "" };
        let shown = names[..names.len().min(KEYS_SHOWN)].join(" ");
        let line = format!(
            "{} {what}: {}  {shown}{more}",
            if dry_run { "Would clear" } else { "Cleared" },
            names.len()
        );
        terminal::say(line.trim_end())?;
    }
    for Unsettled { kind, name, state, .. } in unsettled {
        terminal::say(format_args!("Skipped: the {kind} {name} is {state}."))?;
    }
    terminal::say(if dry_run { "Nothing was changed." } else { WHAT_REMAINS })
}

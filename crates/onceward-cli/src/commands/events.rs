//! `onceward events`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use onceward::ErrorKind;
use onceward::admin::{Admin, EventFilter, EventRecord, EventState, MAX_PAGE};
use onceward_server::admin::actions::events::{self, Acted, Detail};
use onceward_server::admin::actions::exists;
use onceward_server::config::values::Span;
use onceward_server::consumers::Consumers;
use onceward_server::names::{self, Stores};
use onceward_server::usage::usage;

use super::context::{Context, OperatorFlags, not_empty, read_keys};
use super::{audit, rehearsal};
use crate::terminal::{self, cell};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List the events that wait for an operator, oldest first
    List(Selection),
    /// Show one event, with its headers and body
    Show {
        /// The event's number in `events list`, or its event id
        id: String,
        /// Print only its body, byte for byte
        #[arg(long)]
        body: bool,
    },
    /// Put events through their consumer again, under the current config
    Retry {
        #[command(flatten)]
        chosen: Chosen,
        /// Apply a conflict as a new event with this id
        #[arg(long, value_name = "ID", requires = "id", conflicts_with_all = ["selection", "keys_from"], value_parser = not_empty)]
        as_id: Option<String>,
    },
    /// Record that events need no action. They are kept for `retention`, but no longer listed by default
    Dismiss(Chosen),
    /// Show the id, entries and requests that a body would cause. Nothing is written or sent
    Try(rehearsal::Options),
}

#[derive(Debug, Args)]
#[group(id = "selection")]
pub struct Selection {
    /// rejected, refused, conflict, retried or dismissed [default: the first three]
    #[arg(long)]
    state: Option<EventState>,
    /// Only this consumer's events
    #[arg(long, value_name = "NAME", value_parser = not_empty)]
    consumer: Option<String>,
    /// Only events with this id
    #[arg(long, value_name = "ID", value_parser = not_empty)]
    event_id: Option<String>,
    /// Only events set aside in the last DURATION, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
    /// Only events whose reason contains this text
    #[arg(long, value_name = "TEXT", value_parser = not_empty)]
    error: Option<String>,
}

#[derive(Debug, Args)]
pub struct Chosen {
    /// The event's number in `events list`, or its event id
    #[arg(required_unless_present_any = ["selection", "keys_from"], conflicts_with_all = ["selection", "keys_from"])]
    id: Option<String>,
    /// A file with a number or an event id on each line
    #[arg(long, value_name = "FILE", conflicts_with = "selection")]
    keys_from: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    flags: OperatorFlags,
}

impl Selection {
    fn filter(&self) -> EventFilter {
        let mut filter = EventFilter::default();
        (filter.state, filter.since) = (self.state, self.since.map(|since| since.0));
        (filter.consumer, filter.error) = (self.consumer.clone(), self.error.clone());
        filter.event_id.clone_from(&self.event_id);
        filter
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::List(selection) => list(context, &selection.filter()).await,
        Command::Show { id, body } => show(context, &id, body).await,
        Command::Retry { chosen, as_id } => retry(context, &chosen, as_id.as_deref()).await,
        Command::Dismiss(options) => dismiss(context, &options).await,
        Command::Try(options) => rehearsal::run(context, options).await,
    }
}

async fn list(context: &Context, filter: &EventFilter) -> Result<()> {
    let admin = context.existing_admin().await?;
    let page = async |last: Option<&EventRecord>| {
        admin.events(filter, last.map_or(0, |event| event.id), MAX_PAGE).await
    };
    context.print_list(page, TITLES, row).await
}

const TITLES: [&str; 6] = ["ID", "CONSUMER", "EVENT ID", "STATE", "RECEIVED", "REASON"];

fn row(event: &EventRecord) -> [String; 6] {
    let EventRecord { id, consumer, event_id, state, received_at, reason, cleared, .. } = event.clone();
    let reason = if cleared { "(cleared)".to_owned() } else { reason };
    [id.to_string(), consumer, cell(event_id), state.as_str().to_owned(), received_at.to_string(), reason]
}

async fn show(context: &Context, name: &str, only_body: bool) -> Result<()> {
    let admin = context.existing_admin().await?;
    let event = admin.event(number(&admin, name).await?).await?;
    if only_body {
        return terminal::write(&event.body);
    }
    let detail = Detail::of(&admin, event).await?;
    context.print(&detail, || {
        let record = ["id", "consumer", "event id", "state", "received", "reason"]
            .into_iter()
            .zip(row(&detail.record));
        let headers = detail.headers.iter().map(|(name, value)| ("header", format!("{name}: {value}")));
        let body = [
            ("body", cell(detail.decoded_body.as_ref().or(detail.body.as_ref()))),
            ("body, base64", cell(detail.body_base64.as_ref())),
        ];
        terminal::fields(record.chain(headers).chain(body))?;
        audit::print_actions(&detail.audit)
    })
}

/// The number of the record that `name` means. `#7` is always a number. A plain name may be a number or an event id,
/// and must match only one record.
async fn number(admin: &Admin, name: &str) -> Result<i64> {
    if let Some(Ok(number)) = name.strip_prefix('#').map(str::parse) {
        return Ok(number);
    }
    let mut fitting = Vec::new();
    // Records that need attention take precedence over the same event's dismissed or retried records.
    for state in [None, Some(EventState::Dismissed), Some(EventState::Retried)] {
        let mut filter = EventFilter::default();
        (filter.event_id, filter.state) = (Some(name.to_owned()), state);
        fitting.extend(admin.events(&filter, 0, 2).await?.iter().map(|event| event.id));
        if !fitting.is_empty() {
            break;
        }
    }
    match (name.parse(), &fitting[..]) {
        (Ok(number), []) => Ok(number),
        (Ok(number), others) if others != [number] && exists(admin.event(number).await)? => {
            bail!("{name} is one event's number and another's event id; write '#{name}' or --event-id {name}")
        }
        (_, [only]) => Ok(*only),
        (_, []) => bail!("no event that was set aside has the id {name:?}"),
        _ => bail!("several events have the id {name:?}; give the number from `onceward events list`"),
    }
}

/// The numbers of the chosen events. All are found before any is retried, since a retry can add to the list.
async fn numbers(admin: &Admin, options: &Chosen) -> Result<Vec<i64>> {
    let mut numbers = Vec::new();
    if let Some(file) = &options.keys_from {
        for name in &read_keys(file)? {
            numbers.push(number(admin, name).await?);
        }
    } else if let Some(name) = &options.id {
        numbers.push(number(admin, name).await?);
    } else {
        let filter = options.selection.filter();
        while let page @ [_, ..] =
            &admin.events(&filter, numbers.last().copied().unwrap_or(0), MAX_PAGE).await?[..]
        {
            numbers.extend(page.iter().map(|event| event.id));
        }
    }
    Ok(numbers)
}

async fn retry(context: &Context, options: &Chosen, as_id: Option<&str>) -> Result<()> {
    let (by, config) = (options.flags.operator()?, context.file()?.whole()?);
    let db = context.config_with_data()?.open_database().await?;
    let stores = Stores::new(&db, (&db).into(), options.flags.dry_run);
    let admin = &stores.database;
    // A retry handles events as `serve` would, so the config must pass the same check of remembered names.
    let stored = names::remember_consumers(&config, &stores).await?;
    let consumers = Consumers::new(&config, &db, &stored).map_err(usage)?;
    let mut results = Vec::new();
    for id in numbers(admin, options).await? {
        let event = admin.event(id).await?;
        match events::check_retry(&event.record, as_id) {
            Err(_) if options.id.is_none() => continue,
            checked => checked?,
        }
        let acted =
            events::retry(consumers.of(&event.record)?, event, as_id, &by, options.flags.dry_run).await?;
        results.push(announced(context, acted));
    }
    sum_up(context, options, &results)?;
    let left =
        results.iter().filter(|acted| matches!(acted.result, "rejected" | "refused" | "conflict")).count();
    ensure!(left == 0, "{left} of {} are still rejected, refused or in conflict", results.len());
    Ok(())
}

async fn dismiss(context: &Context, options: &Chosen) -> Result<()> {
    let (by, admin) = (options.flags.operator()?, context.existing_admin().await?);
    let mut results = Vec::new();
    for id in numbers(&admin, options).await? {
        match events::dismiss(&admin, id, &by, options.flags.dry_run).await {
            Err(error) if error.kind() == ErrorKind::Refused && options.id.is_none() => {}
            acted => results.push(announced(context, acted?)),
        }
    }
    sum_up(context, options, &results)
}

fn announced(context: &Context, acted: Acted) -> Acted {
    if !context.json {
        let reason = acted.reason.as_ref().map(|reason| format!(": {reason}"));
        // The remaining events must be handled even if standard output is closed.
        let _ = terminal::say(format_args!(
            "event {}: {}{}",
            acted.id,
            acted.result.replace('_', " "),
            cell(reason)
        ));
    }
    acted
}

fn sum_up(context: &Context, options: &Chosen, results: &[Acted]) -> Result<()> {
    match results {
        [only] if options.id.is_some() => context.print(only, || Ok(())),
        all => context.print(&all, || terminal::say(format_args!("{} in all", all.len()))),
    }
}

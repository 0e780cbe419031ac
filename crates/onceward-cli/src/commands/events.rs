//! `onceward events`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::{Args, Subcommand};
use onceward::admin::{Admin, EventFilter, EventRecord, EventState, MAX_PAGE};

use super::context::{Context, Order, read_keys};
use crate::api::events::Detail;
use crate::config::values::Span;
use crate::consumers::{Consumers, Retried};
use crate::terminal::{self, cell};
use crate::usage;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List rejected and refused events, oldest first
    List(Selection),
    /// Show one event whole
    Show {
        /// Its number in the list, or its event id
        id: String,
        /// Print only its body, byte for byte
        #[arg(long)]
        body: bool,
    },
    /// Put events through their consumer again, under today's config
    Retry(Retry),
}

#[derive(Debug, Args)]
#[group(id = "selection")]
pub struct Selection {
    /// rejected, refused or retried [default: the first two]
    #[arg(long)]
    state: Option<EventState>,
    #[arg(long, value_name = "NAME")]
    consumer: Option<String>,
    /// Set aside within this long, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
    /// Whose reason contains this
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
}

#[derive(Debug, Args)]
pub struct Retry {
    /// Its number in the list, or its event id
    #[arg(required_unless_present_any = ["selection", "keys_from"], conflicts_with_all = ["selection", "keys_from"])]
    id: Option<String>,
    /// A file with one of those on each line
    #[arg(long, value_name = "FILE", conflicts_with = "selection")]
    keys_from: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    order: Order,
}

impl Selection {
    fn filter(&self) -> EventFilter {
        let mut filter = EventFilter::default();
        (filter.state, filter.since) = (self.state, self.since.map(|since| since.0));
        (filter.consumer, filter.error) = (self.consumer.clone(), self.error.clone());
        filter
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::List(selection) => list(context, &selection.filter()).await,
        Command::Show { id, body } => show(context, &id, body).await,
        Command::Retry(options) => retry(context, &options).await,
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
    let EventRecord { id, consumer, event_id, state, received_at, reason, .. } = event.clone();
    [id.to_string(), consumer, cell(event_id), state.as_str().to_owned(), received_at.to_string(), reason]
}

async fn show(context: &Context, name: &str, only_body: bool) -> Result<()> {
    let admin = context.existing_admin().await?;
    let event = admin.event(number(&admin, name).await?).await?;
    if only_body {
        return terminal::write(&event.body);
    }
    let detail = Detail::from(event);
    context.print(&detail, || {
        let record = ["id", "consumer", "event id", "state", "received", "reason"]
            .into_iter()
            .zip(row(&detail.record));
        let headers = detail.headers.iter().map(|(name, value)| ("header", format!("{name}: {value}")));
        let body =
            [("body", cell(detail.body.as_ref())), ("body, base64", cell(detail.body_base64.as_ref()))];
        terminal::fields(record.chain(headers).chain(body))
    })
}

/// Digits are always a number in the list, even if some event id is spelled the same.
async fn number(admin: &Admin, name: &str) -> Result<i64> {
    if let Ok(number) = name.parse() {
        return Ok(number);
    }
    let mut filter = EventFilter::default();
    filter.event_id = Some(name.to_owned());
    match &admin.events(&filter, 0, 2).await?[..] {
        [only] => Ok(only.id),
        [] => Err(anyhow!("no rejected or refused event has the id {name:?}")),
        _ => Err(anyhow!("several events have the id {name:?}; give the number from `onceward events list`")),
    }
}

/// All are found before any is retried, since a retry can add to the list.
async fn chosen(admin: &Admin, options: &Retry) -> Result<Vec<i64>> {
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

async fn retry(context: &Context, options: &Retry) -> Result<()> {
    let (by, config) = (options.order.operator()?, context.config_with_data()?);
    let db = config.open_database().await?;
    let (admin, consumers) = (Admin::new(&db), Consumers::new(&config, &db).map_err(usage)?);
    let mut results = Vec::new();
    for id in chosen(&admin, options).await? {
        let event = admin.event(id).await?;
        let consumer = consumers.of(&event.record)?;
        let retried = match event.record.state {
            EventState::Retried if options.id.is_some() => {
                return Err(anyhow!("event {id} has been retried already"));
            }
            EventState::Retried => continue,
            _ if options.order.dry_run => Retried { id, result: "would be retried", reason: None },
            _ => consumer.retry(event, &by).await?,
        };
        if !context.json {
            let reason = retried.reason.as_ref().map(|reason| format!(": {reason}"));
            terminal::say(format_args!("event {id}: {}{}", retried.result, cell(reason)))?;
        }
        results.push(retried);
    }
    match &results[..] {
        [only] if options.id.is_some() => context.print(only, || Ok(()))?,
        all => context.print(&all, || terminal::say(format_args!("{} in all", all.len())))?,
    }
    let left = results.iter().filter(|retried| matches!(retried.result, "rejected" | "refused")).count();
    ensure!(left == 0, "{left} of {} are still rejected or refused", results.len());
    Ok(())
}

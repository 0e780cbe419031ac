//! `onceward requests`.

use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use clap::Subcommand;
use onceward::admin::{Admin, MAX_PAGE, RequestFilter, RequestRecord, RequestState};
use serde_json::value::RawValue;

use super::context::{Context, Order, raw_json};
use crate::config::values::Span;
use crate::operations::Fact;
use crate::operations::requests::{self, Resolved, Which};
use crate::terminal::{self, cell};
use crate::usage;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List request keys
    List {
        /// processing, completed or unknown
        #[arg(long, value_parser = requests::state)]
        state: Option<RequestState>,
        /// Claimed within this long, such as 2h
        #[arg(long, value_name = "DURATION")]
        since: Option<Span>,
    },
    /// Show one request key
    Show(Which),
    /// Record whether an unknown request ran
    #[command(after_help = r#"Examples:
  onceward requests resolve order-7 --as not-applied --operator mina --reason "no charge at the bank"
  onceward requests resolve order-7 --as applied --status 201 --response '{"id":"ch_1"}' --operator mina --reason "found it""#)]
    Resolve {
        #[command(flatten)]
        which: Which,
        /// Whether it ran. If not, the next retry runs it
        #[arg(long = "as", value_name = "FACT")]
        fact: Fact,
        /// The body that retries get. With neither this nor --status, they get `already_done`
        #[arg(long, value_name = "JSON", value_parser = raw_json)]
        response: Option<Box<RawValue>>,
        /// The status that retries get [default: 200]
        #[arg(long)]
        status: Option<u16>,
        #[command(flatten)]
        order: Order,
    },
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let (db, keys) = context.config_with_data()?.open_stores().await?;
    let admin = Admin::new(&db).key_store(keys);
    match command {
        Command::List { state, since } => {
            let mut filter = RequestFilter::default();
            filter.state = state;
            filter.since = since.map(|since| since.0);
            let page = async |last: Option<&RequestRecord>| {
                admin.requests(&filter, last.map(RequestRecord::cursor).as_deref(), MAX_PAGE).await
            };
            context.print_list(page, TITLES, row).await
        }
        Command::Show(which) => {
            let request = find(&admin, &which, None).await?;
            context.print(&request, || show(&request))
        }
        Command::Resolve { which, fact, response, status, order } => {
            let resolution = requests::resolution(fact, response, status).map_err(usage)?;
            let (operator, request) =
                (order.operator()?, find(&admin, &which, Some(RequestState::Unknown)).await?);
            admin.dry_run(order.dry_run).resolve_request(&request, resolution, &operator).await?;
            let meaning =
                if fact == Fact::Applied { "retries will not run it" } else { "the next retry runs it" };
            let resolved = Resolved::new(request, fact, order.dry_run);
            context.print(&resolved, || {
                terminal::say(format_args!(
                    "{} {} {}: {meaning}.",
                    resolved.key,
                    order.tense(),
                    resolved.state
                ))
            })
        }
    }
}

/// The one record that `which` names. Of several, only those in the `preferred` state count.
async fn find(admin: &Admin, which: &Which, preferred: Option<RequestState>) -> Result<RequestRecord> {
    let found = requests::find(admin, which, preferred).await?;
    let choice = |request: &RequestRecord| {
        format!("\n  --scope {:?} --caller {}  ({})", request.scope, short(request), request.request)
    };
    match &found[..] {
        [] => bail!("there is no request with the key {:?}", which.key),
        [only] => Ok(only.clone()),
        several => Err(anyhow!(
            "{} requests have this key; choose one:{}",
            several.len(),
            several.iter().take(20).map(choice).collect::<String>()
        )),
    }
}

const TITLES: [&str; 7] = ["KEY", "STATE", "REQUEST", "STATUS", "CREATED", "SCOPE", "CALLER"];

fn row(request: &RequestRecord) -> [String; 7] {
    let RequestRecord { key, state, request: summary, status, created_at, scope, .. } = request;
    [
        key.clone(),
        state.as_str().into(),
        summary.clone(),
        cell(*status),
        created_at.to_string(),
        scope.clone(),
        short(request).into(),
    ]
}

fn short(request: &RequestRecord) -> &str {
    &request.caller[..12]
}

fn show(request: &RequestRecord) -> Result<()> {
    let names = ["key", "state", "request", "status", "created", "scope", "caller"];
    let times = [("deadline", request.deadline.to_string()), ("expires", cell(request.expires_at))];
    terminal::fields(names.into_iter().zip(row(request)).chain(times))?;
    if request.state == RequestState::Unknown && SystemTime::now() < SystemTime::from(request.deadline) {
        terminal::say(
            "\nThe upstream may still be working on it. Wait for the deadline before you resolve it.",
        )?;
    }
    Ok(())
}

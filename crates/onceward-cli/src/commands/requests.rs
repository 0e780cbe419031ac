//! `onceward requests`.

use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use clap::{Args, Subcommand, ValueEnum};
use http::{Response, StatusCode, header};
use onceward::admin::{Admin, MAX_PAGE, RequestFilter, RequestRecord, RequestResolution, RequestState};
use serde_json::json;
use serde_json::value::RawValue;

use super::context::{Context, Fact, Order, raw_json};
use crate::config::values::Span;
use crate::terminal::{self, cell};
use crate::usage;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List request keys
    List {
        #[arg(long)]
        state: Option<State>,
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
        #[arg(long, value_parser = clap::value_parser!(u16).range(200..600))]
        status: Option<u16>,
        #[command(flatten)]
        order: Order,
    },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum State {
    Processing,
    Completed,
    Unknown,
}

#[derive(Debug, Args)]
pub struct Which {
    key: String,
    /// Needed if the key is in several scopes
    #[arg(long)]
    scope: Option<String>,
    /// The start of the caller's digest. Needed if several callers have used the key
    #[arg(long, value_name = "DIGEST")]
    caller: Option<String>,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let (db, keys) = context.config()?.open_stores().await?;
    let admin = Admin::new(&db).key_store(keys);
    match command {
        Command::List { state, since } => {
            let mut filter = RequestFilter::default();
            filter.state = state.map(|state| match state {
                State::Processing => RequestState::Processing,
                State::Completed => RequestState::Completed,
                State::Unknown => RequestState::Unknown,
            });
            filter.since = since.map(|since| since.0);
            let page = async |last: Option<&RequestRecord>| admin.requests(&filter, last, MAX_PAGE).await;
            context.print_list(page, TITLES, row).await
        }
        Command::Show(which) => {
            let request = find(&admin, &which, None).await?;
            context.print(&request, || show(&request))
        }
        Command::Resolve { which, fact, response, status, order } => {
            let resolution = resolution(fact, response, status).map_err(usage)?;
            let (operator, request) =
                (order.operator()?, find(&admin, &which, Some(RequestState::Unknown)).await?);
            admin.dry_run(order.dry_run).resolve_request(&request, resolution, &operator).await?;
            let (state, meaning) = match fact {
                Fact::Applied => ("completed", "retries will not run it"),
                Fact::NotApplied => ("released", "the next retry runs it"),
            };
            context.print(&json!({ "key": request.key, "state": state, "dry_run": order.dry_run }), || {
                terminal::say(format_args!("{} {} {state}: {meaning}.", request.key, order.tense()))
            })
        }
    }
}

/// The one record that `which` names. Of several, only those in the `preferred` state count.
async fn find(admin: &Admin, which: &Which, preferred: Option<RequestState>) -> Result<RequestRecord> {
    let mut filter = RequestFilter::default();
    filter.key = Some(which.key.clone());
    let (mut found, mut last) = (Vec::new(), None);
    loop {
        let page = admin.requests(&filter, last.as_ref(), MAX_PAGE).await?;
        last = page.get(MAX_PAGE - 1).cloned();
        found.extend(page.into_iter().filter(|request| {
            which.scope.as_ref().is_none_or(|scope| request.scope == *scope)
                && which.caller.as_ref().is_none_or(|caller| request.caller.starts_with(caller))
        }));
        if last.is_none() {
            break;
        }
    }
    if found.iter().any(|request| Some(request.state) == preferred) {
        found.retain(|request| Some(request.state) == preferred);
    }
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

fn resolution(fact: Fact, body: Option<Box<RawValue>>, status: Option<u16>) -> Result<RequestResolution> {
    let answered = body.is_some() || status.is_some();
    if fact == Fact::NotApplied {
        anyhow::ensure!(!answered, "--response and --status go with --as applied");
        return Ok(RequestResolution::NotApplied);
    }
    let mut response = Response::builder().status(status.unwrap_or(StatusCode::OK.as_u16()));
    if body.is_some() {
        response = response.header(header::CONTENT_TYPE, "application/json");
    }
    let response = response.body(body.map_or_else(Bytes::new, |body| Bytes::from(body.get().to_owned())))?;
    Ok(RequestResolution::Applied(answered.then_some(response)))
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

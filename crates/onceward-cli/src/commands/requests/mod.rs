//! `onceward requests`.

mod resolve;

use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use clap::{Args, Subcommand};
use onceward::admin::{Admin, MAX_PAGE, RequestFilter, RequestRecord, RequestState};

use super::context::Context;
use crate::config::values::Span;
use crate::operations::requests::{self, Among};
use crate::terminal::{self, cell};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List request keys
    List(Selection),
    /// Show one request key
    Show {
        key: String,
        #[command(flatten)]
        among: Among,
    },
    /// Record whether unknown requests ran
    Resolve(resolve::Options),
}

#[derive(Debug, Args)]
pub struct Selection {
    /// processing, completed or unknown
    #[arg(long, value_parser = requests::state)]
    state: Option<RequestState>,
    /// Claimed within this long, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
}

impl Selection {
    fn filter(&self) -> RequestFilter {
        let mut filter = RequestFilter::default();
        (filter.state, filter.since) = (self.state, self.since.map(|since| since.0));
        filter
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let (db, keys) = context.config_with_data()?.open_stores().await?;
    let admin = Admin::new(&db).key_store(keys);
    match command {
        Command::List(selection) => {
            let filter = selection.filter();
            let page = async |last: Option<&RequestRecord>| {
                admin.requests(&filter, last.map(RequestRecord::cursor).as_deref(), MAX_PAGE).await
            };
            context.print_list(page, TITLES, row).await
        }
        Command::Show { key, among } => {
            let request = find(&admin, &key, &among, None).await?;
            context.print(&request, || show(&request))
        }
        Command::Resolve(options) => options.run(context, &admin.dry_run(options.order.dry_run)).await,
    }
}

/// The one record with this key. Of several, only those in the `preferred` state count.
async fn find(
    admin: &Admin,
    key: &str,
    among: &Among,
    preferred: Option<RequestState>,
) -> Result<RequestRecord> {
    let found = requests::find(admin, key, among, preferred).await?;
    let choice = |request: &RequestRecord| {
        format!("\n  --scope {:?} --caller {}  ({})", request.scope, short(request), request.request)
    };
    match &found[..] {
        [] => bail!("there is no request with the key {key:?}"),
        [only] => Ok(only.clone()),
        several => Err(anyhow!(
            "{} requests have this key; choose one:{}",
            several.len(),
            several.iter().take(20).map(choice).collect::<String>()
        )),
    }
}

const TITLES: [&str; 8] = ["KEY", "STATE", "REQUEST", "STATUS", "CREATED", "SCOPE", "CALLER", "ATTEMPT"];

fn row(request: &RequestRecord) -> [String; 8] {
    let RequestRecord { key, state, request: summary, status, created_at, scope, .. } = request;
    [
        key.clone(),
        state.as_str().into(),
        summary.clone(),
        cell(*status),
        created_at.to_string(),
        scope.clone(),
        short(request).into(),
        request.attempt.clone(),
    ]
}

fn short(request: &RequestRecord) -> &str {
    &request.caller[..requests::CALLER_DIGITS]
}

fn show(request: &RequestRecord) -> Result<()> {
    let names = ["key", "state", "request", "status", "created", "scope", "caller", "attempt"];
    let times = [("deadline", request.deadline.to_string()), ("expires", cell(request.expires_at))];
    terminal::fields(names.into_iter().zip(row(request)).chain(times))?;
    if request.state == RequestState::Unknown && SystemTime::now() < SystemTime::from(request.deadline) {
        terminal::say(
            "\nThe upstream may still be working on it. It cannot be released before its deadline.",
        )?;
    }
    Ok(())
}

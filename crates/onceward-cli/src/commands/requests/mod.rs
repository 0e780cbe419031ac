//! `onceward requests`.

mod resolve;
mod selection;

use std::time::SystemTime;

use anyhow::Result;
use clap::Subcommand;
use onceward::admin::{Admin, MAX_PAGE, RequestRecord, RequestState};
use onceward_server::admin::actions::requests::{Among, Detail};

use self::selection::{Selection, find, short};
use super::audit;
use super::context::Context;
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
            let detail = Detail::of(&admin, find(&admin, &key, &among, None).await?).await?;
            context.print(&detail, || show(&detail))
        }
        Command::Resolve(options) => options.run(context, &admin.dry_run(options.flags.dry_run)).await,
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

fn show(Detail { request, audit, given_answer }: &Detail) -> Result<()> {
    let names = ["key", "state", "request", "status", "created", "scope", "caller", "attempt"];
    let times = [("deadline", request.deadline.to_string()), ("expires", cell(request.expires_at))];
    terminal::fields(
        names
            .into_iter()
            .zip(row(request))
            .chain(times)
            .chain([("given answer", cell(given_answer.as_ref()))]),
    )?;
    audit::print_actions(audit)?;
    if request.state == RequestState::Unknown && SystemTime::now() < SystemTime::from(request.deadline) {
        terminal::say(
            "\nThe upstream may still be working on this request. Its key cannot be released before the deadline.",
        )?;
    }
    Ok(())
}

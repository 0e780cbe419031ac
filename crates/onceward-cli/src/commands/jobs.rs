//! `onceward jobs`.

use anyhow::Result;
use clap::Subcommand;
use onceward::admin::{JobRecord, JobState, MAX_PAGE};
use onceward_server::admin::actions::Fact;

use super::context::{Context, OperatorFlags};
use crate::terminal::{self, cell};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List jobs, newest first
    List {
        /// running, succeeded, failed, unknown or ready
        #[arg(long)]
        state: Option<JobState>,
    },
    /// Settle a job that is unknown or has failed
    Resolve {
        key: String,
        /// With applied, later starts report a success. With not-applied, the next start runs it
        #[arg(long = "as", value_name = "FACT")]
        fact: Fact,
        /// The run that you checked. Needed once the job has run more than once
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
        #[command(flatten)]
        flags: OperatorFlags,
    },
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let admin = context.existing_admin().await?;
    match command {
        Command::List { state } => {
            let page = async |last: Option<&JobRecord>| {
                admin.jobs(state, last.map_or(0, |job| job.id), MAX_PAGE).await
            };
            let row =
                |JobRecord { key, state, attempt, started_at, finished_at, exit_status, .. }: &JobRecord| {
                    [
                        key.clone(),
                        state.as_str().to_owned(),
                        attempt.to_string(),
                        started_at.to_string(),
                        cell(*finished_at),
                        cell(*exit_status),
                    ]
                };
            context.print_list(page, ["KEY", "STATE", "ATTEMPT", "STARTED", "FINISHED", "STATUS"], row).await
        }
        Command::Resolve { key, fact, attempt, flags } => {
            let job = admin
                .dry_run(flags.dry_run)
                .resolve_job(&key, fact.into(), attempt, &flags.operator()?)
                .await?;
            context.print(&job, || {
                terminal::say(format_args!("The job {key} {} {}.", flags.tense(), job.state.as_str()))
            })
        }
    }
}

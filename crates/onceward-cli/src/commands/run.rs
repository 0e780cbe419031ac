//! `onceward run`: a command that runs once for its key.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use clap::{Args, ValueEnum};
use onceward::jobs::{Job, JobRecord, JobState, Run, Start};
use onceward_server::config::values::Span;

use super::context::{Context, not_empty};
use crate::child::Child;
use crate::terminal::{self, Exit};

const POLL: Duration = Duration::from_millis(500);
/// As in sysexits.h, and as shells have it.
const UNAVAILABLE: u8 = 69;
const UNKNOWN: u8 = 70;
const STILL_RUNNING: u8 = 75;
const CANNOT_START: u8 = 127;

#[derive(Debug, Args)]
#[command(
    after_help = "A later start exits with the recorded status; with 70 if the job is unknown, and with 75 if it is still \
running after --wait.

Example:
  onceward run --key payroll:2026-12 -- ./pay.sh 2026-12"
)]
pub struct Options {
    /// Names this one run of the job, such as payroll:2026-12. It is kept for ever
    #[arg(long, value_parser = not_empty)]
    key: String,
    /// What to do if an earlier runner died
    #[arg(long, value_name = "WHAT", default_value = "hold")]
    on_unknown: OnUnknown,
    /// Run the job again if it has failed
    #[arg(long)]
    retry_failed: bool,
    /// How long to wait for the result of a run that is under way
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    wait: Span,
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
enum OnUnknown {
    /// Leave it for an operator
    Hold,
    /// Run it again. For jobs that do no harm twice, even at the same time
    Repeat,
}

pub async fn run(context: &Context, options: Options) -> Result<()> {
    let status = match start(context, &options).await {
        Ok(Start::Run(run)) => execute(run, &options).await?,
        Ok(Start::Known(record)) => report(context, &record)?,
        Err(error) if error.downcast_ref().is_some_and(is_outage) => {
            terminal::eprint("error", &format!("nothing was run: {error:#}"));
            UNAVAILABLE
        }
        Err(error) => return Err(error),
    };
    if status == 0 { Ok(()) } else { Err(Exit(status).into()) }
}

async fn start(context: &Context, options: &Options) -> Result<Start> {
    // Never a new database: that would know no job, and run each again.
    let config = context.config_with_data()?;
    let db = config.open_database().await?;
    let job =
        Job::new(&options.key).lease(config.lease.0).repeat_unknown(options.on_unknown == OnUnknown::Repeat);
    let (mut start, began) =
        (Ok(job.clone().retry_failed(options.retry_failed).start(&db).await?), Instant::now());
    if start.as_ref().is_ok_and(is_running) {
        terminal::eprint(
            "note",
            &format!("the job {} is running elsewhere; waiting for its result", options.key),
        );
    }
    // A failure that we have waited for is not retried, or racing starts would each take a turn.
    while start.as_ref().map_or_else(is_outage, is_running) && began.elapsed() < options.wait.0 {
        tokio::time::sleep(POLL).await;
        start = job.start(&db).await;
    }
    Ok(start?)
}

fn is_outage(error: &onceward::Error) -> bool {
    error.kind() == onceward::ErrorKind::Unavailable
}

fn is_running(start: &Start) -> bool {
    matches!(start, Start::Known(record) if record.state == JobState::Running)
}

async fn execute(run: Run, options: &Options) -> Result<u8> {
    let mut command = tokio::process::Command::new(&options.command[0]);
    let child = match Child::start(command.args(&options.command[1..]).env("ONCEWARD_JOB_KEY", &options.key))
    {
        Ok(child) => child,
        Err(error) => {
            terminal::eprint("error", &format!("cannot run {}: {error}", options.command[0].display()));
            return Ok(run.release().await.map(|()| CANNOT_START)?);
        }
    };
    let status = run.renewing(child.exit_status()).await?;
    run.finish(status.into())
        .await
        .with_context(|| format!("the job ended with the status {status}, but that was not recorded"))?;
    Ok(status)
}

fn report(context: &Context, record: &JobRecord) -> Result<u8> {
    let JobRecord { key, started_at, exit_status, .. } = record;
    let (news, status) =
        match (record.state, exit_status.map(|status| u8::try_from(status).unwrap_or(u8::MAX))) {
            (_, Some(0)) => ("succeeded".to_owned(), 0),
            (_, Some(status)) => {
                (format!("failed with the status {status}; --retry-failed runs it again"), status)
            }
            (JobState::Unknown, _) => (
                "lost its runner; find out what it did, then use `onceward jobs resolve`".to_owned(),
                UNKNOWN,
            ),
            _ => ("has not ended".to_owned(), STILL_RUNNING),
        };
    // Not on standard output, which a script may take for the job's own.
    context.print(record, || {
        terminal::eprint(
            "note",
            &format!("nothing was run: the job {key} began at {started_at}, and {news}"),
        );
        Ok(())
    })?;
    Ok(status)
}

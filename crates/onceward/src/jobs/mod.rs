//! Jobs that run once for a key, whichever processes start them and however often. A key is kept for ever.
//!
//! ```
//! use onceward::jobs::{Job, Start};
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
//!
//! let job = Job::new("payroll:2026-12");
//! let Start::Run(run) = job.start(&db).await? else { panic!("the key is new") };
//! let exit_status = run.renewing(async { 0 }).await;
//! run.finish(exit_status).await?;
//! assert!(matches!(job.start(&db).await?, Start::Known(first) if first.exit_status == Some(0)));
//! # Ok(()) }
//! ```

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::error::{Error, ErrorKind, Result};
pub use crate::model::records::{JobRecord, JobState};
use crate::model::token::Token;
use crate::store::database::Database;
use crate::store::engine::Purpose;
use crate::store::operations::JobChange;

/// How long a job's result is offered to a database that is down.
const RECORD_WITHIN: Duration = Duration::from_mins(5);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// A job, and when it may run again.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    key: String,
    lease: Duration,
    repeats_unknown: bool,
    retries_failed: bool,
}

/// What a start may do.
#[derive(Debug)]
#[must_use]
pub enum Start {
    /// Do the work.
    Run(Run),
    /// Do nothing: the job has been started before.
    Known(JobRecord),
}

/// The right to do a job's work. If this is dropped unfinished, the job becomes unknown.
#[derive(Debug)]
pub struct Run {
    db: Database,
    job: Job,
    token: Token,
}

impl Job {
    /// The key may have 255 bytes.
    pub fn new(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            lease: Duration::from_secs(30),
            repeats_unknown: false,
            retries_failed: false,
        }
    }

    /// How soon the job is unknown if its runner dies. The default is 30 seconds, and the least is 1.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: lease.max(Duration::from_secs(1)), ..self }
    }

    /// Whether to run a job that is unknown. Its earlier run may have done the work, or may still be doing it.
    pub fn repeat_unknown(self, repeats_unknown: bool) -> Self {
        Self { repeats_unknown, ..self }
    }

    /// Whether to run a job that has failed.
    pub fn retry_failed(self, retries_failed: bool) -> Self {
        Self { retries_failed, ..self }
    }

    /// Claims the job if it may run. Of racing starts, one does.
    pub async fn start(&self, db: &Database) -> Result<Start> {
        let mut seen = db.session(Purpose::Read).await?.job(&self.key).await?;
        if seen.as_ref().is_none_or(|record| self.may_follow(record.state)) {
            let run = Run { db: db.clone(), job: self.clone(), token: Token::random() };
            let follows = seen.map(|record| (record.attempt, record.state));
            match run.change(JobChange::Claim { token: run.token, lease: self.lease, seen: follows }).await {
                Ok(true) => return Ok(Start::Run(run)),
                Ok(false) => seen = db.session(Purpose::Read).await?.job(&self.key).await?,
                // The claim may have committed.
                Err(error) => {
                    let _ = run.change(JobChange::Finish { token: run.token, exit_status: None }).await;
                    return Err(error);
                }
            }
        }
        seen.map(Start::Known).ok_or_else(|| Error::store("the job's record has gone"))
    }

    fn may_follow(&self, state: JobState) -> bool {
        match state {
            JobState::Ready => true,
            JobState::Unknown => self.repeats_unknown,
            JobState::Failed => self.retries_failed,
            JobState::Running | JobState::Succeeded => false,
        }
    }
}

impl Run {
    /// Keeps the lease while `work` runs. An outage does not stop the work, and its result can still be recorded.
    pub async fn renewing<T>(&self, work: impl Future<Output = T>) -> T {
        let renewals = async {
            loop {
                sleep(self.job.lease / 3).await;
                if let Err(error) =
                    self.change(JobChange::Renew { token: self.token, lease: self.job.lease }).await
                {
                    tracing::warn!(key = self.job.key, %error, "cannot renew the job's lease");
                }
            }
        };
        tokio::select! {
            result = pin!(work) => result,
            never = renewals => never,
        }
    }

    /// Records how the work ended: 0 is a success. During an outage this keeps trying for 5 minutes.
    pub async fn finish(self, exit_status: u32) -> Result<()> {
        self.record(Some(exit_status)).await
    }

    /// Records that the work never began, so that the next start runs it.
    pub async fn release(self) -> Result<()> {
        self.record(None).await
    }

    async fn record(&self, exit_status: Option<u32>) -> Result<()> {
        let deadline = Instant::now() + RECORD_WITHIN;
        loop {
            match self.change(JobChange::Finish { token: self.token, exit_status }).await {
                Ok(true) => return Ok(()),
                Ok(false) => {
                    return Err(Error::refused(
                        "the job was resolved or run again while this run was unknown",
                    ));
                }
                Err(error) if error.kind() == ErrorKind::Unavailable && Instant::now() < deadline => {
                    sleep(RETRY_PAUSE).await
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn change(&self, change: JobChange) -> Result<bool> {
        let mut session = self.db.session(Purpose::Write).await?;
        let is_changed = session.change_job(&self.job.key, change).await?;
        session.commit().await.map(|()| is_changed)
    }
}

//! Jobs, for operators.

use super::{Admin, JobRecord, JobState, MAX_PAGE, Operator};
use crate::error::{Error, Result};
use crate::store::operations::JobChange;

/// What an operator has found out about a job that is unknown or has failed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum JobResolution {
    /// Its work is done. Later starts report a success.
    Applied,
    /// It has stopped, and may run again. The next start runs it.
    NotApplied,
}

impl Admin {
    /// Jobs, newest first, from after the id `after`; 0 is the start.
    pub async fn jobs(&self, state: Option<JobState>, after: i64, limit: usize) -> Result<Vec<JobRecord>> {
        self.read().await?.jobs(state, if after == 0 { i64::MAX } else { after }, limit.min(MAX_PAGE)).await
    }

    /// Settles a job. `attempt` is the run that the operator has checked, and is needed once there have been several.
    pub async fn resolve_job(
        &self,
        key: &str,
        resolution: JobResolution,
        attempt: Option<u32>,
        by: &Operator,
    ) -> Result<JobRecord> {
        let mut session = self.write().await?;
        let (exit_status, word) = match resolution {
            JobResolution::Applied => (Some(0), "applied"),
            JobResolution::NotApplied => (None, "not applied"),
        };
        let attempt = attempt.unwrap_or(1);
        let is_changed = session.change_job(key, JobChange::Resolve { attempt, exit_status }).await?;
        let job = session
            .job(key)
            .await?
            .ok_or_else(|| Error::not_found(format_args!("there is no job {key:?}")))?;
        match job.state {
            _ if is_changed => self
                .commit(session, by, "jobs.resolve", key, &format!("attempt {attempt}: {word}"))
                .await
                .map(|()| job),
            JobState::Unknown | JobState::Failed => Err(Error::refused(format_args!(
                "the job {key}'s last attempt is {}; check that one, and name it",
                job.attempt
            ))),
            state => Err(Error::refused(format_args!(
                "the job {key} is {}, not unknown or failed",
                state.as_str()
            ))),
        }
    }
}

//! Reading jobs.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::model::records::{JobRecord, JobState};
use crate::model::text::{self, MAX_ID};
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("jobs.sql": JOB, JOBS, OPEN_JOBS);

impl dyn Operations {
    pub async fn job(&mut self, key: &str) -> Result<Option<JobRecord>> {
        text::check("job's key", key, MAX_ID)?;
        self.sql().first(&JOB, &params![key]).await?.as_ref().map(job).transpose()
    }

    pub async fn jobs(
        &mut self,
        state: Option<JobState>,
        before: i64,
        limit: usize,
    ) -> Result<Vec<JobRecord>> {
        self.sql()
            .all(&JOBS, &params![before, state.map(JobState::as_str), limit])
            .await?
            .iter()
            .map(job)
            .collect()
    }

    /// How many jobs are in each state but `succeeded`.
    pub async fn open_jobs(&mut self) -> Result<HashMap<String, i64>> {
        self.sql()
            .all(&OPEN_JOBS, &[])
            .await?
            .iter()
            .map(|row| Ok((row.get("state")?, row.get("jobs")?)))
            .collect()
    }
}

fn job(row: &Row) -> Result<JobRecord> {
    Ok(JobRecord {
        id: row.get("id")?,
        key: row.get("key")?,
        state: row.get::<String>("state")?.parse().map_err(Error::store)?,
        attempt: row.get("attempt")?,
        started_at: row.get("started_at")?,
        finished_at: row.maybe("finished_at")?,
        exit_status: row.maybe("exit_status")?,
    })
}

//! Jobs, as operators read them.

use serde::{Deserialize, Serialize};

use crate::model::time::Time;

/// A job's latest run.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = Job))]
#[non_exhaustive]
pub struct JobRecord {
    /// Rises with each new key.
    pub id: i64,
    /// The job's key.
    pub key: String,
    /// What became of the run.
    pub state: JobState,
    /// The number of the run, from 1.
    pub attempt: u32,
    /// When the run began.
    pub started_at: Time,
    /// When it ended, or an operator resolved it.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub finished_at: Option<Time>,
    /// 0 for a success.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub exit_status: Option<u32>,
}

/// What became of a job's latest run.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobState {
    /// Its runner holds a lease.
    Running,
    /// It ended with the status 0.
    Succeeded,
    /// It ended with another status.
    Failed,
    /// Its runner has gone silent, so it may or may not have done its work.
    Unknown,
    /// The next start runs it.
    Ready,
}

impl JobState {
    /// Its name, as in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
            Self::Ready => "ready",
        }
    }
}

impl std::str::FromStr for JobState {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

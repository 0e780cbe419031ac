//! What the command line and the admin API both offer to operators.

pub mod effects;
pub mod events;
pub mod metrics;
pub mod requests;
pub mod results;
pub mod status;

use std::time::{Duration, SystemTime};

/// What an operator has found out.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Applied,
    #[value(alias = "not_applied")]
    #[serde(alias = "not_applied")]
    NotApplied,
}

/// To the millisecond, and no earlier than 1970.
pub fn system_time(time: jiff::Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(time.as_millisecond().try_into().unwrap_or(0))
}

/// Whether a search found something. An outage is no answer.
pub fn exists<T>(found: onceward::Result<T>) -> onceward::Result<bool> {
    match found {
        Err(error) if error.kind() == onceward::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true),
    }
}

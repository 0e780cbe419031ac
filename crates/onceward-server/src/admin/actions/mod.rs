//! What the command line and the admin API both offer to operators.

mod attention;
pub mod effects;
pub mod events;
pub mod matching;
pub mod metrics;
pub mod requests;
pub mod results;
pub mod status;

/// What an operator found in the receiver's records: whether the work took effect.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Applied,
    #[value(alias = "not_applied")]
    #[serde(alias = "not_applied")]
    NotApplied,
}

/// Whether a read found its record. Any error but "not found", such as an outage, is returned.
pub fn exists<T>(found: onceward::Result<T>) -> onceward::Result<bool> {
    match found {
        Err(error) if error.kind() == onceward::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true),
    }
}
impl From<Fact> for onceward::admin::JobResolution {
    fn from(fact: Fact) -> Self {
        if fact == Fact::Applied { Self::Applied } else { Self::NotApplied }
    }
}

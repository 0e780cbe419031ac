//! What the command line and the admin API both offer to operators.

pub mod effects;
pub mod metrics;
pub mod requests;
pub mod status;

/// What an operator has found out.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Applied,
    #[value(alias = "not_applied")]
    #[serde(alias = "not_applied")]
    NotApplied,
}

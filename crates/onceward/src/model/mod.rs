//! Records and pure decisions: (record, outcome, policy, now) → next. Nothing here does I/O.

pub(crate) mod answer;
#[cfg(test)]
mod checks;
pub(crate) mod digest;
pub(crate) mod effect;
pub(crate) mod event_id;
#[cfg(test)]
mod golden;
pub(crate) mod intent;
pub(crate) mod ledger;
pub(crate) mod mention;
pub(crate) mod operator;
#[cfg(test)]
pub(crate) mod properties;
pub(crate) mod records;
pub(crate) mod request;
pub(crate) mod retry;
pub(crate) mod status;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod token;
pub(crate) mod trace;
#[cfg(test)]
pub(crate) mod vectors;

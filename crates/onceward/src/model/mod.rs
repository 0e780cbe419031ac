//! Records and pure decisions: (record, outcome, policy, now) → next. Nothing here does I/O.

pub(crate) mod answer;
pub(crate) mod digest;
pub(crate) mod effect;
pub(crate) mod json;
pub(crate) mod ledger;
pub(crate) mod operator;
pub(crate) mod request;
pub(crate) mod retry;
pub(crate) mod status;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod token;
pub(crate) mod trace;

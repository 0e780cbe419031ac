//! Read-only queries. A query decides nothing and takes no lock, so every database shares this code, and supplies only
//! the text of its statements.

mod audit;
mod clearing;
mod effect_records;
mod events;
mod jobs;
mod keys;
mod ledger;
mod ledger_reports;
mod overview;
mod pattern;
pub(crate) mod remote;
mod workers;

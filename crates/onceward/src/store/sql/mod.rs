//! The operations that are the same series of statements in every database, and the plumbing to run statements.
//! No SQL is here: each database has its own text for each statement.

pub(super) mod clearing;
pub(super) mod connection;
pub(super) mod counters;
pub(super) mod effect_rows;
pub(super) mod effect_types;
pub(super) mod events;
pub(super) mod jobs;
pub(super) mod keys;
pub(super) mod ledger;
pub(super) mod queue;
pub(super) mod remote;
pub(super) mod routines;
pub(super) mod statement;
pub(super) mod upkeep;
pub(super) mod value;

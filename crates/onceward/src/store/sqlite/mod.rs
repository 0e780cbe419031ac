//! SQLite: WAL, `synchronous=FULL`, and one writer that tasks queue for.
//!
//! The ledger's rules are the functions of `model::ledger`. A transaction's first write locks the whole database, so
//! what it reads after that cannot change.

pub(super) mod connection;
mod direct;
pub(super) mod engine;
mod errors;
mod ledger;
mod operations;
#[cfg(unix)]
mod privacy;
mod settings;
mod writer;

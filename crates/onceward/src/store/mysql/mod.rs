//! MySQL and MariaDB.
//!
//! The rules of receiving, posting and enqueueing are stored procedures in `schema/`, which other languages call too.

pub(super) mod connection;
pub(super) mod engine;
mod errors;
mod keys;
mod ledger;
mod operations;
mod server;
mod template;
mod transactions;

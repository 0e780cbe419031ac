//! PostgreSQL.
//!
//! The rules of receiving, posting and enqueueing are SQL functions in `schema/`, which other languages call too.

mod autocommit;
pub(super) mod connection;
pub(super) mod engine;
mod errors;
mod keys;
mod ledger;
mod operations;
mod pooler;
mod server;

//! PostgreSQL.
//!
//! The rules of receiving, posting and enqueueing are SQL functions in `schema/`. Batches and the public functions,
//! which other languages call, share them.

mod autocommit;
pub(super) mod connection;
pub(super) mod engine;
mod errors;
mod operations;
mod pool;
mod pooler;

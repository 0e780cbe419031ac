//! Changes to the ledger on SQLite. PostgreSQL's `lots.sql` and `ledger_calls.sql` have the same rules.
//!
//! Each change starts with a write. That takes the database's lock, even in a user's deferred transaction.

pub(super) mod account;
pub(super) mod calls;
mod entries;
pub(super) mod plain;
pub(super) mod undoing;

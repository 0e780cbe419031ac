//! Durable state. Nothing here knows HTTP or calls a provider, and nothing outside knows which database is in use.
//!
//! Start at `operations`, which lists every write, and `keys::contract`, the part that Redis implements too.

pub(crate) mod background;
#[cfg(test)]
mod conformance;
mod contention;
pub(crate) mod database;
pub(crate) mod engine;
pub(crate) mod engines;
pub(crate) mod group_commit;
pub(crate) mod hints;
pub(crate) mod keys;
mod ledger_batches;
mod migrations;
#[cfg(feature = "mysql")]
mod mysql;
pub(crate) mod operations;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(test)]
mod properties;
pub(crate) mod queries;
#[cfg(feature = "redis")]
mod redis;
mod sessions;
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "sqlx09")]
mod sqlx09;
mod sqlx_driver;
mod sweeper;
pub(crate) mod tx;
pub(crate) mod url;

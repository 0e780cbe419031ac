//! Durable state. Nothing here knows HTTP or calls a provider.

pub(crate) mod background;
pub(crate) mod contention;
pub(crate) mod database;
pub(crate) mod group_commit;
pub(crate) mod hints;
pub(crate) mod keys;
#[cfg(test)]
mod properties;
#[cfg(feature = "redis")]
mod redis;
pub(crate) mod sql;
#[cfg(feature = "sqlx09")]
mod sqlx09;
pub(crate) mod tx;
mod url;

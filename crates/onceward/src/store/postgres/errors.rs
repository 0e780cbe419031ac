//! What PostgreSQL's errors mean.

use sqlx::Postgres;
use sqlx::error::DatabaseError;
use sqlx::postgres::PgDatabaseError;

use crate::error::Error;
use crate::store::sqlx_driver::Classify;

/// SQLSTATE classes and codes that are not the statement's fault: the connection, a rollback, resources, a shutdown,
/// I/O, a replica, a failed login, a missing database.
const OUTAGES: [&str; 8] = ["08", "40", "53", "57", "58", "25006", "28", "3D000"];
/// A lock timeout, a serialization failure, a deadlock.
const CONTENTION: [&str; 3] = ["55P03", "40001", "40P01"];
/// A prepared statement is missing, or exists already.
const MIXED_UP_STATEMENTS: [&str; 2] = ["26000", "42P05"];
const OLD_POOLER: &str = "a connection pooler in transaction mode has mixed up prepared statements; use PgBouncer \
    1.21 or later with max_prepared_statements = 200, or pool_mode = session";
/// What Onceward's SQL functions raise for a bad argument.
const INVALID_PARAMETER: &str = "22023";

impl Classify for Postgres {
    fn classify_reported(error: &dyn DatabaseError) -> Option<Error> {
        let error = error.try_downcast_ref::<PgDatabaseError>()?;
        Some(match error.code() {
            INVALID_PARAMETER => Error::invalid(error.message()),
            code if CONTENTION.contains(&code) => Error::unavailable(error.message()).contended(),
            code if MIXED_UP_STATEMENTS.contains(&code) => Error::unavailable(OLD_POOLER),
            code if OUTAGES.iter().any(|class| code.starts_with(class)) => {
                Error::unavailable(error.message())
            }
            _ => Error::store(error.message()),
        })
    }
}

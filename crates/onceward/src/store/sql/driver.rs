//! What the two sqlx drivers share.

use std::any::Any;

use futures_util::future::BoxFuture;
use sqlx::pool::PoolConnection;

use super::connection::{Connection, Session, in_time};
use crate::error::{Error, Result};

/// SQLSTATE classes and codes that are no fault of the statement: the link, a rollback, resources,
/// a shutdown, I/O, a replica, a refused login.
const POSTGRES_OUTAGES: [&str; 8] = ["08", "40", "53", "57", "58", "25006", "28", "3D000"];
/// A lock timeout, a serialization failure, a deadlock.
const POSTGRES_CONTENTION: [&str; 3] = ["55P03", "40001", "40P01"];
/// A prepared statement is missing, or is there already.
const POSTGRES_POOLER: [&str; 2] = ["26000", "42P05"];
const OLD_POOLER: &str = "a connection pooler in transaction mode has mixed up prepared statements; use PgBouncer \
    1.21 or later with max_prepared_statements = 200, or pool_mode = session";
/// Busy, locked, out of memory, read-only, I/O, full, cannot open, a race on the WAL.
const SQLITE_OUTAGES: [i32; 8] = [5, 6, 7, 8, 10, 13, 14, 15];
/// What Onceward's SQL functions raise for a bad argument.
const INVALID_PARAMETER: &str = "22023";

pub(crate) fn classify(error: sqlx::Error) -> Error {
    use sqlx::Error::{Configuration, Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
    match error {
        Database(error) => match error.code().as_deref().unwrap_or_default() {
            INVALID_PARAMETER => Error::invalid(error.message()),
            code if POSTGRES_CONTENTION.contains(&code) => Error::unavailable(error.message()).contended(),
            code if POSTGRES_POOLER.contains(&code) => Error::unavailable(OLD_POOLER),
            code if is_outage(code) => Error::unavailable(error.message()),
            _ => Error::store(error.message()),
        }
        .answered(),
        Configuration(error) => Error::invalid(error),
        Io(error) => Error::unavailable(format_args!("the link to the database failed: {error}")),
        PoolTimedOut => Error::unavailable("no connection to the database became available in time"),
        PoolClosed | Protocol(_) | Tls(_) | WorkerCrashed => Error::unavailable(error),
        _ => Error::store(error),
    }
}

fn is_outage(code: &str) -> bool {
    // A SQLSTATE has five characters, and SQLite's extended codes have fewer.
    match code.len() {
        5 => POSTGRES_OUTAGES.iter().any(|class| code.starts_with(class)),
        _ => code.parse().is_ok_and(is_sqlite_outage),
    }
}

pub(super) fn is_sqlite_outage(extended_code: i32) -> bool {
    SQLITE_OUTAGES.contains(&(extended_code & 0xff))
}

impl<DB: sqlx::Database<Connection: Connection>> Session for sqlx::Transaction<'static, DB> {
    fn connection(&mut self) -> &mut dyn Connection {
        &mut **self
    }

    fn as_any(&self) -> &dyn Any {
        &**self
    }

    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::pin(in_time(async { sqlx::Transaction::commit(*self).await.map_err(classify) }))
    }
}

impl<DB: sqlx::Database<Connection: Connection>> Session for PoolConnection<DB> {
    fn connection(&mut self) -> &mut dyn Connection {
        &mut **self
    }

    fn as_any(&self) -> &dyn Any {
        &**self
    }

    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

/// Gives a driver's row type its `Cells`, and its module the functions `bound` and `rows`.
macro_rules! rows_of {
    ($database:ty, $row:ty) => {
        impl super::value::Cells for $row {
            fn int(&self, column: &str) -> Result<Option<i64>> {
                sqlx::Row::try_get(self, column).map_err(classify)
            }

            fn bool(&self, column: &str) -> Result<Option<bool>> {
                sqlx::Row::try_get(self, column).map_err(classify)
            }

            fn text(&self, column: &str) -> Result<Option<String>> {
                sqlx::Row::try_get(self, column).map_err(classify)
            }

            fn blob(&self, column: &str) -> Result<Option<Vec<u8>>> {
                sqlx::Row::try_get(self, column).map_err(classify)
            }
        }

        type Query = sqlx::query::Query<'static, $database, <$database as sqlx::Database>::Arguments>;

        fn bound(sql: &'static str, params: &[Value<'_>]) -> Query {
            params.iter().fold(sqlx::query(sql), |query, param| match *param {
                Value::Int(number) => query.bind(number),
                Value::Bool(flag) => query.bind(flag),
                Value::Text(text) => query.bind(text),
                Value::Blob(blob) => query.bind(blob),
            })
        }

        async fn rows(query: Query, db: &mut <$database as sqlx::Database>::Connection) -> Result<Vec<Row>> {
            let rows = query.fetch_all(db).await.map_err(classify)?;
            Ok(rows.into_iter().map(|row| Row(Box::new(row))).collect())
        }
    };
}
pub(super) use rows_of;

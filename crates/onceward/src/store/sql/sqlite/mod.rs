//! The SQLite driver: WAL, `synchronous=FULL`, and one writer that tasks queue for in turn.

use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::sqlite::{
    SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteRow, SqliteSynchronous,
};
use sqlx::{ConnectOptions, Connection as _, Executor, Sqlite, SqliteConnection, SqlitePool};
use tokio::time::Instant;

use super::connection::{Backend, Connection, Dialect, Purpose, Session};
use super::driver::{self, classify, rows_of};
use super::statement::{SQLITE_RUNS, Statement};
use super::value::{Row, Value};
use crate::error::{Error, Result};

const READERS: u32 = 4;
/// The longest wait for the writer, whether this process or another has it.
const BUSY_LIMIT: Duration = Duration::from_secs(10);

struct Pools {
    writer: SqlitePool,
    readers: SqlitePool,
}

pub(super) async fn connect(url: &str) -> Result<Box<dyn Backend>> {
    let path = url.trim_start_matches("sqlite:").trim_start_matches("//");
    if path.is_empty() || path.starts_with(":memory:") || path.contains("mode=memory") {
        return Err(Error::invalid("name a file: a database in memory would forget every key"));
    }
    let options = url.parse::<SqliteConnectOptions>().map_err(classify)?;
    let options = durable(options.create_if_missing(true).disable_statement_logging());
    create(&options).await?;
    Ok(pools(options))
}

#[cfg(feature = "sqlx09")]
pub(crate) fn beside(users: SqlitePool) -> Box<dyn Backend> {
    pools(durable((*users.connect_options()).clone()))
}

fn durable(options: SqliteConnectOptions) -> SqliteConnectOptions {
    options
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        // On macOS, a plain fsync leaves the data in the drive's cache.
        .pragma("fullfsync", "ON")
        .busy_timeout(BUSY_LIMIT)
        .statement_cache_capacity(256)
}

/// Switching a new file to WAL does not wait for other processes that are doing the same.
async fn create(options: &SqliteConnectOptions) -> Result<()> {
    let deadline = Instant::now() + BUSY_LIMIT;
    loop {
        match options.connect().await {
            Ok(connection) => return connection.close().await.map_err(classify),
            Err(error) if error.to_string().contains("locked") && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(rand::random_range(1..50))).await;
            }
            Err(error) => return Err(classify(error)),
        }
    }
}

fn pools(options: SqliteConnectOptions) -> Box<dyn Backend> {
    let pool = |size| {
        let pool = SqlitePoolOptions::new().max_connections(size).acquire_timeout(BUSY_LIMIT);
        pool.test_before_acquire(false)
            .idle_timeout(None)
            .max_lifetime(None)
            .connect_lazy_with(options.clone())
    };
    Box::new(Pools { writer: pool(1), readers: pool(READERS) })
}

impl Backend for Pools {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn open(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Session>>> {
        match purpose {
            Purpose::Read => Box::pin(driver::acquire(&self.readers)),
            Purpose::Write | Purpose::Lend => Box::pin(driver::begin(&self.writer, "BEGIN IMMEDIATE")),
        }
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.readers.close().await;
            self.writer.close().await;
        })
    }
}

rows_of!(Sqlite, SqliteRow);

impl Connection for SqliteConnection {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn fetch<'a>(
        &'a mut self,
        statement: &'static Statement,
        params: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(rows(bound(statement.sqlite(1), params), self))
    }

    fn fetch_batch<'a>(
        &'a mut self,
        statement: &'static Statement,
        mut cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(async move {
            let width = statement.batch_columns();
            let mut returned = Vec::new();
            while !cells.is_empty() {
                let run = 1 << ((cells.len() / width).ilog2() as usize).min(SQLITE_RUNS - 1);
                let (now, later) = cells.split_at(run * width);
                returned.extend(rows(bound(statement.sqlite(run), now), self).await?);
                cells = later;
            }
            Ok(returned)
        })
    }

    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move { self.execute(script).await.map(drop).map_err(classify) })
    }
}

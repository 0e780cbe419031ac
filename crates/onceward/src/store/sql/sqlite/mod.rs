//! The SQLite driver: WAL, `synchronous=FULL`, and one writer that tasks queue for in turn.

mod direct;
#[cfg(unix)]
mod privacy;
mod writer;

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteRow};
use sqlx::{ConnectOptions, Connection as _, Executor, Sqlite, SqliteConnection, SqlitePool};
use tokio::time::Instant;

use self::writer::Writer;
use super::Migrate;
use super::connection::{Backend, Connection, Dialect, Purpose, Session};
use super::driver::{classify, rows_of};
use super::statement::Statement;
use super::value::{Row, Value};
use crate::error::{Error, Result};

const BEGIN: &str = "BEGIN IMMEDIATE";
const OUR_FILE: &str = "SELECT CAST(file AS TEXT) FROM pragma_database_list WHERE name = 'main' \
    AND ($1 OR EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'onceward_migrations'))";
const FILE: &str = "SELECT CAST(file AS TEXT) FROM pragma_database_list WHERE name = 'main'";
const READERS: u32 = 4;
/// The longest wait for the writer, whether this process or another has it.
const BUSY_LIMIT: Duration = Duration::from_secs(10);
/// How often a writer looks whether another process has finished. SQLite's own waits grow to 100 ms.
const BUSY_POLL: Duration = Duration::from_millis(1);
/// Four times what it reaches between checkpoints.
const MAX_LOG_BYTES: u64 = 64 * 1024 * 1024;

const PREPARED_STATEMENTS: usize = 256;
const PRAGMAS: [(&str, &str); 5] = [
    ("journal_mode", "WAL"),
    ("synchronous", "FULL"),
    // On macOS, a plain fsync leaves the data in the drive's cache.
    ("fullfsync", "ON"),
    // In pages. Keys land all over their indexes, and a later checkpoint copies each page fewer times.
    ("wal_autocheckpoint", "4000"),
    // `MAX_LOG_BYTES`.
    ("journal_size_limit", "67108864"),
];

struct Pools {
    writer: Writer,
    readers: SqlitePool,
}

pub(super) async fn connect(url: &str, migrate: Migrate) -> Result<Box<dyn Backend>> {
    let path = url.trim_start_matches("sqlite:").trim_start_matches("//");
    if path.is_empty() || path.starts_with(":memory:") || path.contains("mode=memory") {
        return Err(Error::invalid("name a file: a database in memory would forget every key"));
    }
    let options = url.parse::<SqliteConnectOptions>().map_err(classify)?;
    let name = options.get_filename().to_string_lossy().into_owned();
    let file = Path::new(name.strip_prefix("file:").unwrap_or(&name));
    if matches!(file.try_exists(), Ok(false)) {
        migrate.permit(true)?;
        #[cfg(unix)]
        privacy::create(file);
    }
    let may_create = matches!(migrate, Migrate::Apply);
    let options = durable(options.create_if_missing(may_create).disable_statement_logging());
    let mut first = first_connection(&options).await?;
    // A file that will be refused for lack of our tables is somebody else's.
    let ours = sqlx::query_scalar::<_, String>(OUR_FILE).bind(may_create).fetch_optional(&mut first).await;
    #[cfg(unix)]
    if let Some(file) = ours.map_err(classify)? {
        privacy::restrict(&file);
    }
    first.close().await.map_err(classify)?;
    let plain_file = (!path.contains('?')).then(|| options.get_filename().to_owned());
    Ok(pools(options, plain_file))
}

#[cfg(feature = "sqlx09")]
pub(crate) fn beside(users: SqlitePool) -> Box<dyn Backend> {
    pools(durable((*users.connect_options()).clone()), None)
}

fn durable(options: SqliteConnectOptions) -> SqliteConnectOptions {
    PRAGMAS
        .iter()
        .fold(options, |options, (name, value)| options.pragma(*name, *value))
        .busy_timeout(BUSY_LIMIT)
        .statement_cache_capacity(PREPARED_STATEMENTS)
}

/// Switching a new file to WAL does not wait for other processes that are doing the same.
async fn first_connection(options: &SqliteConnectOptions) -> Result<SqliteConnection> {
    let deadline = Instant::now() + BUSY_LIMIT;
    loop {
        match options.connect().await {
            Ok(connection) => return Ok(connection),
            Err(error) if error.to_string().contains("locked") && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(rand::random_range(1..50))).await;
            }
            Err(error) => return Err(classify(error)),
        }
    }
}

fn pools(options: SqliteConnectOptions, plain_file: Option<PathBuf>) -> Box<dyn Backend> {
    let pool = SqlitePoolOptions::new().acquire_timeout(BUSY_LIMIT).test_before_acquire(false);
    let pool = pool.idle_timeout(None).max_lifetime(None);
    let readers = pool.clone().max_connections(READERS).connect_lazy_with(options.clone());
    Box::new(Pools { writer: Writer::new(pool, options, plain_file), readers })
}

impl Pools {
    async fn read(&self) -> Result<Box<dyn Session>> {
        Ok(Box::new(self.readers.acquire().await.map_err(classify)?))
    }

    /// A long reader keeps the log from being used again from its start, so that it only grows.
    async fn shrink_log(&self) -> Result<()> {
        let file: String = sqlx::query_scalar(FILE).fetch_one(&self.readers).await.map_err(classify)?;
        if std::fs::metadata(format!("{file}-wal")).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            // Copying the log takes long, and this way blocks no writer.
            self.readers.execute("PRAGMA wal_checkpoint(PASSIVE)").await.map_err(classify)?;
            self.writer.truncate_log().await?;
        }
        Ok(())
    }
}

impl Backend for Pools {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn lendable(&self) -> u32 {
        1
    }

    fn open(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Session>>> {
        match purpose {
            Purpose::Read | Purpose::List | Purpose::Autocommit => Box::pin(self.read()),
            _ => Box::pin(self.writer.begin(purpose)),
        }
    }

    fn shrink(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.shrink_log())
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
        cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(async move {
            let mut returned = Vec::new();
            for (sql, cells) in statement.sqlite_runs(cells) {
                returned.extend(rows(bound(sql, cells), self).await?);
            }
            Ok(returned)
        })
    }

    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move { self.execute(script).await.map(drop).map_err(classify) })
    }
}

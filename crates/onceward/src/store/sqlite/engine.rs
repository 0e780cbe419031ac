//! Opening a SQLite file, and beginning its transactions.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{ConnectOptions, Connection as _, Executor, Sqlite, SqliteConnection, SqlitePool};
use tokio::time::Instant;

use super::direct::Location;
#[cfg(unix)]
use super::privacy;
use super::settings::{BUSY_LIMIT, MAX_LOG_BYTES, PRAGMAS, PREPARED_STATEMENTS};
use super::writer::Writer;
use crate::error::{Error, Result};
use crate::store::engine::{Engine, Features, Purpose, Session};
use crate::store::migrations::{Migrate, migration};
use crate::store::sqlx_driver::Classify;

pub(in crate::store) const NAME: &str = "Sqlite";
pub(in crate::store) const MIGRATIONS: &[&str] = &[
    migration!("0001": "core", "requests", "inbox", "ledger", "outbox"),
    migration!("0002": "core", "requests", "inbox", "ledger", "jobs", "names", "outbox", "remote", "retention"),
];

const OUR_FILE: &str = "SELECT CAST(file AS TEXT) FROM pragma_database_list WHERE name = 'main' \
    AND ($1 OR EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'onceward_migrations'))";
const FILE: &str = "SELECT CAST(file AS TEXT) FROM pragma_database_list WHERE name = 'main'";
const READERS: u32 = 4;

struct Pools {
    writer: Writer,
    readers: SqlitePool,
}

pub(in crate::store) async fn connect(url: &str, migrate: Migrate) -> Result<Box<dyn Engine>> {
    let rest = url.trim_start_matches("sqlite:").trim_start_matches("//");
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    if is_in_memory(path, query) {
        return Err(Error::invalid("the URL must name a file: a database in memory would forget every key"));
    }
    let options = url.parse::<SqliteConnectOptions>().map_err(Sqlite::classify)?;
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
    // A file that lacks our tables, and that we may not create them in, belongs to someone else. Its mode stays as it
    // is.
    let ours = sqlx::query_scalar::<_, String>(OUR_FILE).bind(may_create).fetch_optional(&mut first).await;
    #[cfg(unix)]
    if let Some(file) = ours.map_err(Sqlite::classify)? {
        privacy::restrict(&file);
    }
    first.close().await.map_err(Sqlite::classify)?;
    let location = Location::new(options.get_filename(), query);
    Ok(pools(options, Some(location)))
}

fn is_in_memory(path: &str, query: &str) -> bool {
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let mut parameters = url::form_urlencoded::parse(query.as_bytes());
    matches!(path.trim_start_matches("file:"), "" | ":memory:")
        || parameters.any(|(name, value)| matches!((&*name, &*value), ("mode", "memory") | ("vfs", "memdb")))
}

#[cfg(feature = "sqlx09")]
/// A user's options may hold extensions, collations or a key, which only sqlx can apply. So batches get no direct
/// connection.
pub(in crate::store) fn over_users_pool(users: SqlitePool) -> Box<dyn Engine> {
    pools(durable((*users.connect_options()).clone()), None)
}

fn durable(options: SqliteConnectOptions) -> SqliteConnectOptions {
    PRAGMAS
        .iter()
        .fold(options, |options, (name, value)| options.pragma(*name, *value))
        .busy_timeout(BUSY_LIMIT)
        .statement_cache_capacity(PREPARED_STATEMENTS)
}

/// Retries while the file is locked, because switching a new file to WAL does not wait for other processes that are
/// doing the same.
async fn first_connection(options: &SqliteConnectOptions) -> Result<SqliteConnection> {
    let deadline = Instant::now() + BUSY_LIMIT;
    loop {
        match options.connect().await {
            Ok(connection) => return Ok(connection),
            Err(error) if error.to_string().contains("locked") && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(rand::random_range(1..50))).await;
            }
            Err(error) => return Err(Sqlite::classify(error)),
        }
    }
}

fn pools(options: SqliteConnectOptions, direct: Option<Location>) -> Box<dyn Engine> {
    let pool = SqlitePoolOptions::new().acquire_timeout(BUSY_LIMIT).test_before_acquire(false);
    let pool = pool.idle_timeout(None).max_lifetime(None);
    let readers = pool.clone().max_connections(READERS).connect_lazy_with(options.clone());
    Box::new(Pools { writer: Writer::new(pool, options, direct), readers })
}

#[async_trait]
impl Engine for Pools {
    fn features(&self) -> Features {
        Features {
            name: NAME,
            migrations: MIGRATIONS,
            max_handlers: 1,
            has_parallel_writers: false,
            batches_block: true,
            completes_keys_apart: false,
        }
    }

    async fn open(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        match purpose {
            Purpose::Read | Purpose::List => {
                Ok(Box::new(self.readers.acquire().await.map_err(Sqlite::classify)?))
            }
            Purpose::Batch | Purpose::BatchWithLockTimeout => self.writer.begin_direct().await,
            Purpose::Write => self.writer.begin_in_background().await,
            Purpose::Handler | Purpose::Short => self.writer.begin().await,
        }
    }

    /// While a long read is open, SQLite cannot reuse its write-ahead log, which then only grows.
    async fn shrink(&self) -> Result<()> {
        let file: String =
            sqlx::query_scalar(FILE).fetch_one(&self.readers).await.map_err(Sqlite::classify)?;
        if std::fs::metadata(format!("{file}-wal")).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            // Copying the log takes long, and a passive checkpoint blocks no writer.
            self.readers.execute("PRAGMA wal_checkpoint(PASSIVE)").await.map_err(Sqlite::classify)?;
            self.writer.truncate_log().await?;
        }
        Ok(())
    }

    async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

#[cfg(test)]
mod tests {
    use std::any::Any;

    use super::super::direct::Direct;
    use super::*;

    #[tokio::test]
    async fn batches_get_the_direct_connection_whatever_parameters_the_url_has() {
        let folder = tempfile::tempdir().unwrap();
        let begin = async |query| {
            let engine =
                connect(&format!("sqlite://{}/a%20b.db{query}", folder.path().display()), Migrate::Apply)
                    .await?;
            let mut session = engine.open(Purpose::Batch).await?;
            session.sql().script("CREATE TABLE written (a)").await?;
            Result::<_>::Ok((session.operations() as &dyn Any).is::<Direct>())
        };
        for query in ["", "?mode=rwc", "?cache=private&vfs=unix"] {
            assert!(begin(query).await.unwrap(), "{query}");
        }
        assert!(begin("?mode=ro").await.is_err());
    }

    #[tokio::test]
    async fn a_database_in_memory_is_an_error_however_it_is_spelt() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.db").display().to_string();
        for rest in
            ["", ":memory:", "file::memory:", &format!("{file}?vfs=memdb"), &format!("{file}?mode=%6demory")]
        {
            let error = crate::Database::connect(&format!("sqlite://{rest}")).await.unwrap_err();
            assert!(error.to_string().contains("must name a file"), "{rest}: {error}");
        }
    }
}

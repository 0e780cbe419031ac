//! The database handle.

use std::fmt;
use std::sync::Arc;

use super::background::Background;
use super::hints::{Hint, Hints};
use super::keys::KeyStore;
use super::sql::connection::{Backend, Dialect, Purpose, Session};
use super::sql::{self, Migrate, Sql};
use super::tx::{Loan, Tx};
use crate::error::{Error, Result};

/// SQLite or PostgreSQL, holding request keys, the inbox, the outbox and the ledger.
///
/// Clones are cheap and share everything. The handle owns the tasks that batch writes and sweep
/// expired records, so it must be made inside a Tokio runtime.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let url = format!("sqlite://{}/onceward.db", folder.path().display());
/// let db = onceward::Database::connect(&url).await?; // sqlite://… or postgres://…
/// // Serve requests, handle events, run workers. Then:
/// db.close().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Database {
    pub(crate) sql: Arc<Sql>,
    pub(crate) keys: KeyStore,
    pub(crate) hints: Hints,
}

impl Database {
    /// Connects to `sqlite://relative/path`, `sqlite:///absolute/path` or `postgres://…`, and
    /// brings the schema up to date. Any number of processes may do this at once.
    ///
    /// On PostgreSQL, `?pool_size=12` limits the connections. The default is a quarter of what the server
    /// allows, and at most 24.
    ///
    /// A missing SQLite file is created. A new file, or one that every user could read, gets mode 0600.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::open(url, Migrate::Apply).await
    }

    /// Like [`connect`](Self::connect), but fails with [`NotFound`](crate::ErrorKind::NotFound) if Onceward
    /// has never used the database. A slip in the URL then cannot pass for a database with nothing in it.
    pub async fn connect_existing(url: &str) -> Result<Self> {
        Self::open(url, Migrate::Upgrade).await
    }

    /// Like [`connect`](Self::connect), but fails if the schema is out of date instead of changing it.
    pub async fn connect_without_migrating(url: &str) -> Result<Self> {
        Self::open(url, Migrate::Check).await
    }

    async fn open(url: &str, migrate: Migrate) -> Result<Self> {
        let opened = async {
            let db = Self::over(sql::connect(url, migrate).await?, migrate);
            db.migrate().await?;
            Ok(db)
        };
        opened.await.map_err(|error: Error| {
            error.context(format_args!("cannot open the database at {}", super::url::redacted(url)))
        })
    }

    pub(super) fn over(backend: Box<dyn Backend>, migrate: Migrate) -> Self {
        let sql = Arc::new(Sql::new(backend, migrate));
        let background = Arc::new(Background::default());
        background.service(sql::sweep::run(Arc::clone(&sql)));
        background.service(sql::sweep::shrink(Arc::clone(&sql)));
        let keys = sql::requests::SqlKeys::start(Arc::clone(&sql), &background);
        let keys = KeyStore::new(keys, background, Some(Arc::clone(&sql)));
        Self { sql, keys, hints: Hints::new() }
    }

    /// Brings the schema up to date now.
    ///
    /// A handle made from your own pool otherwise does so when it is first used, which is too late
    /// if your own transaction comes first.
    pub async fn migrate(&self) -> Result<()> {
        self.sql.ready().await
    }

    /// The SQL of each migration, oldest first, for a migration tool of your own. Only the scheme of
    /// `url` is read. Run each once, in a transaction; released ones never change.
    pub fn migrations(url: &str) -> Result<&'static [&'static str]> {
        sql::migrations::for_url(url)
    }

    /// Runs `work` in a transaction, and commits it if `work` returns `Ok`.
    ///
    /// SQLite has one writer, so `work` must use the [`Tx`] and not this handle.
    pub async fn transaction<T, E, Fut>(&self, work: impl FnOnce(Tx) -> Fut) -> Result<T, E>
    where
        Fut: Future<Output = Result<T, E>>,
        E: From<Error>,
    {
        self.lend(Purpose::Lend, work).await
    }

    /// Like [`transaction`](Self::transaction), for `work` that only calls Onceward, and may be run again.
    ///
    /// It is READ COMMITTED, whatever the database's default. While another transaction holds an account
    /// or a key that it needs, it waits for up to 15 seconds without keeping a connection from other work.
    pub async fn short_transaction<T, Fut>(&self, work: impl Fn(Tx) -> Fut) -> Result<T>
    where
        Fut: Future<Output = Result<T>>,
    {
        self.sql.contention.outlast(|| self.lend(Purpose::Short, &work)).await
    }

    async fn lend<T, E, Fut>(&self, purpose: Purpose, work: impl FnOnce(Tx) -> Fut) -> Result<T, E>
    where
        Fut: Future<Output = Result<T, E>>,
        E: From<Error>,
    {
        let loan = Loan::new(self.session(purpose).await?);
        let done = work(loan.voucher(None).redeem()?).await?;
        let mut session = loan.take_back()?;
        sql::clock(session.connection()).await?; // Fails if the transaction has been aborted.
        self.commit_and_wake(session).await?;
        Ok(done)
    }

    /// Waits up to a minute for requests in flight, then stops the background tasks and closes the
    /// connections. A pool of your own stays open.
    pub async fn close(&self) {
        self.keys.close().await;
        self.sql.close().await;
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.sql.dialect()
    }

    pub(crate) async fn session(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        self.sql.open(purpose).await
    }

    /// Commits a transaction that may have enqueued effects, and wakes this process's workers.
    pub(crate) async fn commit_and_wake(&self, session: Box<dyn Session>) -> Result<()> {
        session.commit().await?;
        self.hints.give(Hint::Anything);
        Ok(())
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.dialect()).finish()
    }
}

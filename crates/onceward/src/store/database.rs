//! The database handle.

use std::fmt;
use std::sync::Arc;

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;

use super::background::{Background, where_it_may_block};
use super::contention::Contention;
use super::engine::{Engine, Purpose, Session};
use super::group_commit::{Committer, GroupCommit};
use super::hints::{Hint, Hints, Listener};
use super::keys::KeyStore;
use super::keys::in_database::KeysInDatabase;
use super::migrations::Migrate;
use super::sessions::Sessions;
use super::tx::{DatabaseKind, LentTransaction, Tx, check_kind};
use super::{engines, sweeper};
use crate::error::{Error, Result};
use crate::model::effect::{Enqueued, NewEffect};

/// SQLite, PostgreSQL or MySQL, holding request keys, the inbox, the outbox and the ledger.
///
/// Clones are cheap and share everything. The handle owns the tasks that batch writes and sweep
/// expired records, so it must be made inside a Tokio runtime.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let url = format!("sqlite://{}/onceward.db", folder.path().display());
/// let db = onceward::Database::connect(&url).await?; // or postgres://…, or mysql://…
/// // Serve requests, handle events, run workers. Then:
/// db.close().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Database {
    pub(super) sessions: Arc<Sessions>,
    contention: Arc<Contention>,
    keys: KeyStore,
    hints: Hints,
}

impl Database {
    /// Connects to `sqlite://relative/path`, `sqlite:///absolute/path`, `postgres://…` or `mysql://…`, and
    /// brings the schema up to date. Any number of processes may do this at once.
    ///
    /// On PostgreSQL and MySQL, `?pool_size=12` limits the connections. The default is a quarter of what the server
    /// allows, and at most 24.
    ///
    /// A missing SQLite file is created. A new file, or one that every user could read, gets mode 0600.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::open(url, Migrate::Apply).await
    }

    /// Like [`connect`](Self::connect), but fails with [`NotFound`](crate::ErrorKind::NotFound) if Onceward
    /// has never used the database. A typo in the URL then gives an error, and not an empty database.
    pub async fn connect_existing(url: &str) -> Result<Self> {
        Self::open(url, Migrate::Upgrade).await
    }

    /// Like [`connect`](Self::connect), but fails if the schema is out of date instead of changing it.
    pub async fn connect_without_migrating(url: &str) -> Result<Self> {
        Self::open(url, Migrate::Check).await
    }

    /// Boxed, so that the drivers are compiled in this crate and not in the caller's.
    fn open(url: &str, migrate: Migrate) -> BoxFuture<'_, Result<Self>> {
        let opened = async move {
            let db = Self::over(engines::connect(url, migrate).await?, migrate);
            db.migrate().await?;
            Ok(db)
        };
        Box::pin(opened.map_err(move |error: Error| {
            error.context(format_args!("cannot open the database at {}", super::url::redacted(url)))
        }))
    }

    pub(super) fn over(engine: Box<dyn Engine>, migrate: Migrate) -> Self {
        let contention = Arc::new(Contention::new(engine.features().max_handlers));
        let sessions = Arc::new(Sessions::new(engine, migrate));
        let background = Arc::new(Background::default());
        background.service(sweeper::run(Arc::clone(&sessions)));
        background.service(sweeper::shrink(Arc::clone(&sessions)));
        let keys = KeyStore::new(KeysInDatabase::start(Arc::clone(&sessions), &background), background);
        Self { sessions, contention, keys, hints: Hints::new() }
    }

    /// Brings the schema up to date now.
    ///
    /// A handle made from your own pool otherwise does so when it is first used, which is too late
    /// if your own transaction comes first.
    pub async fn migrate(&self) -> Result<()> {
        self.sessions.ready().await.map(drop)
    }

    /// The SQL of each migration, oldest first, for a migration tool of your own. Only the scheme of `url` is read. Run
    /// each once, in a transaction; released migrations never change.
    pub fn migrations(url: &str) -> Result<&'static [&'static str]> {
        engines::migrations(url)
    }

    /// Runs `work` in a transaction, and commits it if `work` returns `Ok`.
    ///
    /// SQLite has one writer, so `work` must use the [`Tx`] and not this handle.
    pub async fn transaction<T, E, Fut>(&self, work: impl FnOnce(Tx) -> Fut) -> Result<T, E>
    where
        Fut: Future<Output = Result<T, E>>,
        E: From<Error>,
    {
        self.run_in_transaction(Purpose::Handler, work).await
    }

    /// Like [`transaction`](Self::transaction), for `work` that only calls Onceward, and may be run again.
    ///
    /// The transaction is READ COMMITTED, whatever the database's default. While another transaction holds an account
    /// or a key that it needs, it waits for up to 15 seconds without keeping a connection from other work.
    pub async fn short_transaction<T, Fut>(&self, work: impl Fn(Tx) -> Fut) -> Result<T>
    where
        Fut: Future<Output = Result<T>>,
    {
        self.retry_contended(|| self.run_in_transaction(Purpose::Short, &work)).await
    }

    async fn run_in_transaction<T, E, Fut>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(Tx) -> Fut,
    ) -> Result<T, E>
    where
        Fut: Future<Output = Result<T, E>>,
        E: From<Error>,
    {
        let lent = self.lend(self.session(purpose).await?);
        let done = work(lent.handle(None).tx()?).await?;
        let mut session = lent.take_back()?;
        session.now().await?; // Fails if the transaction has been aborted.
        self.commit_and_wake(session).await?;
        Ok(done)
    }

    /// Waits up to a minute for requests in flight, then stops the background tasks and closes the
    /// connections. A pool of your own stays open.
    pub async fn close(&self) {
        self.keys.close().await;
        self.sessions.engine().close().await;
    }
}

/// For the rest of the library.
impl Database {
    pub(crate) async fn session(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        self.sessions.open(purpose).await
    }

    /// Commits a transaction that may have enqueued effects, and wakes this process's workers.
    pub(crate) async fn commit_and_wake(&self, session: Box<dyn Session>) -> Result<()> {
        session.commit().await?;
        self.hints.give(Hint::Anything);
        Ok(())
    }

    /// [`commit_and_wake`](Self::commit_and_wake) for an event. The boundary comes before the workers are woken, or one
    /// could claim an effect before a crash test's crash.
    pub(crate) async fn commit_event(&self, session: Box<dyn Session>) -> Result<()> {
        session.commit().await?;
        crate::boundary::pass("event.committed");
        self.hints.give(Hint::Anything);
        Ok(())
    }

    /// Writes every expiry that is due, as the sweeper would.
    pub(crate) async fn expire_points(&self) -> Result<()> {
        sweeper::expire_points(&self.sessions).await
    }

    /// Enqueues an effect in a commit of its own, and wakes this process's workers.
    pub(crate) async fn enqueue_alone(&self, effect: NewEffect) -> Result<Enqueued> {
        let engine = self.sessions.ready().await?;
        let enqueued = self.retry_contended(|| engine.enqueue_alone(&effect)).await?;
        if enqueued == Enqueued::Created {
            self.hints.give(Hint::Enqueued(effect.kind.into()));
        }
        Ok(enqueued)
    }

    /// Tells this process's workers that an effect may be due.
    pub(crate) fn hint(&self, hint: Hint) {
        self.hints.give(hint);
    }

    pub(crate) fn listen_for_hints(&self) -> Listener {
        self.hints.listen()
    }

    /// Lets a user's code work in `session`, through a [`Tx`].
    pub(crate) fn lend(&self, session: Box<dyn Session>) -> LentTransaction {
        LentTransaction::new(session, self.sessions.features().name)
    }

    /// Fails if a `Tx<DB>` is for another kind of database.
    pub(crate) fn check_kind<DB: DatabaseKind>(&self) -> Result<()> {
        check_kind::<DB>(self.sessions.features().name)
    }

    /// Repeats a [`Purpose::Short`] transaction while it fails on conflicts with other transactions.
    pub(crate) async fn retry_contended<T, Fut>(&self, attempt: impl Fn() -> Fut) -> Result<T>
    where
        Fut: Future<Output = Result<T>>,
    {
        self.contention.retry(attempt).await
    }

    /// Starts a group commit whose committer may open sessions for [`Purpose::Batch`].
    pub(crate) fn group_commit<C: Committer>(&self, committer: C) -> GroupCommit<C> {
        GroupCommit::start(committer, self.sessions.features().batches_block, &self.keys.background)
    }

    /// Runs `work`, which may open sessions for [`Purpose::Batch`]. `None` if the runtime is shutting down.
    pub(crate) async fn batch_work<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        where_it_may_block(self.sessions.features().batches_block, work).await
    }

    /// Whether two transactions can write at the same time.
    pub(crate) fn has_parallel_writers(&self) -> bool {
        self.sessions.features().has_parallel_writers
    }

    /// Whether `store` keeps its keys in this database.
    pub(crate) fn holds(&self, store: &KeyStore) -> bool {
        Arc::ptr_eq(&self.keys.keys, &store.keys)
    }

    /// Fails unless a write could begin now.
    pub(crate) async fn check_writable(&self) -> Result<()> {
        self.sessions.check_writable().await
    }
}

impl From<&Database> for KeyStore {
    fn from(db: &Database) -> Self {
        db.keys.clone()
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&format_args!("{}", self.sessions.features().name)).finish()
    }
}

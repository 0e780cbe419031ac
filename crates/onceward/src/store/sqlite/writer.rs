//! SQLite's one writer, shared fairly among this process's tasks and with other processes.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{Executor, Sqlite, SqlitePool};
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};
use tokio::time::Instant;

use super::direct::{Direct, Location};
use super::errors::is_busy;
use super::settings::{BEGIN, BUSY_LIMIT, BUSY_POLL};
use crate::error::{Error, Result};
use crate::store::engine::Session;
use crate::store::operations::Operations;
use crate::store::sqlx_driver::Classify;

/// SQLite has no queue for its lock, so a process that writes without a break starves the others. Work that no client
/// waits for, such as an operator's bulk action, therefore stops for `PAUSE` whenever it has written for this long.
const MAX_UNBROKEN_WRITING: Duration = Duration::from_millis(20);
const PAUSE: Duration = BUSY_POLL.saturating_mul(5);

pub(super) struct Writer {
    pool: SqlitePool,
    /// Locked while writing, over either connection, so that this process's writers queue.
    state: Arc<Mutex<State>>,
    direct_location: Option<Location>,
}

struct State {
    direct: Option<Direct>,
    paused_at: Instant,
    released_at: Instant,
}

impl Writer {
    pub fn new(
        pool: SqlitePoolOptions,
        options: SqliteConnectOptions,
        direct_location: Option<Location>,
    ) -> Self {
        // Once the connection is open, `begin_pooled` does the waiting.
        let pool = pool.max_connections(1).after_connect(|connection, _| {
            Box::pin(async { connection.execute("PRAGMA busy_timeout = 1").await.map(drop) })
        });
        let state = State { direct: None, paused_at: Instant::now(), released_at: Instant::now() };
        Self { pool: pool.connect_lazy_with(options), state: Arc::new(Mutex::new(state)), direct_location }
    }

    pub async fn begin(&self) -> Result<Box<dyn Session>> {
        self.begin_pooled(self.lock().await?).await
    }

    /// For work that no client waits for.
    pub async fn begin_in_background(&self) -> Result<Box<dyn Session>> {
        let mut state = self.lock().await?;
        state.pause_if_due().await;
        self.begin_pooled(state).await
    }

    /// The session blocks its caller's thread.
    pub async fn begin_direct(&self) -> Result<Box<dyn Session>> {
        let mut state = self.lock().await?;
        let Some(location) = self.direct_location.as_ref().filter(|_| !self.pool.is_closed()) else {
            return self.begin_pooled(state).await;
        };
        let direct = state.direct.take().map_or_else(|| Direct::open(location), Ok)?;
        let mut direct = OwnedMutexGuard::map(state, |state| state.direct.insert(direct));
        direct.execute(BEGIN)?;
        Ok(Box::new(DirectTransaction(direct)))
    }

    /// Does nothing while a reader still needs the log.
    pub async fn truncate_log(&self) -> Result<()> {
        let _writing = self.lock().await?;
        self.pool.execute("PRAGMA wal_checkpoint(TRUNCATE)").await.map(drop).map_err(Sqlite::classify)
    }

    pub async fn close(&self) {
        self.pool.close().await;
        self.state.lock().await.direct.take();
    }

    async fn lock(&self) -> Result<OwnedMutexGuard<State>> {
        let state = tokio::time::timeout(BUSY_LIMIT, Arc::clone(&self.state).lock_owned()).await;
        state.map_err(|_| Error::unavailable("timed out waiting for SQLite's write lock"))
    }

    async fn begin_pooled(&self, state: OwnedMutexGuard<State>) -> Result<Box<dyn Session>> {
        let deadline = Instant::now() + BUSY_LIMIT;
        loop {
            match self.pool.begin_with(BEGIN).await {
                Err(error) if is_busy(&error) && Instant::now() < deadline => {}
                Err(error) => return Err(Sqlite::classify(error)),
                Ok(session) => {
                    return Ok(Box::new(PooledTransaction {
                        session: Box::new(session),
                        lock: WriteLock(state),
                    }));
                }
            }
        }
    }
}

impl State {
    async fn pause_if_due(&mut self) {
        if self.released_at.elapsed() < PAUSE {
            if self.paused_at.elapsed() < MAX_UNBROKEN_WRITING {
                return;
            }
            tokio::time::sleep(PAUSE).await;
        }
        self.paused_at = Instant::now();
    }
}

/// Notes the time at which the write lock is released, by a commit or by a rollback.
struct WriteLock(OwnedMutexGuard<State>);

impl Drop for WriteLock {
    fn drop(&mut self) {
        self.0.released_at = Instant::now();
    }
}

struct PooledTransaction {
    session: Box<dyn Session>,
    lock: WriteLock,
}

impl Session for PooledTransaction {
    fn operations(&self) -> &dyn Operations {
        self.session.operations()
    }

    fn operations_mut(&mut self) -> &mut dyn Operations {
        self.session.operations_mut()
    }

    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        let Self { session, lock } = *self;
        Box::pin(session.commit().inspect(move |_| drop(lock)))
    }
}

struct DirectTransaction(OwnedMappedMutexGuard<State, Direct>);

impl Session for DirectTransaction {
    fn operations(&self) -> &dyn Operations {
        &*self.0
    }

    fn operations_mut(&mut self) -> &mut dyn Operations {
        &mut *self.0
    }

    fn commit(mut self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::pin(ready(self.0.execute("COMMIT")))
    }
}

impl Drop for DirectTransaction {
    fn drop(&mut self) {
        self.0.roll_back_if_open();
    }
}

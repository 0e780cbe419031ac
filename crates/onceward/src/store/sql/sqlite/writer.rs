//! SQLite's one writer, shared fairly among this process's tasks and with other processes.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{Executor, SqlitePool};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;

use super::direct::{self, Direct};
use super::{BEGIN, BUSY_LIMIT, BUSY_POLL};
use crate::error::{Error, Result};
use crate::store::sql::connection::{Connection, Purpose, Session};
use crate::store::sql::driver::classify;

/// SQLite has no queue for its lock: a process that writes without a break starves the others. So work
/// that no client waits for, such as an operator's bulk action, stops for `REST` after each `STINT`.
const STINT: Duration = Duration::from_millis(20);
const REST: Duration = BUSY_POLL.saturating_mul(5);
const SQLITE_BUSY: i32 = 5;

pub(super) struct Writer {
    pool: SqlitePool,
    /// Held while writing, over either connection, so that this process's writers queue.
    turn: Arc<Mutex<Turn>>,
    /// Where to open the direct connection. `None` if it could not match the pool's options.
    plain_file: Option<PathBuf>,
}

pub(super) struct Turn {
    pub direct: Option<Direct>,
    rested_at: Instant,
    freed_at: Instant,
}

impl Writer {
    pub fn new(pool: SqlitePoolOptions, options: SqliteConnectOptions, plain_file: Option<PathBuf>) -> Self {
        // Once it is open, `begin` does the waiting.
        let pool = pool.max_connections(1).after_connect(|connection, _| {
            Box::pin(async { connection.execute("PRAGMA busy_timeout = 1").await.map(drop) })
        });
        let turn = Turn { direct: None, rested_at: Instant::now(), freed_at: Instant::now() };
        Self { pool: pool.connect_lazy_with(options), turn: Arc::new(Mutex::new(turn)), plain_file }
    }

    pub async fn begin(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        let mut turn = self.wait_for_turn().await?;
        match (purpose, &self.plain_file) {
            (Purpose::Group | Purpose::ImpatientGroup, Some(file)) if !self.pool.is_closed() => {
                return direct::begin(turn, file);
            }
            (Purpose::Write, _) => turn.rest_if_due().await,
            _ => {}
        }
        let deadline = Instant::now() + BUSY_LIMIT;
        loop {
            match self.pool.begin_with(BEGIN).await {
                Err(error) if is_busy(&error) && Instant::now() < deadline => {}
                Err(error) => return Err(classify(error)),
                Ok(session) => return Ok(Box::new(InTurn { session: Box::new(session), turn: Held(turn) })),
            }
        }
    }

    /// Does nothing while a reader still needs the log.
    pub async fn truncate_log(&self) -> Result<()> {
        let _turn = self.wait_for_turn().await?;
        self.pool.execute("PRAGMA wal_checkpoint(TRUNCATE)").await.map(drop).map_err(classify)
    }

    pub async fn close(&self) {
        self.pool.close().await;
        self.turn.lock().await.direct.take();
    }

    async fn wait_for_turn(&self) -> Result<OwnedMutexGuard<Turn>> {
        let turn = tokio::time::timeout(BUSY_LIMIT, Arc::clone(&self.turn).lock_owned()).await;
        turn.map_err(|_| Error::unavailable("the database's one writer stayed busy"))
    }
}

fn is_busy(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<i32>().ok());
    code.is_some_and(|extended| extended & 0xff == SQLITE_BUSY)
}

impl Turn {
    async fn rest_if_due(&mut self) {
        if self.freed_at.elapsed() < REST {
            if self.rested_at.elapsed() < STINT {
                return;
            }
            tokio::time::sleep(REST).await;
        }
        self.rested_at = Instant::now();
    }
}

struct InTurn {
    session: Box<dyn Session>,
    turn: Held,
}

/// Notes when it is given up, by a commit or by a rollback.
struct Held(OwnedMutexGuard<Turn>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.freed_at = Instant::now();
    }
}

impl Session for InTurn {
    fn connection(&mut self) -> &mut dyn Connection {
        self.session.connection()
    }

    fn as_any(&self) -> &dyn Any {
        self.session.as_any()
    }

    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        let Self { session, turn } = *self;
        Box::pin(session.commit().inspect(move |_| drop(turn)))
    }
}

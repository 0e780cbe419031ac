//! A pool of connections to a database server.
//!
//! sqlx's own pool spends a round trip on every connection that comes back. And a caller for whom it has begun to open
//! a connection waits for that one, even if the server is full and other connections have become idle.

mod session;
mod sizes;

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::{ConnectOptions, Connection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout};

pub(super) use self::session::Lent;
#[cfg(feature = "mysql")]
pub(super) use self::session::Scripts;
pub(super) use self::sizes::Sizes;
use super::operations::Operations;
use super::sqlx_driver::Classify;
use crate::error::Result;
use crate::model::retry::Retry;
use crate::model::time::Time;

/// How long a keyed request waits to learn that the database is down.
const ACQUIRE_LIMIT: Duration = Duration::from_secs(3);
const CONNECT_AGAIN: Retry = Retry::new(u32::MAX, Duration::from_millis(10), Duration::from_millis(500));
const CHECK_AFTER: Duration = Duration::from_secs(1);
const CLOSE_AFTER: Duration = Duration::from_secs(2);
/// So that connections follow a change of address, and the server gets their memory back.
const MAX_AGE: Duration = Duration::from_mins(30);

/// What a pool needs to know about its database.
pub(super) trait Server: Classify<Connection: Operations> {
    /// Runs `script`. If that selects a column `now`, it is the store's time.
    fn run(
        connection: &mut Self::Connection,
        script: &str,
    ) -> impl Future<Output = sqlx::Result<Option<Time>>> + Send;

    /// False if the connection is broken, or would stay unable to write.
    fn is_worth_keeping(connection: &mut Self::Connection) -> impl Future<Output = bool> + Send;

    /// Whether the server has refused a connection only because it is full or is starting.
    fn is_busy(error: &dyn sqlx::error::DatabaseError) -> bool;
}

type Options<DB> = <<DB as sqlx::Database>::Connection as Connection>::Options;

pub(super) struct Pool<DB: Server> {
    options: Options<DB>,
    /// What each new connection runs. It starts with a COMMIT: see `open`.
    setup: &'static str,
    /// The most recently used is last.
    idle: Mutex<Vec<Pooled<DB>>>,
    /// A permit for each idle connection. Callers queue here.
    available: Semaphore,
    /// A permit for each connection that may still be opened.
    room: Arc<Semaphore>,
}

struct Pooled<DB: Server> {
    connection: DB::Connection,
    opened_at: Instant,
    idle_since: Instant,
    _place: OwnedSemaphorePermit,
}

impl<DB: Server> Pool<DB> {
    pub fn new(options: Options<DB>, setup: &'static str, size: u32) -> Arc<Self> {
        let room = Arc::new(Semaphore::new(size as usize));
        Arc::new(Self { options, setup, idle: Mutex::default(), available: Semaphore::new(0), room })
    }

    async fn take(self: &Arc<Self>) -> Result<Pooled<DB>> {
        let taking = async {
            loop {
                let mut pooled = self.next_idle().await?;
                if pooled.idle_since.elapsed() < CHECK_AFTER
                    || DB::is_worth_keeping(&mut pooled.connection).await
                {
                    return Ok(pooled);
                }
            }
        };
        timeout(ACQUIRE_LIMIT, taking).await.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map_err(DB::classify)
    }

    /// The connection must be outside a transaction.
    fn put_back(&self, pooled: Pooled<DB>) {
        // See `open`. sqlx loses that belief if a handler's `begin` fails or is cancelled.
        let makes_savepoints = pooled.connection.is_in_transaction();
        if !makes_savepoints || pooled.opened_at.elapsed() >= MAX_AGE || self.available.is_closed() {
            return drop(tokio::spawn(pooled.close()));
        }
        self.idle().push(Pooled { idle_since: Instant::now(), ..pooled });
        self.available.add_permits(1);
    }

    /// Closes the connections that have not been needed lately, and keeps one.
    pub async fn shrink(&self) {
        let is_spare = |idle: &[Pooled<DB>]| idle.len() > 1 && idle[0].idle_since.elapsed() >= CLOSE_AFTER;
        let take_spare = || {
            let mut idle = self.idle();
            is_spare(&idle).then(|| self.available.try_acquire().ok())??.forget();
            Some(idle.remove(0))
        };
        while let Some(spare) = take_spare() {
            spare.close().await;
        }
    }

    /// Connections that are in use close as they come back.
    pub async fn close(&self) {
        self.available.close();
        let idle = std::mem::take(&mut *self.idle());
        for pooled in idle {
            pooled.close().await;
        }
    }

    /// Opens connections for as long as it waits. Each goes to whoever has waited longest.
    async fn next_idle(self: &Arc<Self>) -> sqlx::Result<Pooled<DB>> {
        let mut turn = pin!(tokio::task::coop::unconstrained(self.available.acquire()));
        loop {
            tokio::select! {
                biased;
                permit = &mut turn => {
                    permit.map_err(|_| sqlx::Error::PoolClosed)?.forget();
                    return self.idle().pop().ok_or(sqlx::Error::PoolClosed);
                }
                opened = self.grow() => opened?,
            }
        }
    }

    async fn grow(self: &Arc<Self>) -> sqlx::Result<()> {
        let place = Arc::clone(&self.room).acquire_owned().await.map_err(|_| sqlx::Error::PoolClosed)?;
        let (pool, (opened, waiting)) = (Arc::clone(self), tokio::sync::oneshot::channel());
        // In a task, so that a connection that is half open is not wasted when its caller gets another.
        tokio::spawn(async move {
            let result = timeout(ACQUIRE_LIMIT, pool.open(|| !opened.is_closed())).await;
            let _ = opened.send(result.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map(|connection| {
                let now = Instant::now();
                pool.put_back(Pooled { connection, opened_at: now, idle_since: now, _place: place });
            }));
        });
        waiting.await.map_err(|_| sqlx::Error::PoolClosed)?
    }

    /// Keeps trying while the server is full or is starting.
    async fn open(&self, is_wanted: impl Fn() -> bool) -> sqlx::Result<DB::Connection> {
        let mut failures = 0;
        let mut connection = loop {
            match self.options.connect().await {
                Err(error) if is_passing::<DB>(&error) && is_wanted() => failures += 1,
                result => break result?,
            }
            sleep(CONNECT_AGAIN.wait(failures)).await;
        };
        // Sessions send their own BEGIN and COMMIT. This leaves sqlx believing that a transaction is always open, so a
        // handler's `begin` makes a savepoint. It is also where a full pooler keeps a new client waiting.
        std::mem::forget(connection.begin().await?);
        DB::run(&mut connection, self.setup).await?;
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Pooled<DB>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<DB: Server> Pooled<DB> {
    async fn close(mut self) {
        let closing = async {
            // A pooler must not be left with a read-only session.
            DB::is_worth_keeping(&mut self.connection).await;
            self.connection.close().await
        };
        let _already_broken = timeout(ACQUIRE_LIMIT, closing).await;
    }
}

fn is_passing<DB: Server>(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::ConnectionRefused,
        sqlx::Error::Database(error) => DB::is_busy(&**error),
        _ => false,
    }
}

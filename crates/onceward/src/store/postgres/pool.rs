//! A pool that recovers after a failover, and gives back the connections that it no longer needs.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, Executor, PgConnection, PgPool, Postgres, Row};

use crate::error::Result;
use crate::store::engine::Session;
use crate::store::sql::connection::in_time;
use crate::store::sqlx_driver::Classify;

/// How long a keyed request waits to learn that the database is down.
const ACQUIRE_LIMIT: Duration = Duration::from_secs(3);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(500);
const MAX_ASKS: usize = 5;

pub(super) struct Pool {
    pool: PgPool,
    /// False for a user's pool, which Onceward never shrinks or closes.
    is_ours: bool,
    /// The most connections that were in use at once, since the pool last shrank.
    peak: AtomicU32,
}

impl Pool {
    pub fn new(options: PgConnectOptions, size: u32) -> Self {
        let pool = PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(ACQUIRE_LIMIT)
            // A full pooler lets a client in, and keeps it waiting at its first statement.
            .after_connect(|connection, _| Box::pin(async { connection.execute("SELECT").await.map(drop) }))
            // A connection that has just worked is not pinged.
            .test_before_acquire(false)
            .before_acquire(|connection, meta| {
                Box::pin(async move {
                    Ok(meta.idle_for < Duration::from_secs(1) || connection.ping().await.is_ok())
                })
            })
            .after_release(|connection, _| Box::pin(is_worth_keeping(connection)))
            .connect_lazy_with(options);
        Self { pool, is_ours: true, peak: AtomicU32::new(0) }
    }

    #[cfg(feature = "sqlx09")]
    pub fn users(pool: PgPool) -> Self {
        Self { pool, is_ours: false, peak: AtomicU32::new(0) }
    }

    pub fn size(&self) -> u32 {
        self.pool.options().get_max_connections()
    }

    pub async fn acquire(&self) -> Result<Box<dyn Session>> {
        Ok(Box::new(self.borrow(|| self.pool.acquire()).await?))
    }

    pub async fn begin(&self, statement: &'static str) -> Result<Box<dyn Session>> {
        Ok(Box::new(in_time(self.borrow(|| self.pool.begin_with(statement))).await?))
    }

    /// Once sqlx has started to open a connection it waits for that connection, even if the server is full and other
    /// connections have become idle. So a slow attempt is joined by another, and the first to finish wins.
    async fn borrow<T, Fut>(&self, ask: impl Fn() -> Fut) -> Result<T>
    where
        Fut: Future<Output = sqlx::Result<T>>,
    {
        let mut asks = FuturesUnordered::new();
        loop {
            asks.extend((asks.len() < MAX_ASKS).then(&ask));
            if let Ok(Some(answer)) = tokio::time::timeout(ASK_AGAIN_AFTER, asks.next()).await {
                let in_use = self.pool.size().saturating_sub(self.pool.num_idle() as u32);
                self.peak.fetch_max(in_use, Ordering::Relaxed);
                return answer.map_err(Postgres::classify);
            }
        }
    }

    /// sqlx lends its connections in rotation, so under the lightest load none ever reaches an idle timeout.
    pub async fn shrink(&self) {
        let needed = self.peak.swap(0, Ordering::Relaxed).max(1);
        while self.is_ours && self.pool.size() > needed {
            let Some(idle) = self.pool.try_acquire() else { return };
            let _already_broken = idle.close().await;
        }
    }

    pub async fn close(&self) {
        if self.is_ours {
            self.pool.close().await;
        }
    }
}

/// A connection that was made to a standby, or while the database was read-only, stays read-only. And the pool's own
/// check has no time limit, so a connection that died silently would keep its slot.
async fn is_worth_keeping(connection: &mut PgConnection) -> sqlx::Result<bool> {
    let asking = async {
        let is_writable =
            connection.fetch_one("SHOW transaction_read_only").await?.try_get::<&str, _>(0)? == "off";
        if !is_writable {
            // A pooler would keep the session, and lend it again.
            let _ended = connection.execute("SELECT pg_terminate_backend(pg_backend_pid())").await;
        }
        Ok(is_writable)
    };
    tokio::time::timeout(ACQUIRE_LIMIT, asking).await.unwrap_or(Err(sqlx::Error::PoolTimedOut))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_returned_connection_that_does_not_answer_gives_up_its_place() {
        let url = std::env::var("ONCEWARD_TEST_POSTGRES").expect("run the tests with scripts/test");
        let Pool { pool, .. } = Pool::new(url.parse().unwrap(), 1);
        let mut connection = pool.acquire().await.unwrap();
        let stuck = connection.execute("SELECT pg_sleep(30)");
        assert!(tokio::time::timeout(Duration::from_millis(200), stuck).await.is_err());
        drop(connection);

        tokio::time::sleep(ACQUIRE_LIMIT).await;
        pool.execute("SELECT 1").await.unwrap();
    }
}

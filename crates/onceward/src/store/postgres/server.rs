//! What the pool needs to know about PostgreSQL.

use sqlx::error::DatabaseError;
use sqlx::{AssertSqlSafe, Executor, PgConnection, Postgres, Row};

use crate::model::time::Time;
use crate::store::pool::Server;

/// A connection has no settings of its own, since they would leak through a pooler.
pub(super) const SETUP: &str = "COMMIT";

impl Server for Postgres {
    async fn run(connection: &mut PgConnection, script: &str) -> sqlx::Result<Option<Time>> {
        Ok(connection
            .fetch_all(AssertSqlSafe(script))
            .await?
            .first()
            .and_then(|row| row.try_get("now").ok())
            .map(Time))
    }

    /// A connection that was made to a standby, or while the database was read-only, stays read-only.
    async fn is_worth_keeping(connection: &mut PgConnection) -> bool {
        let Ok(row) = connection.fetch_one("SHOW transaction_read_only").await else { return false };
        let is_writable = matches!(row.try_get(0), Ok("off"));
        if !is_writable {
            // A pooler would keep the session, and lend it again.
            let _ended = connection.execute("SELECT pg_terminate_backend(pg_backend_pid())").await;
        }
        is_writable
    }

    fn is_busy(error: &dyn DatabaseError) -> bool {
        error.is_transient_in_connect_phase()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;
    use futures_util::future::join_all;
    use sqlx::postgres::PgConnectOptions;
    use sqlx::{AssertSqlSafe, ConnectOptions, Connection};
    use tokio::time::timeout;

    use super::*;
    use crate::store::engine::Session;
    use crate::store::pool::{Lent, Pool};

    fn options() -> PgConnectOptions {
        std::env::var("ONCEWARD_TEST_POSTGRES").expect("run the tests with scripts/test").parse().unwrap()
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_returned_connection_that_does_not_answer_gives_up_its_place() {
        let pool = Pool::<Postgres>::new(options(), SETUP, 1);
        let mut session = Lent::open(&pool).await.unwrap();
        let stuck = session.connection().execute("SELECT pg_sleep(30)");
        assert!(timeout(Duration::from_millis(200), stuck).await.is_err());
        drop(session);

        tokio::time::sleep(Duration::from_secs(3)).await;
        Lent::open(&pool).await.unwrap().connection().execute("SELECT 1").await.unwrap();
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn callers_take_turns_at_the_one_connection_that_the_server_allows() {
        let role = format!("t{:x}", rand::random::<u64>());
        let create = format!("CREATE ROLE {role} LOGIN CONNECTION LIMIT 1");
        options().connect().await.unwrap().execute(AssertSqlSafe(create)).await.unwrap();
        let pool = Pool::<Postgres>::new(options().username(&role), SETUP, 4);
        Lent::open(&pool).await.unwrap().end_committed();

        let order = std::sync::Mutex::new(Vec::new());
        let take_turn = async |n| {
            let session = Lent::open(&pool).await.unwrap();
            order.lock().unwrap().push(n);
            tokio::time::sleep(Duration::from_millis(5)).await;
            session.end_committed();
        };
        join_all((0..20).map(take_turn)).await;
        assert_eq!(*order.lock().unwrap(), Vec::from_iter(0..20));
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_handlers_own_transaction_is_a_savepoint_and_a_dropped_session_rolls_back() {
        let pool = Pool::<Postgres>::new(options(), SETUP, 1);
        let begin = async || Lent::open(&pool).await.unwrap().begin("BEGIN").await.unwrap();
        for _ in 0..2 {
            let mut session = begin().await;
            let mut nested = session.connection().begin().await.unwrap();
            nested.execute("CREATE TEMP TABLE undone ()").await.unwrap();
            nested.commit().await.unwrap();
        }
        assert!(begin().await.connection().execute("TABLE undone").await.is_err());
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_cancelled_savepoint_fails_its_transaction_and_leaves_no_trace_in_the_pool() {
        let pool = Pool::<Postgres>::new(options(), SETUP, 1);
        let begin = async || Lent::open(&pool).await.unwrap().begin("BEGIN").await.unwrap();
        let mut session = begin().await;
        // So that the savepoint cannot be made before it is cancelled.
        assert!(session.connection().execute("SELECT pg_sleep(1)").now_or_never().is_none());
        assert!(session.connection().begin().now_or_never().is_none());
        assert!(Box::new(session).commit().await.is_err());
        assert!(begin().await.connection().is_in_transaction());
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_cancelled_savepoint_fails_its_transaction_on_a_users_pool_too() {
        let pool = sqlx::PgPool::connect_with(options()).await.unwrap();
        let mut transaction = pool.begin().await.unwrap();
        assert!(transaction.execute("SELECT pg_sleep(1)").now_or_never().is_none());
        assert!(transaction.begin().now_or_never().is_none());
        assert!(Session::commit(Box::new(transaction)).await.is_err());
    }
}

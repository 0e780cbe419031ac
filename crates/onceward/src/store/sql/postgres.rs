//! The PostgreSQL driver.

use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgRow};
use sqlx::{ConnectOptions, Connection as _, Executor, PgConnection, PgPool, Postgres};

use super::connection::{Backend, Connection, Dialect, Purpose, Session, in_time};
use super::driver::{self, classify, rows_of};
use super::statement::Statement;
use super::value::{Row, Value};
use crate::error::Result;

const OWN_CONNECTIONS: u32 = 8;
const LENT_CONNECTIONS: u32 = 16;
/// How long a keyed request waits to learn that the database is down.
const ACQUIRE_LIMIT: Duration = Duration::from_secs(3);

/// Our statements rely on READ COMMITTED, whatever the database's default. Their plans are cached,
/// and one made while a table was empty would go on scanning it when it is large. A frozen process
/// must not hold row locks for long. A commit must be on disk when it returns, as it is with every
/// `synchronous_commit` but `off`; `durability.sql` sees to the transactions that we do not begin.
/// All is LOCAL, so nothing leaks through a connection pooler.
macro_rules! begin_own {
    ($($more:literal)?) => {
        concat!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL enable_seqscan = off; SET LOCAL jit = off; \
            SET LOCAL idle_in_transaction_session_timeout = '15s'; \
            SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
            $(, $more)?
        )
    };
}
const BEGIN_OWN: &str = begin_own!();
/// Well under `deadlock_timeout`, so that in a deadlock it is mostly the batch that gives way.
const BEGIN_IMPATIENT: &str = begin_own!("; SET LOCAL lock_timeout = '250ms'");

struct Pools {
    own: PgPool,
    lent: PgPool,
    lent_is_ours: bool,
}

pub(super) async fn connect(url: &str) -> Result<Box<dyn Backend>> {
    let options = url.parse::<PgConnectOptions>().map_err(classify)?.disable_statement_logging();
    // A pool would keep trying, and report a timeout in place of the cause.
    in_time(async { options.connect().await.map_err(classify)?.close().await.map_err(classify) }).await?;
    let lent = pool(options.clone(), LENT_CONNECTIONS);
    Ok(Box::new(Pools { own: pool(options, OWN_CONNECTIONS), lent, lent_is_ours: true }))
}

#[cfg(feature = "sqlx09")]
pub(crate) fn beside(users: PgPool) -> Box<dyn Backend> {
    let own = pool((*users.connect_options()).clone(), OWN_CONNECTIONS);
    Box::new(Pools { own, lent: users, lent_is_ours: false })
}

fn pool(options: PgConnectOptions, size: u32) -> PgPool {
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(ACQUIRE_LIMIT)
        // A connection that has just worked is spared the round trip.
        .test_before_acquire(false)
        .before_acquire(|connection, meta| {
            Box::pin(
                async move { Ok(meta.idle_for < Duration::from_secs(1) || connection.ping().await.is_ok()) },
            )
        })
        // The pool's own check has no time limit, so a link that died silently would keep its place.
        .after_release(|connection, _| {
            Box::pin(async move {
                let answered = tokio::time::timeout(ACQUIRE_LIMIT, connection.ping()).await;
                answered.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map(|()| true)
            })
        })
        .connect_lazy_with(options)
}

impl Backend for Pools {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn open(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Session>>> {
        match purpose {
            Purpose::Read | Purpose::Autocommit => Box::pin(driver::acquire(&self.own)),
            Purpose::Write | Purpose::Group => Box::pin(driver::begin(&self.own, BEGIN_OWN)),
            Purpose::ImpatientGroup => Box::pin(driver::begin(&self.own, BEGIN_IMPATIENT)),
            Purpose::Lend => Box::pin(driver::begin(&self.lent, "BEGIN")),
            Purpose::Alone => Box::pin(driver::acquire(&self.lent)),
        }
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.own.close().await;
            if self.lent_is_ours {
                self.lent.close().await;
            }
        })
    }
}

rows_of!(Postgres, PgRow);

impl Connection for PgConnection {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn fetch<'a>(
        &'a mut self,
        statement: &'static Statement,
        params: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(rows(bound(statement.postgres(), params), self))
    }

    fn fetch_batch<'a>(
        &'a mut self,
        statement: &'static Statement,
        cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        let width = statement.batch_columns(Dialect::Postgres);
        let query = (0..width).fold(sqlx::query(statement.postgres()), |query, index| {
            macro_rules! column {
                ($variant:ident) => {
                    query.bind(Vec::from_iter(cells[index..].iter().step_by(width).map(|cell| match *cell {
                        Value::$variant(value) => value,
                        _ => unreachable!("one expression makes every cell of a column"),
                    })))
                };
            }
            match cells[index] {
                Value::Int(_) => column!(Int),
                Value::Bool(_) => column!(Bool),
                Value::Text(_) => column!(Text),
                Value::Blob(_) => column!(Blob),
            }
        });
        Box::pin(rows(query, self))
    }

    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move { self.execute(script).await.map(drop).map_err(classify) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_returned_connection_that_does_not_answer_gives_up_its_place() {
        let url = std::env::var("ONCEWARD_TEST_POSTGRES").expect("run the tests with scripts/test");
        let pool = pool(url.parse().unwrap(), 1);
        let mut connection = pool.acquire().await.unwrap();
        let stuck = connection.execute("SELECT pg_sleep(30)");
        assert!(tokio::time::timeout(Duration::from_millis(200), stuck).await.is_err());
        drop(connection);

        tokio::time::sleep(ACQUIRE_LIMIT).await;
        pool.execute("SELECT 1").await.unwrap();
    }
}

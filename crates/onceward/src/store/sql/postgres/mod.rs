//! The PostgreSQL driver.

mod pool;
mod pooler;

use futures_util::future::BoxFuture;
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::{ConnectOptions, Connection as _, Executor, PgConnection, Postgres};

use self::pool::Pool;
use super::connection::{Backend, Connection, Dialect, Purpose, Session, in_time};
use super::driver::{classify, rows_of};
use super::statement::Statement;
use super::value::{Row, Value};
use crate::error::{Error, Result};

/// The parameter of the URL that limits a process's connections.
const POOL_SIZE: &str = "pool_size";
/// Two for our own work, since a group commit keeps one, and one to lend.
const LEAST_POOL_SIZE: u32 = 3;
const USUAL_POOL_SIZE: u32 = 24;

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
/// Well under `deadlock_timeout`, so that in a deadlock it is mostly our transaction that gives way.
const BEGIN_IMPATIENT: &str = begin_own!("; SET LOCAL lock_timeout = '250ms'");
const BEGIN_SHORT: &str = begin_own!("; SET LOCAL lock_timeout = '100ms'");
const BEGIN_LIST: &str =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_sort = off; SET LOCAL jit = off";

struct Pools {
    own: Pool,
    lent: Pool,
}

pub(super) async fn connect(url: &str) -> Result<Box<dyn Backend>> {
    let (options, size) = parse(url)?;
    // Outside the pools, which would keep trying, and report a timeout in place of the cause.
    let mut first = in_time(async { options.connect().await.map_err(classify) }).await?;
    let allowed = super::max_connections(&mut first).await?;
    in_time(pooler::check(&mut first, &options)).await?;
    in_time(async { first.close().await.map_err(classify) }).await?;

    // A quarter, so that three nodes at their busiest leave room for `status` and for the application.
    let size = size.unwrap_or((allowed / 4).clamp(LEAST_POOL_SIZE, USUAL_POOL_SIZE));
    let own = own_share(size);
    Ok(Box::new(Pools { own: Pool::new(options.clone(), own), lent: Pool::new(options, size - own) }))
}

#[cfg(feature = "sqlx09")]
pub(crate) fn beside(users: sqlx::PgPool) -> Box<dyn Backend> {
    let own = Pool::new((*users.connect_options()).clone(), own_share(USUAL_POOL_SIZE));
    Box::new(Pools { own, lent: Pool::users(users) })
}

fn own_share(size: u32) -> u32 {
    (size / 3).max(LEAST_POOL_SIZE - 1)
}

fn parse(url: &str) -> Result<(PgConnectOptions, Option<u32>)> {
    let mut url = url::Url::parse(url).map_err(Error::invalid)?;
    let (sizes, others): (Vec<_>, Vec<_>) =
        url.query_pairs().into_owned().partition(|(name, _)| name == POOL_SIZE);
    url.query_pairs_mut().clear().extend_pairs(others);
    let size = sizes.last().map(|(_, size)| {
        let size = size.parse().ok().filter(|size| (LEAST_POOL_SIZE..=1000).contains(size));
        size.ok_or_else(|| Error::invalid(format_args!("{POOL_SIZE} must be from {LEAST_POOL_SIZE} to 1000")))
    });
    // PgBouncer refuses a client that sets `extra_float_digits`.
    let options = PgConnectOptions::from_url(&url).map_err(classify)?.extra_float_digits(None);
    Ok((options.disable_statement_logging(), size.transpose()?))
}

impl Backend for Pools {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn lendable(&self) -> u32 {
        self.lent.size()
    }

    fn open(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Session>>> {
        match purpose {
            Purpose::Read | Purpose::Autocommit => Box::pin(self.own.acquire()),
            Purpose::List => Box::pin(self.own.begin(BEGIN_LIST)),
            Purpose::Write | Purpose::Group => Box::pin(self.own.begin(BEGIN_OWN)),
            Purpose::ImpatientGroup => Box::pin(self.own.begin(BEGIN_IMPATIENT)),
            Purpose::Lend => Box::pin(self.lent.begin("BEGIN")),
            Purpose::Short => Box::pin(self.lent.begin(BEGIN_SHORT)),
            Purpose::Alone => Box::pin(self.lent.acquire()),
        }
    }

    fn shrink(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(in_time(async {
            tokio::join!(self.own.shrink(), self.lent.shrink());
            Ok(())
        }))
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.own.close().await;
            self.lent.close().await;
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

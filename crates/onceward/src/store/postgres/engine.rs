//! Connecting to PostgreSQL, and beginning its transactions.

use std::sync::Arc;

use async_trait::async_trait;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection as _, Postgres};
use tokio::sync::Mutex;

use super::autocommit::Autocommit;
use super::server::SETUP;
use super::{operations, pooler};
use crate::error::{Error, Result};
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::request::Change;
use crate::store::engine::{AtOnce, Engine, Features, Purpose, Session};
use crate::store::keys::contract::KeyWrite;
use crate::store::migrations::migration;
use crate::store::operations::Operations;
use crate::store::pool::{Lent, Pool, Sizes};
use crate::store::sql::connection::in_time;
use crate::store::sql::statement::statements;
use crate::store::sqlx_driver::Classify;

statements!("operations.sql": MAX_CONNECTIONS);

pub(in crate::store) const NAME: &str = "Postgres";
pub(in crate::store) const MIGRATIONS: &[&str] = &[
    migration!("0001": "core", "requests", "inbox", "ledger", "outbox", "access"),
    migration!("0002": "durability", "core", "requests", "inbox", "lots", "ledger_calls", "ledger", "jobs", "names", "outbox", "remote",
        "retention", "set_aside", "sweep", "request_rules", "request_functions", "access"),
];

/// Our statements rely on READ COMMITTED, whatever the database's default. Their plans are cached, and a plan made
/// while a table was empty would go on scanning it when it is large. A frozen process must not hold row locks for long.
/// A commit must be on disk when it returns, as it is with every `synchronous_commit` but `off`; `durability.sql`
/// covers the transactions that we do not begin. Every setting is LOCAL, so nothing leaks through a connection pooler.
macro_rules! begin_own {
    ($($setting:literal),* $(; $column:literal)?) => {
        concat!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL enable_seqscan = off; SET LOCAL jit = off; \
            SET LOCAL idle_in_transaction_session_timeout = '15s'; ",
            $("SET LOCAL ", $setting, "; ",)*
            "SELECT CASE current_setting('synchronous_commit') WHEN 'off' \
            THEN set_config('synchronous_commit', 'on', true) END"
            $(, ", ", $column)?
        )
    };
}
const BEGIN_OWN: &str = begin_own!();
/// Planning a batch's statements would take as long as running them. A bitmap scan would read a whole backlog to find
/// its oldest rows. Reading the clock here saves a round trip.
const BEGIN_BATCH: &str =
    begin_own!("plan_cache_mode = force_generic_plan", "enable_bitmapscan = off"; "onceward.now_ms() AS now");
/// Well under `deadlock_timeout`, so that in a deadlock it is usually our transaction that fails.
const BEGIN_WITH_LOCK_TIMEOUT: &str = begin_own!("lock_timeout = '250ms'");
const BEGIN_SHORT: &str = begin_own!("lock_timeout = '100ms'");
const BEGIN_LIST: &str =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_sort = off; SET LOCAL jit = off";

struct Pools {
    own: Arc<Pool<Postgres>>,
    /// For the transactions that users' code runs in.
    handlers: Handlers,
    max_handlers: u32,
    autocommit: Mutex<Autocommit>,
}

enum Handlers {
    Ours(Arc<Pool<Postgres>>),
    /// Onceward never shrinks or closes it.
    #[cfg(feature = "sqlx09")]
    Users(sqlx::PgPool),
}

pub(in crate::store) async fn connect(url: &str) -> Result<Box<dyn Engine>> {
    let (options, sizes) = parse(url)?;
    // Connect outside the pools, which would keep trying, and report a timeout in place of the cause.
    let mut first = in_time(async { options.connect().await.map_err(Postgres::classify) }).await?;
    let allowed = first.sql().one(&MAX_CONNECTIONS, &[]).await?.get::<u32>("allowed")?;
    in_time(pooler::check(&mut first, &options)).await?;
    in_time(async { first.close().await.map_err(Postgres::classify) }).await?;

    let Sizes { own, handlers: max_handlers } = sizes.unwrap_or(Sizes::for_server(allowed));
    let own = Pool::new(options.clone(), SETUP, own);
    let handlers = Handlers::Ours(Pool::new(options, SETUP, max_handlers));
    Ok(Box::new(Pools { own, handlers, max_handlers, autocommit: Mutex::default() }))
}

#[cfg(feature = "sqlx09")]
pub(in crate::store) fn over_users_pool(users: sqlx::PgPool) -> Box<dyn Engine> {
    let Sizes { own, handlers: max_handlers } = Sizes::beside(users.options().get_max_connections());
    let own = Pool::new((*users.connect_options()).clone(), SETUP, own);
    Box::new(Pools { own, handlers: Handlers::Users(users), max_handlers, autocommit: Mutex::default() })
}

fn parse(url: &str) -> Result<(PgConnectOptions, Option<Sizes>)> {
    let mut url = url::Url::parse(url).map_err(Error::invalid)?;
    let sizes = Sizes::take_from(&mut url)?;
    // PgBouncer does not accept a client that sets `extra_float_digits`.
    let options = PgConnectOptions::from_url(&url).map_err(Postgres::classify)?.extra_float_digits(None);
    Ok((options.disable_statement_logging(), sizes))
}

impl Pools {
    fn ours(&self) -> impl Iterator<Item = &Arc<Pool<Postgres>>> {
        let handlers = match &self.handlers {
            Handlers::Ours(pool) => Some(pool),
            #[cfg(feature = "sqlx09")]
            Handlers::Users(_) => None,
        };
        [&self.own].into_iter().chain(handlers)
    }
}

impl Handlers {
    async fn begin(&self, script: &'static str) -> Result<Box<dyn Session>> {
        Ok(match self {
            Self::Ours(pool) => Box::new(Lent::open(pool).await?.begin(script).await?),
            #[cfg(feature = "sqlx09")]
            Self::Users(pool) => {
                Box::new(in_time(async { pool.begin_with(script).await.map_err(Postgres::classify) }).await?)
            }
        })
    }
}

#[async_trait]
impl Engine for Pools {
    fn features(&self) -> Features {
        Features {
            name: NAME,
            migrations: MIGRATIONS,
            max_handlers: self.max_handlers,
            has_parallel_writers: true,
            batches_block: false,
            completes_keys_apart: false,
        }
    }

    async fn open(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        let script = match purpose {
            Purpose::Read => return Ok(Box::new(Lent::open(&self.own).await?)),
            Purpose::Handler => return self.handlers.begin("BEGIN").await,
            Purpose::Short => return self.handlers.begin(BEGIN_SHORT).await,
            Purpose::List => BEGIN_LIST,
            Purpose::Write => BEGIN_OWN,
            Purpose::Batch => BEGIN_BATCH,
            Purpose::BatchWithLockTimeout => BEGIN_WITH_LOCK_TIMEOUT,
        };
        Ok(Box::new(Lent::open(&self.own).await?.begin(script).await?))
    }

    async fn claim_and_complete_at_once(&self, writes: &[KeyWrite]) -> Result<AtOnce> {
        let fits = |write: &KeyWrite| {
            matches!(write, KeyWrite::Claim(_) | KeyWrite::Change(.., Change::Complete { .. }))
        };
        let mut autocommit = self.autocommit.lock().await;
        if !writes.iter().all(fits) || !autocommit.may_work() {
            return Ok(AtOnce::NotTried);
        }
        autocommit.write(Lent::open(&self.own).await.map_err(Error::unwritten)?, writes).await
    }

    /// One statement that commits by itself.
    async fn enqueue_alone(&self, effect: &NewEffect) -> Result<Enqueued> {
        match &self.handlers {
            Handlers::Ours(pool) => {
                let mut session = Lent::open(pool).await?;
                let enqueued = operations::enqueue_with_lock_timeout(session.connection(), effect).await;
                enqueued.inspect(|_| session.end_committed())
            }
            #[cfg(feature = "sqlx09")]
            Handlers::Users(pool) => {
                let mut connection = pool.acquire().await.map_err(Postgres::classify)?;
                operations::enqueue_with_lock_timeout(&mut *connection, effect).await
            }
        }
    }

    async fn shrink(&self) -> Result<()> {
        for pool in self.ours() {
            pool.shrink().await;
        }
        Ok(())
    }

    async fn close(&self) {
        for pool in self.ours() {
            pool.close().await;
        }
    }
}

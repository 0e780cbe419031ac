//! Connecting to MySQL, and beginning its transactions.

use std::sync::Arc;

use async_trait::async_trait;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::{ConnectOptions, Connection as _, MySql};

use crate::error::{Error, Result};
use crate::store::engine::{Engine, Features, Purpose, Session};
use crate::store::migrations::migration;
use crate::store::operations::Operations;
use crate::store::pool::{Lent, Pool, Scripts, Sizes};
use crate::store::sql::connection::in_time;
use crate::store::sql::statement::statements;
use crate::store::sqlx_driver::Classify;

statements!("operations.sql": SERVER_SETTINGS);

pub(in crate::store) const NAME: &str = "MySql";
pub(in crate::store) const MIGRATIONS: &[&str] =
    &[migration!("0001": "begin", "tables", "views", "calls", "inbox", "outbox", "lots",
    "entries", "ledger", "request_rules", "requests", "sweep", "access", "end")];

/// sqlx ignores other parameters, so a misspelt `ssl-mode` would connect unprotected.
const PARAMETERS: [&str; 6] = ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "pool_size"];

/// Our statements rely on READ COMMITTED, which takes no gap locks, and on a strict mode. The server closes a silent
/// connection, so a frozen process does not hold row locks for long.
const SET_UP_OWN: &str = "COMMIT AND NO CHAIN NO RELEASE; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; \
    SET autocommit = 1, completion_type = 0, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_safe_updates = 0, \
    wait_timeout = 15";
/// With autocommit on, what a handler wrote after ignoring a deadlock would commit at once.
const SET_UP_HANDLER: &str = "COMMIT AND NO CHAIN NO RELEASE; SET autocommit = 0, completion_type = 0";

/// MySQL counts a wait for a lock in whole seconds. Ours ends before the statement's own limit.
macro_rules! begin {
    ($lock_wait:literal $(, $more:literal)?) => {
        concat!("SET innodb_lock_wait_timeout = ", $lock_wait, $($more,)? "; START TRANSACTION")
    };
}
/// The settings can change while the server runs, so each commit checks them.
const COMMIT: &str = "CALL onceward__require_durability(); COMMIT";
const OWN: Scripts = Scripts { begin: begin!(12), commit: COMMIT };
const WITH_LOCK_TIMEOUT: Scripts = Scripts { begin: begin!(1), commit: COMMIT };
/// Reading the clock here saves a round trip.
const BATCH: Scripts = Scripts {
    begin: concat!(
        begin!(12),
        "; SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000 AS now"
    ),
    commit: COMMIT,
};
const LIST: &str = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY";
/// A deadlock rolls back a whole transaction, and the next statement begins another. The savepoint is then gone, so
/// the commit fails.
const COMMIT_IF_WHOLE: &str = "RELEASE SAVEPOINT onceward_began; CALL onceward__require_durability(); COMMIT";
const HANDLER: Scripts = Scripts {
    begin: concat!(begin!("DEFAULT", ", wait_timeout = DEFAULT"), "; SAVEPOINT onceward_began"),
    commit: COMMIT_IF_WHOLE,
};
const SHORT: Scripts = Scripts {
    begin: concat!(
        begin!(1, ", wait_timeout = 15; SET TRANSACTION ISOLATION LEVEL READ COMMITTED"),
        "; SAVEPOINT onceward_began"
    ),
    commit: COMMIT_IF_WHOLE,
};

struct Pools {
    own: Arc<Pool<MySql>>,
    /// For the transactions that users' code runs in.
    handlers: Arc<Pool<MySql>>,
    max_handlers: u32,
}

pub(in crate::store) async fn connect(url: &str) -> Result<Box<dyn Engine>> {
    let (options, sizes) = parse(url)?;
    // Connect outside the pools, which would keep trying, and report a timeout in place of the cause.
    let mut first = in_time(async { options.connect().await.map_err(MySql::classify) }).await?;
    let settings = first.sql().one(&SERVER_SETTINGS, &[]).await?;
    in_time(async { first.close().await.map_err(MySql::classify) }).await?;
    if let Some(setting) = settings.maybe::<String>("unsafe_setting")? {
        return Err(Error::invalid(format_args!("a crash could lose commits; set {setting} = 1")));
    }
    Ok(Pools::boxed(options, sizes.unwrap_or(Sizes::for_server(settings.get("max_connections")?))))
}

#[cfg(feature = "sqlx09")]
pub(in crate::store) fn over_users_pool(users: sqlx::MySqlPool) -> Box<dyn Engine> {
    Pools::boxed((*users.connect_options()).clone(), Sizes::beside(users.options().get_max_connections()))
}

fn parse(url: &str) -> Result<(MySqlConnectOptions, Option<Sizes>)> {
    let mut url = url::Url::parse(url).map_err(Error::invalid)?;
    if let Some((name, _)) = url.query_pairs().find(|(name, _)| !PARAMETERS.contains(&&**name)) {
        return Err(Error::invalid(format_args!(
            "the URL has the parameter {name:?}; it takes {}",
            PARAMETERS.join(", ")
        )));
    }
    let sizes = Sizes::take_from(&mut url)?;
    let options = MySqlConnectOptions::from_url(&url).map_err(MySql::classify)?;
    match options.get_database() {
        Some(_) => Ok((options, sizes)),
        None => Err(Error::invalid("the URL names no database; write mysql://user:password@host/database")),
    }
}

impl Pools {
    fn boxed(options: MySqlConnectOptions, sizes: Sizes) -> Box<dyn Engine> {
        // Our statements hold their values.
        let options = options.disable_statement_logging();
        Box::new(Self {
            own: Pool::new(options.clone(), SET_UP_OWN, sizes.own),
            handlers: Pool::new(options, SET_UP_HANDLER, sizes.handlers),
            max_handlers: sizes.handlers,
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
        }
    }

    async fn open(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        let (pool, scripts) = match purpose {
            Purpose::Read => return Ok(Box::new(Lent::open(&self.own).await?)),
            Purpose::List => (&self.own, LIST.into()),
            Purpose::Write => (&self.own, OWN),
            Purpose::Batch => (&self.own, BATCH),
            Purpose::BatchWithLockTimeout => (&self.own, WITH_LOCK_TIMEOUT),
            Purpose::Handler => (&self.handlers, HANDLER),
            Purpose::Short => (&self.handlers, SHORT),
        };
        Ok(Box::new(Lent::open(pool).await?.begin(scripts).await?))
    }

    async fn shrink(&self) -> Result<()> {
        self.own.shrink().await;
        self.handlers.shrink().await;
        Ok(())
    }

    async fn close(&self) {
        self.own.close().await;
        self.handlers.close().await;
    }
}

//! Connecting to MySQL.

use std::sync::Arc;

use async_trait::async_trait;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::{ConnectOptions, Connection as _, MySql};

use super::{keys, transactions};
use crate::error::{Error, Result};
use crate::store::engine::{AtOnce, Engine, Features, Purpose, Session};
use crate::store::keys::contract::KeyWrite;
use crate::store::migrations::migration;
use crate::store::operations::Operations;
use crate::store::pool::{Lent, Pool, Sizes};
use crate::store::sql::connection::in_time;
use crate::store::sql::statement::statements;
use crate::store::sqlx_driver::Classify;

statements!("operations.sql": SERVER_SETTINGS);

pub(in crate::store) const NAME: &str = "MySql";
pub(in crate::store) const MIGRATIONS: &[&str] =
    &[migration!("0001": "begin", "tables", "views", "calls", "guards", "inbox", "outbox", "lots",
    "entries", "ledger", "request_rules", "requests", "sweep", "access", "end")];

/// sqlx ignores other parameters, so a misspelt `ssl-mode` would connect unprotected.
const PARAMETERS: [&str; 6] = ["ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "pool_size"];

/// Our statements rely on READ COMMITTED, which takes no gap locks, and on a strict mode. The server closes a silent
/// connection, so a frozen process does not hold row locks for long. A wait for a lock ends before its statement's
/// own limit.
const SET_UP_OWN: &str = "COMMIT AND NO CHAIN NO RELEASE; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; \
    SET autocommit = 1, completion_type = 0, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_safe_updates = 0, \
    wait_timeout = 15, innodb_lock_wait_timeout = 12";
/// With autocommit on, what a handler wrote after ignoring a deadlock would commit at once.
const SET_UP_HANDLER: &str = "COMMIT AND NO CHAIN NO RELEASE; SET autocommit = 0, completion_type = 0";

struct Pools {
    own: Arc<Pool<MySql>>,
    /// For the transactions that users' code runs in.
    handlers: Arc<Pool<MySql>>,
    sizes: Sizes,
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
            sizes,
        })
    }
}

#[async_trait]
impl Engine for Pools {
    fn features(&self) -> Features {
        Features {
            name: NAME,
            migrations: MIGRATIONS,
            max_handlers: self.sizes.handlers,
            has_parallel_writers: true,
            batches_block: false,
            // The two batches must leave a connection for everything else.
            completes_keys_apart: self.sizes.own > 2,
        }
    }

    async fn open(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        let (pool, scripts) = match purpose {
            Purpose::Read => return Ok(Box::new(Lent::open(&self.own).await?)),
            Purpose::List => (&self.own, transactions::LIST),
            Purpose::Write => (&self.own, transactions::OWN),
            Purpose::Batch => (&self.own, transactions::BATCH),
            Purpose::BatchWithLockTimeout => (&self.own, transactions::WITH_LOCK_TIMEOUT),
            Purpose::Handler => (&self.handlers, transactions::for_handler()),
            Purpose::Short => (&self.handlers, transactions::SHORT),
        };
        Ok(Box::new(Lent::open(pool).await?.begin(scripts).await?))
    }

    async fn claim_and_complete_at_once(&self, writes: &[KeyWrite]) -> Result<AtOnce> {
        keys::write_at_once(&self.own, writes).await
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

//! The one SQL store. Each table has a module here and a file in `statements/`; only `postgres`
//! and `sqlite` know a driver.

pub(crate) mod audit;
mod autocommit;
pub(crate) mod books;
mod changes;
pub(crate) mod connection;
pub(crate) mod driver;
pub(crate) mod effect_records;
pub(crate) mod effects;
pub(crate) mod inbox;
pub(crate) mod ledger;
mod locks;
pub(super) mod migrations;
pub(crate) mod names;
pub(crate) mod overview;
pub(crate) mod planned;
#[cfg(feature = "postgres")]
pub(super) mod postgres;
pub(crate) mod queue;
mod request_batch;
pub(crate) mod requests;
pub(crate) mod set_aside;
#[cfg(feature = "sqlite")]
pub(super) mod sqlite;
mod statement;
pub(crate) mod stuck;
pub(super) mod sweep;
pub(crate) mod tallies;
mod value;

use tokio::sync::OnceCell;

use self::connection::{Backend, Connection, Dialect, Purpose, Session};
pub(super) use self::migrations::Migrate;
use self::statement::statements;
use super::contention::Contention;
use crate::error::{Error, Result};
use crate::model::time::Time;

statements!("core.sql": CLOCK, IS_READ_ONLY);

const UNKNOWN_SCHEME: &str = "the URL must start with sqlite:// or postgres://";

/// A database whose schema is checked before its first use.
pub(crate) struct Sql {
    backend: Box<dyn Backend>,
    migrate: Migrate,
    ready: OnceCell<()>,
    pub contention: Contention,
}

impl Sql {
    pub(super) fn new(backend: Box<dyn Backend>, migrate: Migrate) -> Self {
        Self { contention: Contention::new(backend.lendable()), backend, migrate, ready: OnceCell::new() }
    }

    pub fn dialect(&self) -> Dialect {
        self.backend.dialect()
    }

    pub async fn ready(&self) -> Result<()> {
        self.ready.get_or_try_init(|| migrations::run(&*self.backend, self.migrate)).await.copied()
    }

    pub async fn open(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        self.ready().await?;
        self.backend.open(purpose).await
    }

    /// Fails unless a write could begin now.
    pub async fn check_writable(&self) -> Result<()> {
        let row = self.open(Purpose::Write).await?.connection().one(&IS_READ_ONLY, &[]).await?;
        if row.get("read_only")? { Err(Error::unavailable("the database is read-only")) } else { Ok(()) }
    }

    pub async fn close(&self) {
        self.backend.close().await;
    }
}

#[cfg_attr(not(feature = "sqlite"), expect(unused_variables))]
pub(super) async fn connect(url: &str, migrate: Migrate) -> Result<Box<dyn Backend>> {
    match url.split_once(':').map(|(scheme, _)| scheme) {
        #[cfg(feature = "sqlite")]
        Some("sqlite") => sqlite::connect(url, migrate).await,
        #[cfg(feature = "postgres")]
        Some("postgres" | "postgresql") => postgres::connect(url).await,
        #[cfg(not(feature = "sqlite"))]
        Some("sqlite") => Err(Error::invalid("this build lacks the `sqlite` feature")),
        #[cfg(not(feature = "postgres"))]
        Some("postgres" | "postgresql") => Err(Error::invalid("this build lacks the `postgres` feature")),
        _ => Err(Error::invalid(UNKNOWN_SCHEME)),
    }
}

/// The time that decides leases, schedules and expiry.
pub(crate) async fn clock(db: &mut dyn Connection) -> Result<Time> {
    db.one(&CLOCK, &[]).await?.get("now")
}

/// How many connections the server allows this role.
#[cfg(feature = "postgres")]
async fn max_connections(db: &mut dyn Connection) -> Result<u32> {
    statements!("core.sql": MAX_CONNECTIONS);
    db.one(&MAX_CONNECTIONS, &[]).await?.get("allowed")
}

/// Where a list that runs backwards starts, given that 0 means its start.
fn from_the_end(after: i64) -> i64 {
    if after == 0 { i64::MAX } else { after }
}

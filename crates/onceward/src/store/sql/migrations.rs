//! Bringing the schema up to date.
//!
//! Migrations only add, so old and new nodes can share a database. Each records the oldest version
//! that can still use the result; a node older than that refuses to start.

use super::connection::{Backend, Connection, Dialect, Purpose};
use super::statement::statements;
use crate::boundary;
use crate::error::{Error, Result};

statements!("core.sql": HAS_SCHEMA, SCHEMA_VERSION, LOCK_SCHEMA);

/// One migration, from these files of its folder.
macro_rules! migration {
    ($folder:literal: $($file:literal),+) => {
        concat!($(include_str!(concat!("schema/", $folder, "/", $file, ".sql"))),+)
    };
}

fn scripts(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Postgres => &[
            migration!("postgres/0001": "core", "requests", "inbox", "ledger", "outbox", "access"),
            migration!("postgres/0002": "durability", "core", "requests", "inbox", "names", "outbox"),
        ],
        Dialect::Sqlite => &[
            migration!("sqlite/0001": "core", "requests", "inbox", "ledger", "outbox"),
            migration!("sqlite/0002": "core", "requests", "inbox", "names", "outbox"),
        ],
    }
}

/// Every migration for the kind of database that `url` names.
pub(crate) fn for_url(url: &str) -> Result<&'static [&'static str]> {
    match url.split(':').next() {
        Some("sqlite") => Ok(scripts(Dialect::Sqlite)),
        Some("postgres" | "postgresql") => Ok(scripts(Dialect::Postgres)),
        _ => Err(Error::invalid(super::UNKNOWN_SCHEME)),
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Migrate {
    Apply,
    /// Like `Apply`, but only to a schema that is already there.
    Upgrade,
    Check,
}

impl Migrate {
    /// Fails unless it may bring the schema up to date. `is_new` says that there is none yet.
    pub(super) fn permit(self, is_new: bool) -> Result<()> {
        match self {
            Self::Upgrade if is_new => Err(Error::not_found(
                "Onceward has never used it; check its name, or create it with `onceward migrate`",
            )),
            Self::Check => Err(Error::store("its schema is missing or out of date; run `onceward migrate`")),
            Self::Apply | Self::Upgrade => Ok(()),
        }
    }
}

pub(super) async fn run(backend: &dyn Backend, migrate: Migrate) -> Result<()> {
    // A schema that is current is only read, so a role with no right to change it can start.
    let due = missing(backend.open(Purpose::Read).await?.connection()).await?.len();
    if due == 0 {
        return Ok(());
    }
    migrate.permit(due == scripts(backend.dialect()).len())?;
    let mut session = backend.open(Purpose::Write).await?;
    let db = session.connection();
    db.run(&LOCK_SCHEMA, &[]).await?;
    for script in missing(db).await? {
        db.script(script).await.map_err(|error| error.context("cannot migrate"))?;
    }
    boundary::pass("migration.applied");
    session.commit().await
}

async fn missing(db: &mut dyn Connection) -> Result<&'static [&'static str]> {
    let scripts = scripts(db.dialect());
    if db.first(&HAS_SCHEMA, &[]).await?.is_none() {
        return Ok(scripts);
    }
    let row = db.one(&SCHEMA_VERSION, &[]).await?;
    let (version, oldest_reader): (u32, u32) = (row.get("version")?, row.get("oldest_reader")?);
    if oldest_reader as usize > scripts.len() {
        return Err(Error::store(format_args!(
            "its schema is version {version}, which this Onceward (version {}) is too old for; upgrade it",
            scripts.len()
        )));
    }
    Ok(scripts.get(version as usize..).unwrap_or_default())
}

//! Bringing the schema up to date.
//!
//! Migrations keep what old nodes use, so old and new nodes can share a database. Each records the oldest version that can still use
//! the result; a node older than that does not start.

use super::engine::{Engine, Purpose};
use super::sql::connection::Connection;
use super::sql::statement::statements;
use crate::boundary;
use crate::error::{Error, Result};

statements!("core.sql": HAS_SCHEMA, SCHEMA_VERSION, LOCK_SCHEMA, UNLOCK_SCHEMA);

/// One migration, from these files of a folder in the calling module's `schema/`.
macro_rules! migration {
    ($folder:literal: $($file:literal),+) => {
        concat!($(include_str!(concat!("schema/", $folder, "/", $file, ".sql"))),+)
    };
}
pub(super) use migration;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Migrate {
    Apply,
    /// Like `Apply`, but only to a schema that is already there.
    Upgrade,
    Check,
}

impl Migrate {
    /// Fails unless this mode allows changing the schema. `is_new` means that there is no schema yet.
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

pub(super) async fn run(engine: &dyn Engine, migrate: Migrate) -> Result<()> {
    let scripts = engine.features().migrations;
    // A schema that is current is only read, so a role with no right to change it can start.
    let due = missing(engine.open(Purpose::Read).await?.sql(), scripts).await?.len();
    if due == 0 {
        return Ok(());
    }
    migrate.permit(due == scripts.len())?;
    let mut session = engine.open(Purpose::Write).await?;
    let db = session.sql();
    db.run(&LOCK_SCHEMA, &[]).await?;
    for script in missing(db, scripts).await? {
        db.script(script).await.map_err(|error| error.context("cannot migrate"))?;
    }
    boundary::pass("migration.applied");
    db.run(&UNLOCK_SCHEMA, &[]).await?;
    session.commit().await
}

async fn missing(
    db: &mut dyn Connection,
    scripts: &'static [&'static str],
) -> Result<&'static [&'static str]> {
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

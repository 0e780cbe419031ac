//! Opening sessions on a database whose schema is checked before its first use.

use tokio::sync::OnceCell;

use super::engine::{Engine, Features, Purpose, Session};
use super::migrations::{self, Migrate};
use crate::error::{Error, Result};

pub(super) struct Sessions {
    engine: Box<dyn Engine>,
    migrate: Migrate,
    migrated: OnceCell<()>,
}

impl Sessions {
    pub fn new(engine: Box<dyn Engine>, migrate: Migrate) -> Self {
        Self { engine, migrate, migrated: OnceCell::new() }
    }

    pub fn features(&self) -> Features {
        self.engine.features()
    }

    /// The engine, for work that needs no schema.
    pub fn engine(&self) -> &dyn Engine {
        &*self.engine
    }

    /// The engine, once its schema is up to date.
    pub async fn ready(&self) -> Result<&dyn Engine> {
        self.migrated.get_or_try_init(|| migrations::run(self.engine(), self.migrate)).await?;
        Ok(self.engine())
    }

    pub async fn open(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        self.ready().await?.open(purpose).await
    }

    /// Fails unless a write could begin now.
    pub async fn check_writable(&self) -> Result<()> {
        match self.open(Purpose::Write).await?.is_read_only().await? {
            true => Err(Error::unavailable("the database is read-only")),
            false => Ok(()),
        }
    }
}

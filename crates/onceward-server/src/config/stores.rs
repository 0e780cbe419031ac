//! Opening the stores that a config names. A database is created only on request, and its creation is announced.

use std::path::PathBuf;

use onceward::{Database, ErrorKind, KeyStore, Result};
use percent_encoding::percent_decode_str;

use super::Config;

impl Config {
    /// The database's file, if it is SQLite.
    pub fn sqlite_file(&self) -> Option<PathBuf> {
        let name = self.database.expose().strip_prefix("sqlite:")?.trim_start_matches("//");
        let path = name.trim_start_matches("file:").trim_start_matches("//").split('?').next()?;
        let path = percent_decode_str(path).decode_utf8().ok()?;
        (!path.is_empty() && !path.starts_with(':')).then(|| PathBuf::from(&*path))
    }

    /// Opens the database, which must already exist.
    pub async fn open_database(&self) -> Result<Database> {
        if self.migrate {
            Database::connect_existing(self.database.expose()).await
        } else {
            Database::connect_without_migrating(self.database.expose()).await
        }
    }

    /// The database. If it has to be created, `announce` gets a sentence that says so.
    pub async fn open_or_create_database(&self, announce: impl FnOnce(&str)) -> Result<Database> {
        match self.open_database().await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => return opened,
        }
        let db = Database::connect(self.database.expose()).await?;
        announce(&match self.sqlite_file().and_then(|file| std::path::absolute(file).ok()) {
            Some(file) => format!("created a new, empty database at {}", file.display()),
            None => "created the schema onceward, with nothing in it".to_owned(),
        });
        Ok(db)
    }

    /// The gateway's Redis key store, if it has one. Fails if that Redis could lose keys, unless `accept_lost_keys` is
    /// set.
    pub async fn open_key_store(&self) -> Result<Option<KeyStore>> {
        self.open_redis(self.gateway.as_ref().is_some_and(|gateway| gateway.accept_lost_keys)).await
    }

    pub async fn open_stores_to_serve(&self) -> Result<(Database, KeyStore)> {
        let keys = self.open_key_store().await?;
        Ok(paired(self.open_or_create_database(|news| tracing::warn!("{news}")).await?, keys))
    }

    /// For an operator, who must be able to look at keys whatever Redis's settings are.
    pub async fn open_stores(&self) -> Result<(Database, KeyStore)> {
        let keys = self.open_redis(true).await?;
        Ok(paired(self.open_database().await?, keys))
    }

    async fn open_redis(&self, accept_lost_keys: bool) -> Result<Option<KeyStore>> {
        Ok(match self.gateway.as_ref().and_then(|gateway| gateway.store.as_ref()) {
            Some(url) if accept_lost_keys => Some(KeyStore::redis_accepting_lost_keys(url.expose()).await?),
            Some(url) => Some(KeyStore::redis(url.expose()).await?),
            None => None,
        })
    }
}

fn paired(db: Database, keys: Option<KeyStore>) -> (Database, KeyStore) {
    let keys = keys.unwrap_or_else(|| KeyStore::from(&db));
    (db, keys)
}

//! `onceward.toml`. Each section has a file; nothing here opens a port or calls out.

pub mod admin;
mod connections;
pub mod consumers;
pub mod effects;
pub mod gateway;
mod parse;
#[cfg(test)]
mod properties;
pub mod providers;
mod several;
pub mod sources;
pub mod values;
mod verify;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use onceward::outbox::WorkerBuilder;
use onceward::{Database, KeyStore, Worker};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use self::values::{Secret, Span};
use crate::if_some::IfSome;
use crate::{text, usage};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub database: Secret,
    pub migrate: bool,
    pub lease: Span,
    pub retention: Span,
    pub namespace: Option<String>,
    pub connections: connections::Connections,
    pub admin: Option<admin::Admin>,
    pub gateway: Option<gateway::Gateway>,
    pub intake: Option<consumers::Intake>,
    pub consumers: BTreeMap<String, consumers::Consumer>,
    pub providers: BTreeMap<String, providers::Provider>,
    pub effects: BTreeMap<String, effects::Effect>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            database: "sqlite://onceward.db".into(),
            migrate: true,
            lease: Span(Duration::from_secs(30)),
            retention: Span(Duration::from_secs(30 * 24 * 60 * 60)),
            namespace: None,
            connections: connections::Connections::default(),
            admin: None,
            gateway: None,
            intake: None,
            consumers: BTreeMap::new(),
            providers: BTreeMap::new(),
            effects: BTreeMap::new(),
        }
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = values::read_file(path).map_err(usage)?;
        let text =
            text::decode(&bytes).with_context(|| format!("cannot read {}", path.display())).map_err(usage)?;
        Self::parse(&path.display().to_string(), &text)
    }

    /// `name` is what errors call the text.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let config: Self = parse::toml(name, text, |variable| std::env::var(variable).ok()).map_err(usage)?;
        config.check().context(name.to_owned()).map_err(usage)?;
        Ok(config)
    }

    /// The rules that span settings.
    fn check(&self) -> Result<()> {
        ensure!(self.lease.0 >= Duration::from_secs(1), "lease must be at least 1s");
        self.connections.check()?;
        self.admin.as_ref().map_or(Ok(()), admin::Admin::check)?;
        consumers::check(self)?;
        effects::check(self)
    }

    /// What is allowed, but may not be meant.
    pub fn hazards(&self) -> Vec<String> {
        let gateway = self.gateway.iter().flat_map(gateway::Gateway::hazards);
        let has_work = self.admin.is_some()
            || self.gateway.is_some()
            || !self.consumers.is_empty()
            || !self.effects.is_empty();
        let idle = (!has_work).then(|| {
            "there is no [gateway], [admin], consumer or effect, so `serve` has nothing to do".to_owned()
        });
        gateway.chain(consumers::hazards(self)).chain(effects::hazards(self)).chain(idle).collect()
    }

    /// The database's file, if its URL names one by a plain path.
    pub fn sqlite_file(&self) -> Option<PathBuf> {
        let path =
            self.database.expose().strip_prefix("sqlite:")?.trim_start_matches("//").split('?').next()?;
        let path = percent_decode_str(path).decode_utf8().ok()?;
        (!path.is_empty() && !path.starts_with(':') && !path.starts_with("file:"))
            .then(|| PathBuf::from(&*path))
    }

    pub fn worker_builder(&self, db: &Database) -> WorkerBuilder {
        let builder = Worker::builder(db).lease(self.lease.0).retention(self.retention.0);
        builder.if_some(self.namespace.as_ref(), WorkerBuilder::namespace)
    }

    pub async fn open_database(&self) -> onceward::Result<Database> {
        if self.migrate {
            Database::connect(self.database.expose()).await
        } else {
            Database::connect_without_migrating(self.database.expose()).await
        }
    }

    /// The gateway's own store, if it does not use the database.
    pub async fn open_key_store(&self) -> onceward::Result<Option<KeyStore>> {
        let Some(url) = self.gateway.as_ref().and_then(|gateway| gateway.store.as_ref()) else {
            return Ok(None);
        };
        KeyStore::redis(url.expose()).await.map(Some)
    }

    pub async fn open_stores(&self) -> onceward::Result<(Database, KeyStore)> {
        let keys = self.open_key_store().await?;
        let db = self.open_database().await?;
        let keys = keys.unwrap_or_else(|| KeyStore::from(&db));
        Ok((db, keys))
    }
}

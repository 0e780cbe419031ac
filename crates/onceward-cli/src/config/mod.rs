//! `onceward.toml`. Each section has a file; nothing here opens a port or calls out.

pub mod admin;
mod clashes;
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
mod stores;
pub mod values;
mod verify;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use onceward::outbox::WorkerBuilder;
use onceward::{Database, Worker};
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

    pub fn worker_builder(&self, db: &Database) -> WorkerBuilder {
        let builder = Worker::builder(db).lease(self.lease.0).retention(self.retention.0);
        builder.if_some(self.namespace.as_ref(), WorkerBuilder::namespace)
    }
}

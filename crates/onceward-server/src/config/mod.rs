//! `onceward.toml`. Each section has a file; nothing here opens a port or calls out.

pub mod admin;
pub(crate) mod auth;
mod check;
mod clashes;
mod connections;
pub mod consumers;
pub(crate) mod credentials;
pub mod effects;
pub mod file;
pub mod gateway;
mod hazards;
pub mod ledger_rules;
pub(crate) mod mail;
mod parse;
#[cfg(test)]
mod properties;
pub mod protocol;
pub mod providers;
pub mod reply;
mod several;
pub mod shutdown;
pub mod sources;
mod stores;
pub mod values;
mod variables;
pub mod verify;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use onceward::outbox::WorkerBuilder;
use onceward::{Database, Worker};
use serde::Deserialize;

use self::values::{Secret, Span};
use crate::optional::WithOptional;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub database: Secret,
    pub migrate: bool,
    pub lease: Span,
    pub retention: Span,
    pub namespace: Option<String>,
    /// `file.rs` reads this before the other settings.
    pub secrets_dir: Option<PathBuf>,
    pub shutdown: shutdown::Shutdown,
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
            secrets_dir: None,
            shutdown: shutdown::Shutdown::default(),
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
    /// The settings that a reload cannot change, each with its value. The values may hold secrets.
    pub fn fixed_settings(&self) -> [(&'static str, String); 9] {
        let (admin, gateway, intake) = (self.admin.as_ref(), self.gateway.as_ref(), self.intake.as_ref());
        let store =
            gateway.and_then(|gateway| Some((gateway.store.as_ref()?.expose(), gateway.accept_lost_keys)));
        [
            ("database", self.database.expose().to_owned()),
            ("gateway.store or accept_lost_keys", format!("{store:?}")),
            ("gateway.listen", format!("{:?}", gateway.map(|gateway| gateway.listen))),
            ("intake.listen", format!("{:?}", intake.map(|intake| intake.listen))),
            ("intake.max_buffered", format!("{:?}", intake.map(|intake| intake.max_buffered))),
            ("admin.listen", format!("{:?}", admin.map(|admin| admin.listen))),
            ("admin.max_buffered", format!("{:?}", admin.map(|admin| admin.max_buffered))),
            ("[connections]", format!("{:?}", self.connections)),
            ("migrate", self.migrate.to_string()),
        ]
    }

    pub fn worker_builder(&self, db: &Database) -> WorkerBuilder {
        let builder = Worker::builder(db).lease(self.lease.0).retention(self.retention.0);
        builder.with_optional(self.namespace.as_ref(), WorkerBuilder::namespace)
    }
}

//! Building what a config describes.

use anyhow::Result;
use onceward::admin::Admin;
use onceward::{Database, KeyStore, Worker};
use onceward_brokers::Broker;
use onceward_server::config::Config;
use onceward_server::consumers::{Consumers, StoredNames, forward};
use onceward_server::gateway::hold::Hold;
use onceward_server::listener::App;
use onceward_server::usage::{Usage, usage};
use onceward_server::{gateway, providers};

/// What a config describes, ready to run. Creating it checks every setting and starts nothing.
pub struct Parts {
    pub(super) gateway: Option<App>,
    pub(super) consumers: Consumers,
    pub(super) brokers: Vec<Broker>,
    /// One for the config's providers, and one for `forward`.
    pub(super) workers: [Worker; 2],
}

impl Parts {
    pub(super) fn new(
        config: &Config,
        db: &Database,
        keys: &KeyStore,
        stored: &StoredNames,
        hold: &Hold,
    ) -> Result<Self> {
        let parts = || -> Result<Self> {
            onceward_brokers::require_clients(config)?;
            let consumers = Consumers::new(config, db, stored)?;
            Ok(Self {
                gateway: config
                    .gateway
                    .as_ref()
                    .map(|section| gateway::app(section, keys, config.lease.0, hold))
                    .transpose()?,
                brokers: Broker::all(&consumers, config.lease.0, &Admin::new(db))?,
                consumers,
                workers: [
                    providers::worker(config, db, onceward_brokers::publisher)?,
                    forward::worker(config, db, stored)?,
                ],
            })
        };
        parts().map_err(usage)
    }

    /// Checks the config against a throw-away database, so that a bad config writes nothing to the real database.
    pub async fn check(config: &Config) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let db = Database::connect(&format!("sqlite://{}", folder.path().join("check.db").display())).await?;
        let checked =
            Self::new(config, &db, &KeyStore::from(&db), &StoredNames::default(), &Hold::default()).map(drop);
        db.close().await;
        checked
    }

    /// Like [`check`](Self::check), for a node. The check needs a temporary folder. If there is none, the node finds the
    /// same mistakes a little later.
    pub async fn check_if_possible(config: &Config) -> Result<()> {
        Self::check(config).await.or_else(|error| if error.is::<Usage>() { Err(error) } else { Ok(()) })
    }
}

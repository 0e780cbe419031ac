//! The rules that span a config's sections.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::consumers::forward_type;
use super::{Config, admin, clashes};

impl Config {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.lease.0 >= Duration::from_secs(1), "lease must be at least 1s");
        self.connections.check()?;
        self.shutdown.check()?;
        self.admin.as_ref().map_or(Ok(()), admin::Admin::check)?;
        check_consumers(self)?;
        check_effects(self)
    }
}

fn check_consumers(config: &Config) -> Result<()> {
    for (name, consumer) in &config.consumers {
        consumer.check().with_context(|| format!("consumers.{name}"))?;
        let is_taken = consumer.forward.is_some() && config.effects.contains_key(&forward_type(name));
        ensure!(!is_taken, "consumers.{name}.forward uses the effect type {:?} itself", forward_type(name));
    }
    clashes::check(&config.consumers)
}

fn check_effects(config: &Config) -> Result<()> {
    for (name, provider) in &config.providers {
        provider.check().with_context(|| format!("providers.{name}"))?;
    }
    for (kind, effect) in &config.effects {
        let name = &effect.provider;
        let provider = config.providers.get(name).with_context(|| format!("there is no [providers.{name}]"));
        provider.and_then(|provider| effect.check(provider)).with_context(|| format!("effects.{kind}"))?;
    }
    Ok(())
}

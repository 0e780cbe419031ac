//! Reading a config, and checking the rules that span its sections.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use onceward_util::encoding;

use super::consumers::forward_type;
use super::{Config, admin, clashes, parse, values};
use crate::usage::usage;

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = values::read_file(path).map_err(usage)?;
        let text = encoding::decode(&bytes)
            .with_context(|| format!("cannot read {}", path.display()))
            .map_err(usage)?;
        Self::parse(&path.display().to_string(), &text)
    }

    /// `name` identifies the text in errors, as a file's path does.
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

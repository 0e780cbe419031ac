//! `[effects.TYPE]`.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Config;
use super::values::Span;
use crate::template::Template;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Effect {
    pub provider: String,
    pub path: Option<Template>,
    #[serde(default)]
    pub money: bool,
    #[serde(default)]
    pub retry: Retry,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    attempts: u32,
    base: Span,
    cap: Span,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 12, base: Span(Duration::from_secs(1)), cap: Span(Duration::from_secs(10 * 60)) }
    }
}

impl From<Retry> for onceward::Retry {
    fn from(retry: Retry) -> Self {
        Self::new(retry.attempts, retry.base.0, retry.cap.0)
    }
}

pub(super) fn check(config: &Config) -> Result<()> {
    for (kind, Effect { provider, .. }) in &config.effects {
        ensure!(
            config.providers.contains_key(provider),
            "effects.{kind}: there is no [providers.{provider}]"
        );
    }
    Ok(())
}

pub(super) fn hazards(config: &Config) -> Vec<String> {
    let keyless = config.providers.iter().filter(|(_, provider)| provider.key.is_none());
    keyless
        .map(|(name, _)| {
            format!("providers.{name} has no key, so an effect whose answer is lost waits as unknown")
        })
        .collect()
}

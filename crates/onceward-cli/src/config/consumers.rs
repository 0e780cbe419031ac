//! `[intake]` and `[consumers.NAME]`.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Config;
use super::values::{Address, Span};
use crate::template::{Shape, Template};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Intake {
    pub listen: Address,
}

impl Default for Intake {
    fn default() -> Self {
        Self { listen: Address(([127, 0, 0, 1], 8082).into()) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consumer {
    #[serde(default)]
    pub source: Source,
    pub event_id: Option<Template>,
    #[serde(default)]
    pub ledger: Vec<Entry>,
    #[serde(default)]
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    Http,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: String,
    pub when: Option<Template>,
    pub account: Template,
    pub amount: Template,
    pub unit: Option<Template>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Effect {
    #[serde(rename = "type")]
    pub kind: String,
    pub when: Option<Template>,
    /// The whole event if absent.
    pub payload: Option<Shape>,
    pub recipient: Option<Template>,
    pub ordering_key: Option<Template>,
    pub delay: Option<Span>,
}

pub(super) fn check(config: &Config) -> Result<()> {
    let on_http = config.consumers.iter().find(|(_, consumer)| matches!(consumer.source, Source::Http));
    if let Some(((name, _), intake)) = on_http.zip(config.intake.as_ref()) {
        ensure!(
            intake.listen.0.ip().is_loopback(),
            "consumers.{name} verifies no sender, so intake.listen must be loopback"
        );
    }
    Ok(())
}

pub(super) fn hazards(config: &Config) -> Vec<String> {
    let mut hazards = Vec::new();
    for (name, consumer) in &config.consumers {
        if matches!(consumer.source, Source::Http) && config.intake.is_none() {
            hazards.push(format!("consumers.{name} gets no events, because there is no [intake]"));
        }
        for Effect { kind, .. } in
            consumer.effects.iter().filter(|effect| !config.effects.contains_key(&effect.kind))
        {
            hazards.push(format!(
                "consumers.{name} enqueues {kind:?}, which waits until some worker has an [effects.{kind}]"
            ));
        }
    }
    hazards
}

//! Providers that the config describes, and the worker that calls them.

mod auth;
mod context;
mod http;
mod secrets;
mod smtp;
mod stored;
mod withheld;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use onceward::outbox::{EffectType, Flow};
use onceward::{Database, Worker};

use crate::config::Config;
use crate::config::effects::Effect;
use crate::config::providers::Provider;
use crate::optional::WithOptional;

const LOOKUP_AFTER: Duration = Duration::from_secs(30);

pub fn worker(config: &Config, db: &Database) -> Result<Worker> {
    let mut builder = config.worker_builder(db);
    for (name, provider) in &config.providers {
        let transport = Transport::new(provider).with_context(|| format!("providers.{name}"))?;
        for (kind, effect) in config.effects.iter().filter(|(_, effect)| effect.provider == *name) {
            let effect_type = transport.effect_type(kind, provider, effect);
            let effect_type = effect_type.with_context(|| format!("effects.{kind}"))?;
            builder = builder.effect(with_rules(effect_type, provider, effect)).flow(name, flow(provider));
        }
    }
    Ok(builder.build()?)
}

/// The HTTP client or mail server of one provider, which all its effect types share.
enum Transport {
    Http(Arc<http::Client>),
    Mail(Arc<smtp::Server>),
}

impl Transport {
    fn new(provider: &Provider) -> Result<Self> {
        Ok(match provider.is_mail() {
            true => Self::Mail(smtp::Server::new(provider)?.into()),
            false => Self::Http(http::Client::new(provider)?.into()),
        })
    }

    fn effect_type(&self, kind: &str, provider: &Provider, effect: &Effect) -> Result<EffectType> {
        Ok(match self {
            Self::Http(client) => EffectType::new(kind, http::Http::new(client, provider, effect)),
            Self::Mail(server) => EffectType::new(kind, smtp::Mail::new(server, provider, effect)?),
        })
    }
}

fn with_rules(effect_type: EffectType, provider: &Provider, effect: &Effect) -> EffectType {
    let effect_type = effect_type
        .provider_name(&effect.provider)
        .timeout(provider.timeout())
        .retry(effect.retry.into())
        .on_unknown(effect.on_unknown)
        .money(effect.money)
        .with_optional(effect.on_finish.as_ref(), EffectType::on_finish)
        .with_optional(effect.expires_after.map(|life| life.0), EffectType::expires_after);
    let Some(lookup) = &effect.lookup else { return effect_type };
    let after = lookup.after.map_or(LOOKUP_AFTER, |after| after.0);
    let body = lookup.body.iter().flat_map(|body| body.templates());
    match body
        .chain(lookup.headers.values())
        .chain([&lookup.path, &lookup.found])
        .any(|template| template.reads("key"))
    {
        true => effect_type.lookup_by_key(after),
        false => effect_type.lookup(after),
    }
}

fn flow(provider: &Provider) -> Flow {
    Flow::default()
        .circuit(provider.circuit.failures, provider.circuit.cooldown.0)
        .with_optional(provider.concurrency, Flow::concurrency)
        .with_optional(provider.rate, |flow, rate| flow.rate(rate.calls, rate.period))
}

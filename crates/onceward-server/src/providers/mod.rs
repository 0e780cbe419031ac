//! Providers that the config describes, and the worker that calls them.

mod auth;
mod body;
mod broker;
mod context;
mod http;
mod preview;
mod secrets;
mod smtp;
mod stored;
mod withheld;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use onceward::outbox::{EffectType, Flow};
use onceward::{Database, Worker};

pub use self::broker::{Publication, Publisher};
pub use self::preview::preview;
pub use self::smtp::message_id;
use crate::config::Config;
use crate::config::effects::Effect;
use crate::config::protocol::Protocol;
use crate::config::providers::Provider;
use crate::optional::WithOptional;
use crate::traces;

const LOOKUP_AFTER: Duration = Duration::from_secs(30);

/// Makes the client of a provider that is a broker.
pub type Publishers = fn(&Provider) -> Result<Arc<dyn Publisher>>;

pub fn worker(config: &Config, db: &Database, publishers: Publishers) -> Result<Worker> {
    let mut builder = config.worker_builder(db);
    for (name, provider) in &config.providers {
        let transport = Transport::new(provider, publishers).with_context(|| format!("providers.{name}"))?;
        for (kind, effect) in config.effects.iter().filter(|(_, effect)| effect.provider == *name) {
            let effect_type = transport.effect_type(kind, provider, effect);
            let effect_type = effect_type.with_context(|| format!("effects.{kind}"))?;
            builder = builder.effect(with_rules(effect_type, provider, effect)).flow(name, flow(provider));
        }
    }
    Ok(builder.build()?)
}

/// The HTTP client, mail server or broker of one provider, which all its effect types share.
enum Transport {
    Http(Arc<http::Client>),
    Mail(Arc<smtp::Server>),
    Broker(Arc<dyn Publisher>),
}

impl Transport {
    fn new(provider: &Provider, publishers: Publishers) -> Result<Self> {
        Ok(match provider.protocol() {
            Protocol::Http => Self::Http(http::Client::new(provider)?.into()),
            Protocol::Mail => Self::Mail(smtp::Server::new(provider)?.into()),
            Protocol::Kafka | Protocol::Nats | Protocol::Amqp => Self::Broker(publishers(provider)?),
        })
    }

    fn effect_type(&self, kind: &str, provider: &Provider, effect: &Effect) -> Result<EffectType> {
        Ok(match self {
            Self::Http(client) => traces::effect_type(kind, http::Http::new(client, provider, effect)),
            Self::Mail(server) => traces::effect_type(kind, smtp::Mail::new(server, provider, effect)?),
            Self::Broker(publisher) => {
                let drafts = broker::Drafts::new(provider, effect);
                traces::effect_type(kind, broker::Broker { drafts, publisher: Arc::clone(publisher) })
            }
        })
    }
}

fn with_rules(effect_type: EffectType, provider: &Provider, effect: &Effect) -> EffectType {
    let effect_type = effect_type
        .provider_name(&effect.provider)
        .timeout(provider.timeout())
        .retry(effect.retry.into())
        .on_unknown(effect.on_unknown.unwrap_or_default())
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

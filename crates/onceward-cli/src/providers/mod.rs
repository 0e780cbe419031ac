//! Providers that the config describes, and the worker that calls them.

mod http;

use anyhow::{Context, Result};
use onceward::outbox::{EffectType, Flow};
use onceward::{Database, Worker};

use crate::config::{Config, values};

pub fn worker(config: &Config, db: &Database) -> Result<Worker> {
    let mut builder = Worker::builder(db).lease(config.lease.0).retention(config.retention.0);
    builder = config.namespace.iter().fold(builder, |builder, namespace| builder.namespace(namespace));
    for (name, provider) in &config.providers {
        let endpoint =
            values::endpoint(provider.url.expose(), provider.ca_file.as_deref(), provider.idle_timeout);
        let endpoint = endpoint.with_context(|| format!("providers.{name}.url"))?;
        for (kind, effect) in config.effects.iter().filter(|(_, effect)| effect.provider == *name) {
            let effect_type = EffectType::new(kind, http::Http::new(&endpoint, provider, effect))
                .provider_name(name)
                .retry(effect.retry.into())
                .money(effect.money);
            let effect_type =
                provider.timeout.iter().map(|timeout| timeout.0).fold(effect_type, EffectType::timeout);
            builder = builder
                .effect(effect_type)
                .flow(name, provider.concurrency.into_iter().fold(Flow::default(), Flow::concurrency));
        }
    }
    Ok(builder.build()?)
}

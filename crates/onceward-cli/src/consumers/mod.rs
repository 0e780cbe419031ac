//! Consumers that the config describes: each event becomes ledger entries and effects.

mod rules;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use minijinja::{Value, context};
use onceward::inbox::{Delivery, Handled};
use onceward::{Consumer, Database};

use crate::config::{Config, consumers as config};
use crate::template::json;

/// Headers in which senders put an event's id, in order of preference.
const ID_HEADERS: [&str; 3] = ["webhook-id", "x-github-delivery", "idempotency-key"];

#[derive(Clone, Debug)]
pub struct Consumers(Arc<BTreeMap<String, Configured>>);

#[derive(Debug)]
pub struct Configured {
    config: Arc<config::Consumer>,
    inbox: Consumer,
}

/// An event as any source hands it over. Header names are in lower case, and credentials are left out.
#[derive(Debug)]
pub struct Message {
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
}

impl Consumers {
    pub fn new(config: &Config, db: &Database) -> Result<Self> {
        let mut consumers = BTreeMap::new();
        for (name, settings) in &config.consumers {
            let config = Arc::new(settings.clone());
            let rules = Arc::clone(&config);
            let inbox = Consumer::builder(db, name)
                .build(move |tx, event| rules::apply(Arc::clone(&rules), tx, event));
            consumers.insert(
                name.clone(),
                Configured { config, inbox: inbox.with_context(|| format!("consumers.{name}"))? },
            );
        }
        Ok(Self(Arc::new(consumers)))
    }

    pub fn get(&self, name: &str) -> Option<&Configured> {
        self.0.get(name)
    }
}

impl Configured {
    /// `Ok` is safe to acknowledge.
    pub async fn handle(&self, message: Message) -> onceward::Result<Handled> {
        let delivery = match self.identify(&message) {
            Ok(id) => Delivery::new(id, message.body),
            Err(error) => Delivery::unidentified(format!("{error:#}"), message.body),
        };
        self.inbox
            .handle(
                &message
                    .headers
                    .into_iter()
                    .fold(delivery, |delivery, (name, value)| delivery.header(name, value)),
            )
            .await
    }

    fn identify(&self, message: &Message) -> Result<String> {
        let headers = || message.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let Some(template) = &self.config.event_id else {
            let id = ID_HEADERS.iter().find_map(|wanted| headers().find(|(name, _)| name == wanted));
            let id =
                id.context("the event has no id: set event_id on the consumer, or send a webhook-id header")?;
            return Ok(id.1.to_owned());
        };
        template.text(&event_context(&message.body, headers())?).context("event_id")
    }
}

/// An event as its consumer's templates see it.
fn event_context<'a>(body: &[u8], headers: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Value> {
    Ok(
        context! { event => json::parse(body).context("the body cannot be read")?, headers => Value::from_pairs(headers) },
    )
}

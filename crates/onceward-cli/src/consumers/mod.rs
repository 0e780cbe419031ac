//! Consumers that the config describes: each event becomes ledger entries and effects.

pub mod forward;
mod identify;
mod lag;
mod message;
#[cfg(test)]
mod properties;
mod rules;
pub mod signature;
mod split;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use onceward::admin::{EventRecord, KeptEvent, Operator};
use onceward::inbox::{self, Delivery, Handled};
use onceward::{Consumer, Database};

use self::lag::Lag;
pub use self::message::Message;
use self::rules::Rules;
use self::signature::Signer;
use crate::config::{Config, consumers as config};

/// Events of a batch that are in memory together, each with its own copy of the headers.
const AT_A_TIME: usize = 256;

#[derive(Clone, Debug)]
pub struct Consumers(Arc<BTreeMap<String, Arc<Configured>>>);

#[derive(Debug)]
pub struct Configured {
    rules: Arc<Rules>,
    pub inbox: Consumer,
    pub signer: Option<Signer>,
    pub lag: Lag,
}

/// What became of a message. All of it is durable.
#[derive(Debug)]
pub enum Receipt {
    One(Handled),
    Batch(Vec<Handled>),
}

impl Consumers {
    pub fn new(config: &Config, db: &Database) -> Result<Self> {
        let consumer = |(name, settings): (&String, _)| {
            let consumer =
                Configured::new(name, settings, db).with_context(|| format!("consumers.{name}"))?;
            Ok((name.clone(), Arc::new(consumer)))
        };
        config.consumers.iter().map(consumer).collect::<Result<_>>().map(Arc::new).map(Self)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Configured>> {
        self.0.values()
    }

    /// A consumer of a broker cannot be posted to.
    pub fn on_http(&self, name: &str) -> Option<&Configured> {
        self.0.get(name).map(Arc::as_ref).filter(|consumer| consumer.config().is_on_http())
    }

    pub fn of(&self, event: &EventRecord) -> Result<&Configured> {
        let EventRecord { id, consumer, .. } = event;
        self.0.get(consumer).map(Arc::as_ref).with_context(|| {
            format!("event {id} is of the consumer {consumer:?}, which is not in this config")
        })
    }
}

impl Configured {
    fn new(name: &str, config: &config::Consumer, db: &Database) -> Result<Self> {
        let rules = Arc::new(Rules { consumer: name.to_owned(), config: config.clone() });
        let mut builder = Consumer::builder(db, name).prefix(config.prefix.clone().unwrap_or_default());
        if let Some(window) = config.window {
            builder = builder.window(window.0);
        }
        let followed = Arc::clone(&rules);
        let unfit = |error| inbox::Error::reject(format_args!("{error:#}"));
        let inbox = builder.build_planned(move |event| rules::plan(&followed, &event).map_err(unfit))?;
        Ok(Self { rules, inbox, signer: Signer::of(config)?, lag: Lag::default() })
    }

    pub fn name(&self) -> &str {
        &self.rules.consumer
    }

    pub fn config(&self) -> &config::Consumer {
        &self.rules.config
    }

    /// `Ok` is safe to acknowledge. After `Err`, part of a batch may have been processed.
    pub async fn handle(&self, message: &Message) -> onceward::Result<Receipt> {
        Ok(match split::batch(message, self.config().items.as_deref()) {
            Ok(Some(batch)) => {
                let (mut events, mut results) = (batch.events(), Vec::new());
                while events.len() > 0 {
                    let some =
                        Vec::from_iter(events.by_ref().take(AT_A_TIME).map(|event| self.identified(&event)));
                    results.extend(self.handle_each(&some).await?);
                }
                Receipt::Batch(results)
            }
            Ok(None) => Receipt::One(self.inbox.handle(&self.identified(message)).await?),
            Err(error) => Receipt::One(self.inbox.handle(&message.delivery(Err(error))).await?),
        })
    }

    /// Reads the event afresh, under today's config. Of a batch, the result is that of its first item that failed.
    pub async fn retry(&self, event: KeptEvent, by: &Operator) -> onceward::Result<Handled> {
        let id = event.record.id;
        let message = Message::new(event.headers, event.body);
        let mut deliveries = self.deliveries(&message);
        // The record is closed with the last item, so an interrupted batch can be retried again.
        let last =
            deliveries.pop().unwrap_or_else(|| message.delivery(Err(anyhow::anyhow!("the batch is empty"))));
        let results = self.handle_each(&deliveries).await?;
        let last = self.inbox.retry_event(id, &last, by).await?;
        Ok(results
            .into_iter()
            .find(|handled| matches!(handled, Handled::Rejected(_) | Handled::Refused))
            .unwrap_or(last))
    }

    async fn handle_each(&self, deliveries: &[Delivery]) -> onceward::Result<Vec<Handled>> {
        let mut results = Vec::new();
        while results.len() < deliveries.len() {
            results.extend(self.inbox.handle_some(&deliveries[results.len()..]).await?);
        }
        Ok(results)
    }

    /// The events in a message.
    pub fn deliveries(&self, message: &Message) -> Vec<Delivery> {
        match split::batch(message, self.config().items.as_deref()) {
            Ok(Some(batch)) => batch.events().map(|event| self.identified(&event)).collect(),
            Ok(None) => vec![self.identified(message)],
            Err(error) => vec![message.delivery(Err(error))],
        }
    }

    fn identified(&self, event: &Message) -> Delivery {
        event.delivery(identify::event_id(self.config(), event))
    }
}

/// Why it was rejected, if it was.
pub fn reason(handled: &Handled) -> Option<&str> {
    if let Handled::Rejected(why) = handled { Some(why) } else { None }
}

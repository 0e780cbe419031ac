//! Consumers that the config describes: each event becomes ledger entries and effects.

mod body;
pub mod forward;
pub mod headers;
mod health;
mod identify;
mod message;
mod movements;
mod opened;
mod pending;
#[cfg(test)]
mod properties;
mod rules;
mod senders;
pub mod signature;
mod split;
mod stored_names;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::HeaderMap;
use onceward::admin::{Admin, EventRecord, KeptEvent, Operator};
use onceward::inbox::{self, Delivery, Handled};
use onceward::{Consumer, Database};

use self::health::Health;
pub use self::message::Message;
pub use self::movements::Movement;
pub use self::pending::Pending;
use self::rules::Rules;
use self::signature::Signer;
pub use self::stored_names::StoredNames;
use crate::config::{Config, consumers as config};
use crate::traces::{Kind, Span};

/// How many events of a batch are in memory together. Each has its own copy of the headers.
const AT_A_TIME: usize = 256;

#[derive(Clone, Debug)]
pub struct Consumers(Arc<BTreeMap<String, Arc<ConfiguredConsumer>>>);

#[derive(Debug)]
pub struct ConfiguredConsumer {
    name: String,
    rules: Arc<Rules>,
    pub inbox: Consumer,
    pub signer: Option<Signer>,
    pub health: Health,
    /// The largest body that the intake takes.
    pub max_request: usize,
}

/// What became of a message. Every result is already committed.
#[derive(Debug)]
pub enum Receipt {
    One(Handled),
    Batch(Vec<Handled>),
}

impl Consumers {
    pub fn new(config: &Config, db: &Database, stored: &StoredNames) -> Result<Self> {
        let consumer = |(name, settings): (&String, &config::Consumer)| {
            let rules = Rules::new(stored.of(name), settings, config);
            let consumer =
                ConfiguredConsumer::new(name, rules, settings.max_request(config.intake.as_ref()), db)
                    .with_context(|| format!("consumers.{name}"))?;
            Ok((name.clone(), Arc::new(consumer)))
        };
        config.consumers.iter().map(consumer).collect::<Result<_>>().map(Arc::new).map(Self)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<ConfiguredConsumer>> {
        self.0.values()
    }

    /// `admin`, able to connect these consumers' events with their entries and effects.
    pub fn with_prefixes(&self, admin: Admin) -> Admin {
        self.all().fold(admin, |admin, consumer| {
            admin.prefix(consumer.stored_name(), consumer.config().prefix.as_deref().unwrap_or_default())
        })
    }

    /// The consumer of this name, if its source is HTTP. A broker's consumer cannot be posted to.
    pub fn on_http(&self, name: &str) -> Option<&ConfiguredConsumer> {
        self.0.get(name).map(Arc::as_ref).filter(|consumer| consumer.config().is_on_http())
    }

    pub fn of(&self, event: &EventRecord) -> Result<&ConfiguredConsumer> {
        let EventRecord { id, consumer, .. } = event;
        self.all().find(|known| known.stored_name() == consumer).map(Arc::as_ref).with_context(|| {
            format!(
                "event {id} belongs to the consumer {consumer:?}, which is not in this config; if that is an \
                 application's own code, publish the event to it again, unless its reason says to finish it by hand"
            )
        })
    }
}

impl ConfiguredConsumer {
    fn new(name: &str, rules: Rules, max_request: usize, db: &Database) -> Result<Self> {
        let rules = Arc::new(rules);
        let config = &rules.config;
        let mut builder = Consumer::builder(db, &rules.consumer)
            .prefix(config.prefix.clone().unwrap_or_default())
            .rules(rules.version());
        if let Some(window) = config.window {
            builder = builder.window(window.0);
        }
        let followed = Arc::clone(&rules);
        let unfit = |error| inbox::Error::reject(format_args!("{error:#}"));
        let inbox = builder.build_planned(move |event| followed.plan(&event).map_err(unfit))?;
        let signer = Signer::of(config)?;
        Ok(Self { name: name.to_owned(), rules, inbox, signer, health: Health::default(), max_request })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A consumer that was renamed keeps its first name in the database, and so in lists and metrics.
    pub fn stored_name(&self) -> &str {
        &self.rules.consumer
    }

    pub fn config(&self) -> &config::Consumer {
        &self.rules.config
    }

    /// The message of an HTTP request, without what may be a secret.
    pub fn received(&self, headers: &HeaderMap, query: Option<&str>, body: Bytes) -> Message {
        self.rules.headers.received(headers, query, body)
    }

    /// The id of each event in a message, with the entries that the rules give for it.
    pub fn entries(&self, message: &Message) -> Vec<(Option<String>, Vec<Movement>)> {
        let events = match split::batch(message, self.config()) {
            Ok(Some(batch)) => batch.events().collect(),
            _ => vec![message.clone()],
        };
        let entries = |event| {
            (identify::event_id(self.config(), event).ok(), self.rules.entries(event).unwrap_or_default())
        };
        events.iter().map(entries).collect()
    }

    /// `Ok` is safe to acknowledge. After `Err`, part of a batch may have been processed.
    pub async fn handle(&self, message: &Message) -> onceward::Result<Receipt> {
        Ok(match split::batch(message, self.config()) {
            Ok(Some(batch)) => {
                let (mut events, mut results) = (self.items(batch), Vec::new());
                while events.len() > 0 {
                    results.extend(self.handle_each(events.by_ref().take(AT_A_TIME)).await?);
                }
                Receipt::Batch(results)
            }
            Ok(None) => Receipt::One(self.handle_each([self.identified(message)]).await?.remove(0)),
            Err(error) => {
                Receipt::One(self.handle_each([self.delivery(message, Err(error))]).await?.remove(0))
            }
        })
    }

    /// Handles a set-aside event again, under the current config. For a batch, the result is that of the first item
    /// that failed. With `as_id`, the body is handled as one event with that id.
    pub async fn retry(
        &self,
        event: KeptEvent,
        as_id: Option<&str>,
        by: &Operator,
    ) -> onceward::Result<Handled> {
        let id = event.record.id;
        let message = Message::new(event.headers, event.body);
        let mut deliveries = match as_id {
            Some(id) => vec![self.delivery(&message, Ok(id.to_owned()))],
            None => self.deliveries(&message),
        };
        // The set-aside event is marked as retried only with the last item, so an interrupted batch can be retried
        // again.
        let (last, _span) = deliveries
            .pop()
            .unwrap_or_else(|| self.delivery(&message, Err(anyhow::anyhow!("the batch is empty"))));
        let results = self.handle_each(deliveries).await?;
        let last = self.inbox.retry_event(id, &last, by).await?;
        Ok(results
            .into_iter()
            .find(|handled| matches!(handled, Handled::Rejected(_) | Handled::Refused | Handled::Conflict))
            .unwrap_or(last))
    }

    async fn handle_each(
        &self,
        events: impl IntoIterator<Item = (Delivery, Span)>,
    ) -> onceward::Result<Vec<Handled>> {
        let (mut pending, mut results) = (Pending::default(), Vec::new());
        pending.add(events);
        while !pending.is_empty() {
            results.extend(pending.handle_some(&self.inbox).await?);
        }
        Ok(results)
    }

    /// The events in a message.
    pub fn deliveries(&self, message: &Message) -> Vec<(Delivery, Span)> {
        if message.is_tombstone {
            let consumer = self.stored_name().to_owned();
            metrics::counter!("onceward_events_total", "consumer" => consumer, "result" => "skipped")
                .increment(1);
            return Vec::new();
        }
        if let Some(flaw) = &message.flaw {
            return vec![self.delivery(message, Err(anyhow::anyhow!("{flaw}")))];
        }
        match split::batch(message, self.config()) {
            Ok(Some(batch)) => self.items(batch).collect(),
            Ok(None) => vec![self.identified(message)],
            Err(error) => vec![self.delivery(message, Err(error))],
        }
    }

    fn items(&self, batch: split::Batch) -> impl ExactSizeIterator<Item = (Delivery, Span)> + Send {
        let mut ids = identify::ItemIds::new(self.config());
        batch.events().map(move |event| self.delivery(&event, ids.next(&event)))
    }

    fn identified(&self, event: &Message) -> (Delivery, Span) {
        self.delivery(event, identify::event_id(self.config(), event))
    }

    fn delivery(&self, event: &Message, id: Result<String>) -> (Delivery, Span) {
        let header =
            |name: &str| ["", "ce-", "ce_"].iter().find_map(|start| event.header(&format!("{start}{name}")));
        let span = Span::start(Kind::Consumer, format_args!("process {}", self.name), |name| {
            header(name).map(str::to_owned)
        });
        span.set("messaging.message.id", || id.as_ref().cloned().unwrap_or_default());
        let delivery = self.rules.headers.of(event, id.is_ok()).delivery(id);
        match span.context() {
            Some((parent, state)) => (delivery.in_span(&parent, state.as_deref()), span),
            None => (delivery, span),
        }
    }
}

/// Why the event was rejected, if it was.
pub fn reason(handled: &Handled) -> Option<&str> {
    if let Handled::Rejected(why) = handled { Some(why) } else { None }
}

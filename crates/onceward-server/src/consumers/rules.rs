//! Turning an event into the ledger entries and effects that a consumer's config describes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use bytes::Bytes;
use http::Method;
use minijinja::Value;
use onceward::inbox::Plan;
use onceward::{Effect, Event};
use serde_json::json;
use serde_json::value::RawValue;

use super::body::malformed;
use super::forward;
use super::headers::Needed;
use super::message::Message;
use super::movements::Movement;
use super::opened::Opened;
use crate::config::{Config, consumers as config};
use crate::template::{Shape, Template, json, value_at};

/// Stands for the whole payload, when a template's source does not show which fields it reads.
const EVERY_FIELD: &str = "";

#[derive(Debug)]
pub struct Rules {
    /// The name that the consumer's marks are stored under.
    pub consumer: String,
    pub config: config::Consumer,
    pub headers: Needed,
    /// By effect type, the fields that its request takes from the payload, such as `order.amount`.
    sent_fields: BTreeMap<String, BTreeSet<String>>,
    /// The effect types whose whole payload may reach the provider.
    sent_whole: BTreeSet<String>,
    /// For each ledger rule, the prefix of the entries that it undoes.
    undone_prefixes: Vec<String>,
}

impl Rules {
    pub fn new(stored_name: &str, config: &config::Consumer, whole: &Config) -> Self {
        let sent_fields =
            config.effects.iter().map(|rule| (rule.kind.clone(), sent_fields(&rule.kind, whole)));
        Self {
            consumer: stored_name.to_owned(),
            config: config.clone(),
            headers: Needed::by(config),
            sent_fields: sent_fields.collect(),
            undone_prefixes: Vec::from_iter(config.ledger.iter().map(|rule| {
                let poster = rule
                    .undone_type()
                    .and_then(|kind| config.posters(kind, &whole.consumers).first().copied());
                poster.and_then(|poster| poster.prefix.clone()).unwrap_or_default()
            })),
            sent_whole: config
                .effects
                .iter()
                .map(|rule| rule.kind.clone())
                .filter(|kind| is_sent_whole(kind, whole))
                .collect(),
        }
    }

    /// The settings that decide how a redelivery is compared with the first event. If they have changed since, a known
    /// id is a duplicate and never a conflict.
    pub fn version(&self) -> String {
        let source =
            |template: &Option<Template>| template.as_ref().map(|template| template.source().to_owned());
        let entries = self
            .config
            .ledger
            .iter()
            .map(|rule| json!([rule.kind, rule.of_type, rule.deciding_templates().map(source)]));
        let effects = self.config.effects.iter().map(|rule| {
            let payload = explicit_payload(rule)
                .map_or_else(|| json!({ "sent": self.sent_fields[&rule.kind] }), as_written);
            json!([
                rule.kind,
                source(&rule.when),
                source(&rule.recipient),
                payload,
                source(&rule.ordering_key)
            ])
        });
        let rules = [
            json!(Vec::from_iter(entries)),
            json!(Vec::from_iter(effects)),
            json!(self.config.forward.is_some()),
        ];
        serde_json::Value::from_iter(rules.into_iter().chain(source(&self.config.unwrap).map(Into::into)))
            .to_string()
    }

    /// The entries and effects for `event`. Senders change counters and times between resends, so an effect that
    /// carries the whole event is compared only by the fields that its request reads.
    pub fn plan(&self, event: &Event<Bytes>) -> Result<Plan> {
        let Self { consumer, config, headers, .. } = self;
        let message = Message::new(event.headers(), event.data().clone());
        headers.check(&message)?;
        let mut plan = Plan::default();
        if let Some(opened) = self.open(&message)? {
            plan = malformed::unless_read(opened.has_malformed(), |stand_in| {
                self.apply(event.id(), &opened, stand_in)
            })?;
        }
        if config.forward.is_some() {
            plan =
                plan.enqueue_compared_by(forward::effect(consumer, event.id(), &message, headers)?, &())?;
        }
        Ok(plan)
    }

    /// The entries that the rules give for `message`.
    pub fn entries(&self, message: &Message) -> Result<Vec<Movement>> {
        self.open(message)?
            .map_or(Ok(Vec::new()), |opened| self.movements(&opened.context(malformed::REPLACEMENT)?))
    }

    /// `None` for an event that is only forwarded, whose body need not be readable.
    fn open(&self, message: &Message) -> Result<Option<Opened>> {
        let config = &self.config;
        let is_read = config.forward.is_none() || !config.ledger.is_empty() || !config.effects.is_empty();
        is_read.then(|| Opened::of(message, config)).transpose()
    }

    fn movements(&self, context: &Value) -> Result<Vec<Movement>> {
        let each = self.config.ledger.iter().zip(&self.undone_prefixes).map(|(rule, prefix)| {
            let movement = || {
                applies(rule.when.as_ref(), context)?.then(|| Movement::of(rule, prefix, context)).transpose()
            };
            movement().with_context(|| format!("entry {}", rule.kind))
        });
        each.filter_map(Result::transpose).collect()
    }

    /// `stand_in` takes the place of each malformed character.
    fn apply(&self, event_id: &str, opened: &Opened, stand_in: char) -> Result<Plan> {
        let context = opened.context(stand_in)?;
        let movements = self.movements(&context)?.into_iter();
        let mut plan = movements.fold(Plan::default(), |plan, movement| movement.add_to(plan, event_id));
        for rule in &self.config.effects {
            // If the request takes only some fields from the event, the others are not read.
            let is_sent_whole = self.sent_whole.contains(&rule.kind);
            let data = opened.data_with(if is_sent_whole { stand_in } else { malformed::REPLACEMENT })?;
            let effect = effect(rule, event_id, &data, &context);
            let Some(effect) = effect.with_context(|| format!("effect {}", rule.kind))? else { continue };
            plan = match explicit_payload(rule) {
                Some(_) => plan.enqueue(effect),
                None => {
                    plan.enqueue_compared_by(effect, &values_of(&self.sent_fields[&rule.kind], &context)?)?
                }
            };
        }
        Ok(plan)
    }
}

/// The rule's payload, unless that is the whole event.
fn explicit_payload(rule: &config::Effect) -> Option<&Shape> {
    let is_whole =
        |shape: &Shape| matches!(shape, Shape::Template(template) if is_only(template, &["{{event}}"]));
    rule.payload.as_ref().filter(|shape| !is_whole(shape))
}

fn is_only(template: &Template, sources: &[&str]) -> bool {
    sources.contains(&&*String::from_iter(template.source().split_whitespace()))
}

fn as_written(shape: &Shape) -> serde_json::Value {
    match shape {
        Shape::Fixed(value) => json!([value.to_string(), null]),
        Shape::Template(template) => template.source().into(),
        Shape::List(items) => items.iter().map(as_written).collect(),
        Shape::Table(members) => {
            members.iter().map(|(name, shape)| json!([name, as_written(shape)])).collect()
        }
    }
}

fn is_sent_whole(kind: &str, config: &Config) -> bool {
    config.effects.get(kind).is_none_or(|effect| {
        let mut templates = effect.templates(&config.providers[&effect.provider]);
        (effect.body.is_none() && effect.method() != Method::GET)
            || templates.any(|template| template.members_read("payload").is_none())
    })
}

fn sent_fields(kind: &str, config: &Config) -> BTreeSet<String> {
    let effect = config.effects.get(kind);
    let templates =
        effect.into_iter().flat_map(|effect| effect.templates(&config.providers[&effect.provider]));
    let mut fields = BTreeSet::new();
    for template in templates {
        let paths = Vec::from_iter(
            template.names().iter().filter_map(|name| Some(name.strip_prefix("payload.")?.to_owned())),
        );
        // Members read as `payload['x']` are not in `names()`, so they are added here.
        let Some(mut members) = template.members_read("payload") else {
            if !is_only(template, &["{{payload}}", "{{payload|tojson}}"]) {
                fields.insert(EVERY_FIELD.to_owned());
            }
            continue;
        };
        members.retain(|member| paths.iter().all(|path| path.split('.').next() != Some(member)));
        fields.extend(paths.into_iter().chain(members));
    }
    fields
}

/// These fields of the event, with null for one that it lacks.
fn values_of(fields: &BTreeSet<String>, context: &Value) -> Result<Box<RawValue>> {
    let value = |field: &String| {
        value_at(context, std::iter::once("event").chain(field.split_terminator('.')))
            .unwrap_or(Value::from(()))
    };
    json::to_raw(&Vec::from_iter(fields.iter().map(value)).into())
}

fn applies(when: Option<&Template>, context: &Value) -> Result<bool> {
    when.map_or(Ok(true), |when| when.holds(context)).context("when")
}

fn effect(rule: &config::Effect, event_id: &str, data: &RawValue, context: &Value) -> Result<Option<Effect>> {
    if !applies(rule.when.as_ref(), context)? {
        return Ok(None);
    }
    let shaped = rule
        .payload
        .as_ref()
        .map(|shape| json::to_raw(&shape.value(context)?))
        .transpose()
        .context("payload")?;
    let mut effect = Effect::new(&rule.kind, event_id).json(shaped.as_deref().unwrap_or(data))?;
    if let Some(recipient) = &rule.recipient {
        effect = effect.recipient(recipient.id(context).context("recipient")?);
    }
    if let Some(key) = &rule.ordering_key {
        effect = effect.ordering_key(key.id(context).context("ordering_key")?);
    }
    Ok(Some(effect.delay(rule.delay.map(|delay| delay.0).unwrap_or_default())))
}

//! The handler of a configured consumer.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use minijinja::Value;
use onceward::inbox::Error;
use onceward::ledger::{self, Posted};
use onceward::outbox::{self, Enqueued};
use onceward::{Effect, Entry, Event, Tx};
use serde_json::value::RawValue;

use super::forward;
use super::message::{Message, Opened};
use crate::config::consumers as config;
use crate::template::{Template, json};

#[derive(Debug)]
pub struct Rules {
    pub consumer: String,
    pub config: config::Consumer,
}

pub async fn apply(rules: Arc<Rules>, mut tx: Tx, event: Event<Bytes>) -> Result<(), Error> {
    let Rules { consumer, config } = &*rules;
    let message = Message::new(event.headers(), event.data().clone());
    // What is only relayed need not be JSON.
    if config.forward.is_none() || !config.ledger.is_empty() || !config.effects.is_empty() {
        follow(config, &mut tx, event.id(), &message.open().map_err(unfit)?).await?;
    }
    if config.forward.is_some() {
        enqueue(&mut tx, "forward", forward::effect(consumer, event.id(), &message).map_err(unfit)?).await?;
    }
    Ok(())
}

fn unfit(error: anyhow::Error) -> Error {
    Error::reject(format_args!("{error:#}"))
}

async fn enqueue(tx: &mut Tx, kind: &str, effect: Effect) -> Result<(), Error> {
    if outbox::enqueue(tx, effect).await? == Enqueued::Conflict {
        return Err(Error::reject(format_args!(
            "effect {kind}: this event id was enqueued with another payload"
        )));
    }
    Ok(())
}

async fn follow(rules: &config::Consumer, tx: &mut Tx, event_id: &str, opened: &Opened) -> Result<(), Error> {
    let context = opened.context().map_err(unfit)?;
    for rule in &rules.ledger {
        let kind = &rule.kind;
        let Some(entry) = entry(rule, event_id, &context).context(format!("entry {kind}")).map_err(unfit)?
        else {
            continue;
        };
        match ledger::post(tx, entry).await? {
            Posted::Posted | Posted::Duplicate => {}
            Posted::Refused => {
                return Err(Error::refuse(format_args!("entry {kind}: the balance is too low")));
            }
            _ => {
                return Err(Error::reject(format_args!(
                    "entry {kind}: this event id was posted with another account or amount"
                )));
            }
        }
    }
    for rule in &rules.effects {
        let kind = &rule.kind;
        let Some(effect) = effect(rule, event_id, &opened.data, &context)
            .context(format!("effect {kind}"))
            .map_err(unfit)?
        else {
            continue;
        };
        enqueue(tx, kind, effect).await?;
    }
    Ok(())
}

fn applies(when: Option<&Template>, context: &Value) -> Result<bool> {
    when.map_or(Ok(true), |when| when.holds(context)).context("when")
}

fn entry(rule: &config::Entry, event_id: &str, context: &Value) -> Result<Option<Entry>> {
    if !applies(rule.when.as_ref(), context)? {
        return Ok(None);
    }
    let account = rule.account.id(context).context("account")?;
    let mut entry =
        Entry::new(&rule.kind, event_id).amount(account, rule.amount.integer(context).context("amount")?);
    if let Some(unit) = &rule.unit {
        entry = entry.unit(unit.text(context).context("unit")?);
    }
    Ok(Some(entry))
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

//! What a configured consumer makes of an event.

use anyhow::{Context, Result};
use bytes::Bytes;
use minijinja::Value;
use onceward::inbox::Plan;
use onceward::{Effect, Entry, Event};
use serde_json::value::RawValue;

use super::forward;
use super::message::Message;
use crate::config::consumers as config;
use crate::if_some::IfSome;
use crate::template::{Template, json};

#[derive(Debug)]
pub struct Rules {
    pub consumer: String,
    pub config: config::Consumer,
}

pub fn plan(rules: &Rules, event: &Event<Bytes>) -> Result<Plan> {
    let Rules { consumer, config } = rules;
    let message = Message::new(event.headers(), event.data().clone());
    let mut plan = Plan::default();
    // What is only relayed need not be JSON.
    if config.forward.is_none() || !config.ledger.is_empty() || !config.effects.is_empty() {
        let opened = message.open()?;
        let context = opened.context()?;
        for rule in &config.ledger {
            let entry = entry(rule, event.id(), &context).with_context(|| format!("entry {}", rule.kind))?;
            plan = plan.if_some(entry, Plan::post);
        }
        for rule in &config.effects {
            let effect = effect(rule, event.id(), &opened.data, &context);
            plan = plan.if_some(effect.with_context(|| format!("effect {}", rule.kind))?, Plan::enqueue);
        }
    }
    if config.forward.is_some() {
        plan = plan.enqueue(forward::effect(consumer, event.id(), &message)?);
    }
    Ok(plan)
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

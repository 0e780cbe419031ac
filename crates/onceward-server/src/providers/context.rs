//! What an effect's templates see.

use anyhow::{Context, Result};
use minijinja::Value;
use onceward::Attempt;

use crate::template::json;

/// `key` is the key as its provider gets it.
pub(super) fn context(attempt: &Attempt, key: &str) -> Result<Value> {
    Ok(context_with(json::parse(attempt.payload().as_bytes()).context("payload")?, attempt, key))
}

pub(super) fn context_with(payload: Value, attempt: &Attempt, key: &str) -> Value {
    minijinja::context! {
        type => attempt.kind(),
        event_id => attempt.event_id(),
        recipient => attempt.recipient(),
        ordering_key => attempt.ordering_key(),
        key,
        payload,
    }
}

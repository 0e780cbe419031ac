//! The results of one action on many records.

use std::collections::BTreeMap;

use onceward::ErrorKind;
use onceward::admin::EffectRecord;
use onceward::outbox::EffectState;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Results {
    pub done: Vec<String>,
    pub refused: Vec<Refusal>,
    /// How many of the effects in `done` are in each state afterwards.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub states: BTreeMap<&'static str, usize>,
    /// The effects in `done` that still need a person, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsettled: Vec<Refusal>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Refusal {
    pub key: String,
    pub detail: String,
}

impl Results {
    /// Records one result. "Not allowed" and "not found" are recorded too, so that the action can go on to other
    /// records. Any other error, such as an outage, is returned.
    pub fn note<T>(&mut self, key: String, result: onceward::Result<T>) -> onceward::Result<()> {
        match result {
            Ok(_) => self.done.push(key),
            Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::NotFound) => {
                self.refused.push(Refusal { key, detail: error.to_string() });
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Records what an action has made of an effect. That it was allowed does not mean that all is well.
    pub fn note_state(&mut self, EffectRecord { key, state, last_error, .. }: &EffectRecord) {
        *self.states.entry(state.as_str()).or_default() += 1;
        if matches!(state, EffectState::Unknown | EffectState::Failed) {
            let why = last_error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
            self.unsettled.push(Refusal { key: key.clone(), detail: format!("{key} is {state}{why}") });
        }
    }

    pub fn refuse(&mut self, key: String, why: &str) {
        self.refused.push(Refusal { detail: format!("{key}: {why}"), key });
    }
}

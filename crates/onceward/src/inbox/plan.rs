//! An event's writes, stated beforehand.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Error;
use crate::error::Result;
use crate::model::effect::{Effect, Enqueued, NewEffect};
use crate::model::intent::{Intent, Reading};
use crate::model::json;
use crate::model::ledger::{Entry, NewEntry, Posted};
use crate::store::sql::{effects, ledger};
use crate::store::tx::{Transaction, Tx, connection};

/// The ledger entries and effects that an event leads to. All of them are written, or none.
///
/// An entry that would overdraw its account refuses the event. An entry or an effect that exists
/// with other contents rejects it, and so do two with one key. A later event with the same id and another
/// plan is a [conflict](super::Handled::Conflict).
/// See [`ConsumerBuilder::build_planned`](super::ConsumerBuilder::build_planned).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plan {
    entries: Vec<Entry>,
    effects: Vec<Effect>,
    /// For each effect, the JSON that is compared in place of its payload.
    compared: Vec<Option<String>>,
}

/// A plan that every store can hold.
pub(super) struct Checked {
    pub entries: Vec<NewEntry>,
    pub effects: Vec<NewEffect>,
    compared: Vec<Option<String>>,
}

impl Checked {
    pub fn intent(&self, reading: Reading<'_>) -> Intent {
        let effects = self.effects.iter().zip(&self.compared).map(|(effect, part)| {
            let part = part.as_ref().unwrap_or(&effect.payload).as_bytes();
            (effect, json::canonical_by_value(part).unwrap_or_else(|| part.to_vec()))
        });
        reading.writing(&self.entries, effects)
    }
}

impl Plan {
    /// Adds an entry. Entries are posted in the order in which they were added.
    pub fn post(mut self, entry: Entry) -> Self {
        self.entries.push(entry);
        self
    }

    /// Adds an effect.
    pub fn enqueue(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self.compared.push(None);
        self
    }

    /// Adds an effect whose payload may differ between deliveries of one event, as when it holds a time or a
    /// count of tries. Only another `part`, or another key, then makes a delivery a conflict.
    pub fn enqueue_compared_by<T: Serialize + ?Sized>(mut self, effect: Effect, part: &T) -> Result<Self> {
        let part = serde_json::to_string(part).map_err(|error| {
            crate::Error::invalid(format_args!("the part to compare is not JSON: {error}"))
        })?;
        self.effects.push(effect);
        self.compared.push(Some(part));
        Ok(self)
    }

    pub(super) fn checked(self, traceparent: Option<&str>) -> Result<Checked> {
        let entries: Vec<_> = self.entries.into_iter().map(Entry::checked).collect::<Result<_>>()?;
        let effects = self.effects.into_iter().map(|effect| effect.or_traceparent(traceparent).checked());
        let effects: Vec<_> = effects.collect::<Result<_>>()?;
        // The second of two with one key would be taken for a repeat of the first, and vanish.
        if let Some((kind, _)) = repeated(entries.iter().map(|entry| (&entry.kind, &entry.event_id))) {
            return Err(crate::Error::invalid(format_args!(
                "the event posts the type {kind:?} twice; give each entry a type of its own"
            )));
        }
        if let Some(key) = repeated(effects.iter().map(|effect| &effect.key)) {
            return Err(crate::Error::invalid(format_args!(
                "the event enqueues {key} twice; give each effect a type or a recipient of its own"
            )));
        }
        Ok(Checked { entries, effects, compared: self.compared })
    }

    /// Writes it step by step, which finds out what a batch could not.
    pub(super) async fn follow(self, mut tx: Tx) -> Result<(), Error> {
        let Checked { entries, effects, .. } = self.checked(traceparent(&tx))?;
        for entry in &entries {
            let kind = &entry.kind;
            match ledger::post(connection(&mut tx), entry).await? {
                Posted::Posted | Posted::Duplicate => {}
                Posted::Refused => {
                    return Err(Error::refuse(format_args!("entry {kind}: the balance is too low")));
                }
                Posted::Conflict => {
                    return Err(Error::reject(format_args!(
                        "entry {kind}: this event id was posted with another account or amount"
                    )));
                }
            }
        }
        for effect in &effects {
            if effects::enqueue(connection(&mut tx), effect).await? == Enqueued::Conflict {
                return Err(Error::reject(format_args!(
                    "effect {}: this event id was enqueued with another payload",
                    effect.kind
                )));
            }
        }
        Ok(())
    }
}

fn traceparent(tx: &impl Transaction) -> Option<&str> {
    tx.traceparent()
}

fn repeated<T: Copy + Ord>(mut keys: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    keys.find(|key| !seen.insert(*key))
}

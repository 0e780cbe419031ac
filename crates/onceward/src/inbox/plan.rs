//! An event's writes, stated beforehand.

use std::collections::BTreeSet;

use onceward_util::json;
use serde::Serialize;

use super::error::Error;
use crate::error::Result;
use crate::model::effect::{Effect, Enqueued, NewEffect};
use crate::model::intent::{Intent, IntentContext};
use crate::model::ledger::{Call, Entry, NewEntry, Posted};
use crate::model::trace::Trace;
use crate::store::operations::Operations;
use crate::store::tx::{Tx, operations, trace_of};

/// The ledger entries and effects that an event leads to. All of them are written, or none.
///
/// If an entry would overdraw its account, the event is refused. The event is rejected if an entry or an effect already
/// exists with other contents, or if two in the plan have the same key. A later event with the same id and a different
/// plan is a [conflict](super::Handled::Conflict). See
/// [`ConsumerBuilder::build_planned`](super::ConsumerBuilder::build_planned).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plan {
    entries: Vec<Entry>,
    effects: Vec<Effect>,
    /// For each effect, the JSON that is compared in place of its payload.
    compared: Vec<Option<String>>,
}

/// A plan that has been checked against the limits of every store.
pub(super) struct Checked {
    pub entries: Vec<NewEntry>,
    pub effects: Vec<NewEffect>,
    compared: Vec<Option<String>>,
}

impl Checked {
    pub fn intent(&self, context: IntentContext<'_>) -> Intent {
        let effects = self.effects.iter().zip(&self.compared).map(|(effect, part)| {
            let part = part.as_ref().unwrap_or(&effect.payload).as_bytes();
            (effect, json::canonical_by_value(part).unwrap_or_else(|| part.to_vec()))
        });
        context.writing(&self.entries, effects)
    }

    /// Posts and enqueues for each plan, and returns why a plan's event is refused or rejected, if it is. A refused
    /// event has written nothing. After a rejection, the transaction must be rolled back.
    pub async fn write_all(db: &mut dyn Operations, plans: &[&Self]) -> Result<Vec<Result<(), Error>>> {
        let groups = Vec::from_iter(plans.iter().map(|plan| &plan.entries[..]));
        let posted = db.post_groups(&groups).await?;
        let mut posted = &posted[..];
        let mut results = Vec::from_iter(
            plans
                .iter()
                .map(|plan| plan.check_posted(posted.split_off(..plan.entries.len()).unwrap_or_default())),
        );

        let accepted = plans.iter().enumerate().filter(|(place, _)| results[*place].is_ok());
        let (places, effects): (Vec<_>, Vec<_>) =
            accepted.flat_map(|(place, plan)| plan.effects.iter().map(move |effect| (place, effect))).unzip();
        for ((place, effect), enqueued) in places.into_iter().zip(&effects).zip(db.enqueue(&effects).await?) {
            if enqueued == Enqueued::Conflict && results[place].is_ok() {
                let why =
                    format_args!("effect {}: this event id was enqueued with another payload", effect.kind);
                results[place] = Err(Error::reject(why));
            }
        }
        Ok(results)
    }

    fn check_posted(&self, results: &[Option<Posted>]) -> Result<(), Error> {
        self.entries.iter().zip(results).try_for_each(|(NewEntry { kind, call, .. }, result)| match result {
            None | Some(Posted::Posted | Posted::Duplicate | Posted::Reversed) => Ok(()),
            Some(Posted::Missing) => Err(Error::reject(format_args!(
                "entry {kind}: the entry to refund is missing; retry this event once that is posted"
            ))),
            Some(Posted::Refused) if matches!(call, Call::Refund { .. }) => Err(Error::refuse(format_args!(
                "entry {kind}: the refund is for more than is left of its entry"
            ))),
            Some(Posted::Refused) => Err(Error::refuse(format_args!("entry {kind}: the balance is too low"))),
            Some(Posted::Conflict) => Err(Error::reject(format_args!(
                "entry {kind}: this event id was posted with another account or amount"
            ))),
        })
    }
}

impl Plan {
    /// Adds an entry. Entries are posted in the order in which they were added.
    pub fn post(mut self, entry: Entry) -> Self {
        self.entries.push(entry);
        self
    }

    /// Adds the [reversal](crate::ledger::reverse) of an entry, which is remembered if the entry has not come yet.
    pub fn reverse(self, kind: impl Into<String>, event_id: impl Into<String>) -> Self {
        self.post(Entry::new(kind, event_id).reversal())
    }

    /// Adds an effect.
    pub fn enqueue(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self.compared.push(None);
        self
    }

    /// Adds an effect whose payload may differ between deliveries of one event, as when it holds a time or a count of
    /// tries. A delivery is then a conflict only if `part` or the effect's key differs.
    pub fn enqueue_compared_by<T: Serialize + ?Sized>(mut self, effect: Effect, part: &T) -> Result<Self> {
        let part = serde_json::to_string(part).map_err(|error| {
            crate::Error::invalid(format_args!("the part to compare is not JSON: {error}"))
        })?;
        self.effects.push(effect);
        self.compared.push(Some(part));
        Ok(self)
    }

    pub(super) fn checked(self, trace: Option<&Trace>) -> Result<Checked> {
        let entries: Vec<_> = self.entries.into_iter().map(Entry::checked).collect::<Result<_>>()?;
        let effects = self.effects.into_iter().map(|effect| effect.or_trace(trace).checked());
        let effects: Vec<_> = effects.collect::<Result<_>>()?;
        // If two had the same key, the second would count as a duplicate and be silently dropped.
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

    /// Writes the plan in a transaction that the caller rolls back after an error.
    pub(super) async fn write(self, mut tx: Tx) -> Result<(), Error> {
        let plan = self.checked(trace_of(&tx))?;
        Checked::write_all(operations(&mut tx).await?, &[&plan]).await?.remove(0)
    }
}

fn repeated<T: Copy + Ord>(mut keys: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    keys.find(|key| !seen.insert(*key))
}

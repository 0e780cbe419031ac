//! An event's writes, stated beforehand.

use super::Error;
use crate::error::Result;
use crate::model::effect::{Effect, Enqueued, NewEffect};
use crate::model::ledger::{Entry, NewEntry, Posted};
use crate::store::sql::{effects, ledger};
use crate::store::tx::{Transaction, Tx, connection};

/// The ledger entries and effects that an event leads to. All of them are written, or none.
///
/// An entry that would overdraw its account refuses the event. An entry or an effect that exists
/// with other contents rejects it. See [`ConsumerBuilder::build_planned`](super::ConsumerBuilder::build_planned).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plan {
    entries: Vec<Entry>,
    effects: Vec<Effect>,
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
        self
    }

    pub(super) fn checked(self, traceparent: Option<&str>) -> Result<(Vec<NewEntry>, Vec<NewEffect>)> {
        let entries = self.entries.into_iter().map(Entry::checked);
        let effects = self.effects.into_iter().map(|effect| effect.or_traceparent(traceparent).checked());
        Ok((entries.collect::<Result<_>>()?, effects.collect::<Result<_>>()?))
    }

    /// Writes it step by step, which finds out what a batch could not.
    pub(super) async fn follow(self, mut tx: Tx) -> Result<(), Error> {
        let (entries, effects) = self.checked(traceparent(&tx))?;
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

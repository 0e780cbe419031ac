//! What an event would do, kept with its mark, so that another event with its id is not taken for a repeat.

use super::digest::{Digest, Fields};
use super::effect::NewEffect;
use super::ledger::NewEntry;

/// Two digests of 64 bits, since every mark has them. To change how either is made, change `PURPOSE`:
/// older marks are then under other rules.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Intent {
    pub rules: i64,
    pub writes: i64,
}

const PURPOSE: &str = "intent 1";

/// The rules that an event is read by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading<'a> {
    pub version: &'a str,
    /// With a window this has the time in it, so what an expired mark leaves behind matches nothing.
    pub effects_id: &'a str,
}

impl Reading<'_> {
    /// The intent of an event with these writes, in any order. With each effect goes the part of its
    /// payload that counts.
    pub fn writing<'a>(
        self,
        entries: &[NewEntry],
        effects: impl Iterator<Item = (&'a NewEffect, Vec<u8>)>,
    ) -> Intent {
        let entries = entries.iter().map(|NewEntry { kind, movement, .. }| {
            let (account, unit) = (movement.account.as_bytes(), movement.unit.as_bytes());
            Digest::of("entry", &[kind.as_bytes(), account, unit, &movement.amount.to_be_bytes()])
        });
        let effects = effects.map(|(effect, part)| Digest::of("effect", &[effect.key.as_bytes(), &part]));
        let mut writes = Vec::from_iter(entries.chain(effects));
        writes.sort_unstable();
        let mut fields = Fields::default();
        writes.iter().for_each(|write| fields.push(write.0));
        self.intent(fields.finish())
    }

    /// The intent of an event that its rules say no to.
    pub fn refusing(self) -> Intent {
        self.intent(Digest::of("refused", &[]))
    }

    /// The intent of an event that its rules fail on. Only its bytes say what it is.
    pub fn failing_on(self, body: &[u8]) -> Intent {
        self.intent(Digest::of("unreadable", &[body]))
    }

    fn intent(self, writes: Digest) -> Intent {
        let rules = Digest::of(PURPOSE, &[self.version.as_bytes(), self.effects_id.as_bytes()]);
        Intent { rules: shortened(rules), writes: shortened(writes) }
    }
}

impl Intent {
    /// Whether an event with this intent cannot be the one that was marked. Under other rules, or with a
    /// mark that has no intent, the same event may well come out differently.
    pub fn contradicts(self, marked: Option<Self>) -> bool {
        marked.is_some_and(|marked| marked.rules == self.rules && marked.writes != self.writes)
    }
}

fn shortened(digest: Digest) -> i64 {
    i64::from_be_bytes(std::array::from_fn(|place| digest.0[place + 1]))
}

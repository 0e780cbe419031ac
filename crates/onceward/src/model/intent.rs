//! An event's intent: a digest of what it would write. It is stored with the mark, so that a different event with the
//! same id is not mistaken for a repeat.

use super::digest::{Digest, Fields};
use super::effect::NewEffect;
use super::ledger::{Call, NewEntry};

/// Two digests, of only 64 bits because every mark stores them. If you change how either is made, change `PURPOSE` too,
/// so that older marks count as made under other rules.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Intent {
    pub rules: i64,
    pub writes: i64,
}

const PURPOSE: &str = "intent 2";

/// What an intent depends on beside the event: the version of the consumer's rules, and the id for its effects.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IntentContext<'a> {
    pub version: &'a str,
    /// With a window, this includes the time of acceptance, so an intent from an expired mark matches nothing.
    pub effects_id: &'a str,
}

impl IntentContext<'_> {
    /// The intent of an event with these writes, in any order. Each effect comes with the part of its payload that is
    /// compared.
    pub fn writing<'a>(
        self,
        entries: &[NewEntry],
        effects: impl Iterator<Item = (&'a NewEffect, Vec<u8>)>,
    ) -> Intent {
        let entries = entries.iter().map(|NewEntry { kind, event_id, call, unit, .. }| {
            let writes = match call {
                Call::Post { account, amount } => ["post", account, unit, &amount.to_string()].join("\0"),
                Call::Transfer { from, to, amount } => {
                    ["transfer", from, to, unit, &amount.to_string()].join("\0")
                }
                Call::Refund { of_kind, of_event_id, amount } => {
                    ["refund", of_kind, of_event_id, &amount.to_string()].join("\0")
                }
                Call::Reverse => ["reverse", event_id].join("\0"),
            };
            Digest::of("entry", &[kind.as_bytes(), writes.as_bytes()])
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

    /// The intent of an event that its rules fail on. It has no plan, so its body identifies it.
    pub fn failing_on(self, body: &[u8]) -> Intent {
        self.intent(Digest::of("unreadable", &[body]))
    }

    fn intent(self, writes: Digest) -> Intent {
        let rules = Digest::of(PURPOSE, &[self.version.as_bytes(), self.effects_id.as_bytes()]);
        Intent { rules: shortened(rules), writes: shortened(writes) }
    }
}

impl Intent {
    /// Whether an event with this intent must be different from the event that was marked. False if the mark has no
    /// intent, or if the rules have changed, since the same event may then write something else.
    pub fn contradicts(self, marked: Option<Self>) -> bool {
        marked.is_some_and(|marked| marked.rules == self.rules && marked.writes != self.writes)
    }
}

fn shortened(digest: Digest) -> i64 {
    i64::from_be_bytes(std::array::from_fn(|place| digest.0[place + 1]))
}

//! One thing that a write asks for, and the rule that decides whether it is done.

use std::time::{Duration, Instant};

use super::styles::{Endpoint, Style};
use super::{Answer, Request};
use crate::state::{CallResult, Digest, FULL, Intent, Slot, State, digest};

/// A whole request, or one item of a batch.
pub struct Operation<'a> {
    pub intent: Intent,
    request: &'a Request,
    style: &'static dyn Style,
    /// The service's error, if the request or its key is malformed.
    refusal: Option<Answer>,
    /// Absent if the operation has no key, or none that the service will remember.
    key: Option<Key>,
    holds_key: bool,
}

struct Key {
    id: Digest,
    fingerprint: Digest,
    retention: Duration,
}

impl Key {
    fn save(&self, state: &mut State, answer: &Answer) {
        let slot = Slot::Answered {
            fingerprint: self.fingerprint,
            answer: answer.clone(),
            at: Instant::now(),
            retention: self.retention,
        };
        state.keys.claim(self.id, slot);
    }
}

impl<'a> Operation<'a> {
    /// Does the parsing and hashing, which need no lock.
    pub fn new(endpoint: Endpoint, request: &'a Request, key_ttl: Option<Duration>) -> Self {
        let Endpoint { service, prefix, style } = endpoint;
        let sent = style.key(request);
        let refusal = style.check(request, sent.as_deref()).err();
        let key = match (&sent, style.retention(request), &refusal) {
            (Some(sent), Some(retention), None) => Some(Key {
                id: digest([prefix, &style.scope(request), sent]),
                fingerprint: request.fingerprint(),
                retention: key_ttl.unwrap_or(retention),
            }),
            _ => None,
        };
        Self { intent: request.intent(service, sent), request, style, refusal, key, holds_key: false }
    }

    /// Marks the key as in flight until [`perform`](Self::perform), if the style has such a state.
    pub fn hold_key(&mut self, state: &mut State) {
        if let (Some(key), Some(refusal)) = (&self.key, self.style.in_flight(self.request)) {
            let slot = Slot::InFlight { fingerprint: key.fingerprint, refusal };
            self.holds_key = state.keys.claim(key.id, slot);
        }
    }

    /// Makes `failure` the answer to this key without acting, unless the key already has one.
    pub fn save_failure(&self, state: &mut State, failure: &Answer) {
        if let Some(key) = &self.key
            && !state.is_full()
        {
            key.save(state, failure);
        }
    }

    /// Acts, unless the request is malformed or its key is taken. Repeats will get `saved_failure`, if any, not the
    /// real answer.
    pub fn perform(self, state: &mut State, saved_failure: Option<&Answer>) -> (CallResult, Answer) {
        if let Some(refusal) = self.refusal {
            return (CallResult::Invalid, refusal);
        }
        if let Some(key) = &self.key {
            if self.holds_key {
                state.keys.release(&key.id);
            } else if let Some(slot) = state.keys.get(&key.id) {
                return self.repeat(key, slot);
            }
        }
        if state.is_full() {
            return (CallResult::Invalid, self.style.error(507, FULL));
        }

        let serial = state.journal.record(self.intent);
        let answer = self.style.acted(self.request, serial);
        if let Some(key) = &self.key {
            key.save(state, saved_failure.unwrap_or(&answer));
        }
        (CallResult::Acted, answer)
    }

    fn repeat(&self, key: &Key, slot: &Slot) -> (CallResult, Answer) {
        if *slot.fingerprint() != key.fingerprint
            && let Some(refusal) = self.style.mismatch()
        {
            return (CallResult::Mismatch, refusal);
        }
        match slot {
            Slot::InFlight { refusal, .. } => (CallResult::InFlight, refusal.clone()),
            Slot::Answered { answer, .. } => (CallResult::Replayed, self.style.duplicate(answer.clone())),
        }
    }
}

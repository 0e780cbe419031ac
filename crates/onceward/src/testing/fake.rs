//! A provider that records its calls, and returns the outcomes that a test has queued.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::outbox::{Attempt, Outcome, Provider};

/// A provider that makes no outside call. Clones share their calls and their outcomes.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FakeProvider {
    key_ttl: Option<Duration>,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    outcomes: VecDeque<Outcome>,
    calls: Vec<Call>,
}

/// One send to a [`FakeProvider`].
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// See [`Attempt::key`].
    pub key: String,
    /// The payload, as JSON text.
    pub payload: String,
}

impl FakeProvider {
    /// A fake provider that takes no keys, and applies every effect.
    pub fn new() -> Self {
        Self::default()
    }

    /// Claims to remember keys for `ttl`, so that an effect in doubt is sent again.
    pub fn keyed(self, ttl: Duration) -> Self {
        Self { key_ttl: Some(ttl), ..self }
    }

    /// Queues an outcome for one call. When the queue is empty, calls are applied.
    pub fn then(self, outcome: Outcome) -> Self {
        self.state().outcomes.push_back(outcome);
        self
    }

    /// Every send so far, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        self.state().calls.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Provider for FakeProvider {
    async fn send(&self, attempt: &Attempt) -> Outcome {
        let mut state = self.state();
        state.calls.push(Call { key: attempt.key().to_owned(), payload: attempt.payload().to_owned() });
        state.outcomes.pop_front().unwrap_or_else(Outcome::applied)
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.key_ttl
    }
}

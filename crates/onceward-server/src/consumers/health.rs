//! The health of one consumer in this process: its broker connection, its backlog and its writes to the database.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

/// A connection counts as down after failing for this long, and as recovered after working for this long.
const CONNECTION_GRACE: Duration = Duration::from_secs(3);
const STORE_GRACE: Duration = Duration::from_secs(5);
/// Longer than a broker, by default, waits before it redelivers a dead process's messages.
const DELIVERY_GRACE: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct Health(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    lag: Option<u64>,
    /// When the connection began to fail, and the latest error. A brief reconnection does not reset the time.
    down: Option<(Instant, String)>,
    up_since: Option<Instant>,
    /// The batches that are being stored: when each last made progress, and its latest error since then.
    batches: BTreeMap<u64, (Instant, Option<String>)>,
    /// Since when messages have waited at the broker, with none taken by anyone.
    starved_since: Option<Instant>,
}

/// Tracks one batch of messages while it is being stored.
#[derive(Debug)]
pub struct Storing<'a> {
    health: &'a Health,
    number: u64,
}

impl Health {
    /// How many messages wait at the broker. `None` if the broker has not said, which is not the same as zero.
    pub fn lag(&self) -> Option<u64> {
        self.lock().lag
    }

    pub fn set_lag(&self, messages: Option<u64>) {
        self.lock().lag = messages;
    }

    /// Like [`set_lag`](Self::set_lag), for a count of messages that the broker should be delivering.
    pub fn set_deliverable(&self, messages: u64) {
        let mut state = self.lock();
        let before = state.lag.replace(messages);
        let is_shrinking = messages == 0 || before.is_some_and(|before| messages < before);
        state.starved_since = (!is_shrinking).then(|| state.starved_since.unwrap_or_else(Instant::now));
    }

    pub fn connection_is_down(&self, why: impl Display) {
        let mut state = self.lock();
        let since = state.down_since().unwrap_or_else(Instant::now);
        (state.down, state.up_since) = (Some((since, why.to_string())), None);
        state.starved_since = None;
    }

    pub fn connection_is_up(&self) {
        self.lock().up_since.get_or_insert_with(Instant::now);
    }

    pub fn storing(&self) -> Storing<'_> {
        let mut state = self.lock();
        let number = state.batches.last_key_value().map_or(0, |(last, _)| last + 1);
        state.batches.insert(number, (Instant::now(), None));
        state.starved_since = None;
        Storing { health: self, number }
    }

    /// Why the consumer is stuck, if it has been stuck for long enough to report.
    pub fn trouble(&self) -> Option<String> {
        let state = self.lock();
        let down_for = |since: Instant| state.up_since.unwrap_or_else(Instant::now).duration_since(since);
        if state.down_since().is_some_and(|since| down_for(since) >= CONNECTION_GRACE) {
            return state.down.as_ref().map(|(_, why)| why.clone());
        }
        if let Some((_, error)) = state.batches.values().find(|(since, _)| since.elapsed() >= STORE_GRACE) {
            let why = error.as_deref().unwrap_or(
                "the database has not answered; another transaction may have locked the event's account",
            );
            return Some(format!("cannot store an event: {why}"));
        }
        let is_starved = state.starved_since.is_some_and(|since| since.elapsed() >= DELIVERY_GRACE);
        is_starved.then(|| "messages are waiting, but the broker delivers none".to_owned())
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn down_since(&self) -> Option<Instant> {
        let has_recovered = self.up_since.is_some_and(|since| since.elapsed() >= CONNECTION_GRACE);
        self.down.as_ref().filter(|_| !has_recovered).map(|(since, _)| *since)
    }
}

impl Storing<'_> {
    pub fn advanced(&self) {
        self.health.lock().batches.insert(self.number, (Instant::now(), None));
    }

    pub fn failed(&self, error: impl Display) {
        self.health.lock().batches.entry(self.number).and_modify(|(_, last)| *last = Some(error.to_string()));
    }
}

impl Drop for Storing<'_> {
    fn drop(&mut self) {
        self.health.lock().batches.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn a_connection_that_keeps_failing_is_trouble_and_one_failure_is_not() {
        let health = Health::default();
        let mut seen = Vec::new();
        for fails in [true, false, false, false, true, true, true, true, false, false, false] {
            if fails {
                health.connection_is_down("reset");
            }
            health.connection_is_up();
            advance(SECOND).await;
            seen.push(health.trouble().is_some());
        }
        assert_eq!(seen, [false, false, false, false, false, false, false, true, true, false, false]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_backlog_is_trouble_only_while_nobody_takes_from_it() {
        for (later, is_stuck) in [(5, true), (9, true), (4, false), (0, false)] {
            let health = Health::default();
            health.set_deliverable(5);
            advance(DELIVERY_GRACE).await;
            health.set_deliverable(later);
            assert_eq!(health.trouble().is_some(), is_stuck, "{later}");
        }
    }
}

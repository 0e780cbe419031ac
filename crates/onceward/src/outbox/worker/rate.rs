//! Pacing calls to a provider.
//!
//! A worker claims only what can start at once, so it must know how many calls are free before it spends any. The usual
//! rate limiters only say yes or no to a call.

use std::time::Duration;

use tokio::time::Instant;

/// How much unused time is saved up, so that a high rate is not lost while a commit is under way.
const BURST: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(super) struct Rate {
    interval: Option<Duration>,
    next_free: Instant,
}

impl Rate {
    pub fn new(interval: Option<Duration>, now: Instant) -> Self {
        Self { interval, next_free: now }
    }

    pub fn allowance(&self, now: Instant) -> usize {
        match (self.interval, now.checked_duration_since(self.next_free)) {
            (None, _) => usize::MAX,
            (Some(interval), Some(unused)) => 1 + unused.min(BURST).div_duration_f64(interval) as usize,
            (Some(_), None) => 0,
        }
    }

    pub fn spend(&mut self, now: Instant) {
        if let Some(interval) = self.interval {
            let unused = now.saturating_duration_since(self.next_free);
            self.next_free += unused.saturating_sub(BURST) + interval;
        }
    }

    pub fn next_free(&self) -> Instant {
        self.next_free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_the_rate_and_saves_up_little() {
        let start = Instant::now();
        let mut rate = Rate::new(Some(Duration::from_millis(10)), start);
        let mut sent = 0;
        for millis in (60_000..61_000).step_by(25) {
            let now = start + Duration::from_millis(millis);
            for _ in 0..rate.allowance(now) {
                rate.spend(now);
                sent += 1;
            }
        }
        assert_eq!(sent, 103);
    }
}

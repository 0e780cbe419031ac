//! Exponential backoff with full jitter.

use std::time::Duration;

/// How often to try, and how long to wait in between.
///
/// The wait after the *n*th failure is drawn evenly from zero to `base` × 2ⁿ⁻¹, or to `cap` if that is less. The
/// randomness keeps callers that failed together from retrying together.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Retry {
    pub(crate) attempts: u32,
    pub(super) base: Duration,
    pub(super) cap: Duration,
}

impl Retry {
    /// At most `attempts` tries in all. The first try is always made.
    pub const fn new(attempts: u32, base: Duration, cap: Duration) -> Self {
        Self { attempts, base, cap }
    }

    /// A random wait after `failures` failures in a row.
    pub fn wait(&self, failures: u32) -> Duration {
        self.wait_for(failures, rand::random())
    }

    /// The wait for a `jitter` between 0 and 1.
    pub(crate) fn wait_for(&self, failures: u32, jitter: f64) -> Duration {
        let doubled = self.base.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
        super::time::bounded(doubled.min(self.cap)).mul_f64(jitter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_cap() {
        let retry = Retry::new(12, Duration::from_secs(1), Duration::from_secs(10));
        let longest = [1, 2, 3, 4, 5, u32::MAX].map(|n| retry.wait_for(n, 1.0).as_secs());
        assert_eq!(longest, [1, 2, 4, 8, 10, 10]);
        assert_eq!(retry.wait_for(3, 0.25), Duration::from_secs(1));
    }
}

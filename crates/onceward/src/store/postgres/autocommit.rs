//! Writing to PostgreSQL in one round trip, with no transaction around the statement.
//!
//! Such a statement commits even if its sender has given up on it, and a claim that committed after being withdrawn
//! would block its key. So each statement carries a deadline after which it must fail, and a sender that gets no reply
//! waits until that deadline has passed.

use std::time::Duration;

use tokio::time::Instant;

use super::pool::Pool;
use crate::error::Result;
use crate::model::time::Time;
use crate::store::engine::Session;

const VALID_FOR: Duration = Duration::from_secs(1);
/// For rounding, and for clocks that run at slightly different speeds.
const MARGIN: Duration = Duration::from_millis(20);
const READ_CLOCK_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Autocommit {
    /// Kept from one statement to the next, since each checkout from the pool costs round trips.
    held: Option<Box<dyn Session>>,
    /// The store's clock showed at least this time at that instant.
    clock: Option<(Time, Instant)>,
}

/// A statement that is about to be sent.
pub(super) struct Call {
    pub session: Box<dyn Session>,
    /// The statement must fail if it has not written its rows by then.
    pub void_after: Time,
    void_by: Instant,
}

impl Autocommit {
    pub async fn start(&mut self, pool: &Pool) -> Result<Call> {
        let mut session = match self.held.take() {
            Some(session) => session,
            None => pool.acquire().await?,
        };
        let (time, read_at) = match self.clock.filter(|(_, read_at)| read_at.elapsed() < READ_CLOCK_EVERY) {
            Some(known) => known,
            None => *self.clock.insert((session.now().await?, Instant::now())),
        };
        let void_by = Instant::now() + VALID_FOR;
        Ok(Call { session, void_after: time + (void_by - read_at), void_by })
    }

    /// `None` if the statement failed. It may have committed, but can no longer begin to commit.
    pub async fn finish<T>(&mut self, call: Call, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(done) => {
                self.held = Some(call.session);
                return Some(done);
            }
            Err(error) => error,
        };
        tracing::debug!(%error, "a write will be repeated in a transaction");
        self.clock = None;
        if error.may_still_run() {
            tokio::time::sleep_until(call.void_by + MARGIN).await;
        }
        None
    }

    pub fn release(&mut self) {
        self.held = None;
    }
}

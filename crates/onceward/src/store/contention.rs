//! Waiting for a row that another transaction holds, without keeping a connection from everyone else.
//!
//! A short transaction gives up on a lock after a moment. It is then tried again, but only a few such retries may hold
//! a connection at a time, so work on other rows can always get a connection.

use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::sql::connection::STATEMENT_LIMIT;
use crate::error::Result;

pub(super) struct Contention(Semaphore);

impl Contention {
    /// `connections` is the size of the pool.
    pub fn new(connections: u32) -> Self {
        Self(Semaphore::new((connections as usize / 4).max(1)))
    }

    /// Repeats `attempt` while it fails on conflicts with other transactions, for as long as a statement may take.
    pub async fn retry<T, Fut>(&self, attempt: impl Fn() -> Fut) -> Result<T>
    where
        Fut: Future<Output = Result<T>>,
    {
        let deadline = Instant::now() + STATEMENT_LIMIT;
        let mut result = attempt().await;
        while result.as_ref().is_err_and(|error| error.is_contended()) && Instant::now() < deadline {
            let Ok(_permit) = timeout_at(deadline, self.0.acquire()).await else { break };
            result = attempt().await;
        }
        result.map_err(|error| match error.is_contended() {
            true => error.context("another transaction holds the same account, key or event"),
            false => error,
        })
    }
}

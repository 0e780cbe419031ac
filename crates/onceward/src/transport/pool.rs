//! Idle connections to one origin.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hyper::client::conn::http1::SendRequest;
use tokio::time::Instant;

use super::Body;

const MAX_IDLE: usize = 1024;

#[derive(Debug)]
pub(super) struct Pool {
    idle_timeout: Duration,
    idle: Mutex<Idle>,
}

#[derive(Debug, Default)]
struct Idle {
    /// Each connection with its expiry time, oldest first.
    connections: VecDeque<(SendRequest<Body>, Instant)>,
    reaping: bool,
}

impl Pool {
    pub fn new(idle_timeout: Duration) -> Arc<Self> {
        Arc::new(Self { idle_timeout, idle: Mutex::default() })
    }

    /// The most recently used connection, which the server is least likely to be closing.
    pub fn take(&self) -> Option<SendRequest<Body>> {
        let mut idle = self.lock();
        let now = Instant::now();
        std::iter::from_fn(|| idle.connections.pop_back())
            .find_map(|(connection, expiry)| (now < expiry && connection.is_ready()).then_some(connection))
    }

    /// Keeps the connection once its current exchange has ended.
    pub fn put_back(self: &Arc<Self>, mut connection: SendRequest<Body>) {
        if connection.is_ready() {
            return self.keep(connection);
        }
        let pool = Arc::clone(self);
        tokio::spawn(async move {
            if connection.ready().await.is_ok() {
                pool.keep(connection);
            }
        });
    }

    fn keep(self: &Arc<Self>, connection: SendRequest<Body>) {
        let mut idle = self.lock();
        if idle.connections.len() < MAX_IDLE {
            idle.connections.push_back((connection, Instant::now() + self.idle_timeout));
        }
        if !std::mem::replace(&mut idle.reaping, true) {
            tokio::spawn(Arc::clone(self).reap());
        }
    }

    /// Closes connections as they expire, and ends when there are none.
    async fn reap(self: Arc<Self>) {
        while let Some(next_expiry) = self.close_expired() {
            tokio::time::sleep_until(next_expiry).await;
        }
    }

    fn close_expired(&self) -> Option<Instant> {
        let mut idle = self.lock();
        let now = Instant::now();
        idle.connections.retain(|(_, expiry)| now < *expiry);
        idle.reaping = !idle.connections.is_empty();
        idle.connections.front().map(|(_, expiry)| *expiry)
    }

    fn lock(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! A key set that an identity provider publishes, and changes when it rotates its keys.

use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use bytes::Bytes;
use http::Request;
use http::header::{ACCEPT, HeaderValue, USER_AGENT};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::code::Code;
use super::key_set::KeySet;
use super::problem::Problem;
use crate::error::{Error, Result};
use crate::transport::Endpoint;

/// How long a key that was withdrawn may still be accepted.
const MAX_AGE: Duration = Duration::from_mins(5);
/// Tokens with made-up key ids must not flood the provider.
const LEAST_INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 1024 * 1024;

pub(super) struct Published {
    endpoint: Endpoint,
    keys: RwLock<KeySet>,
    /// Locked during a fetch, so that there is one at a time.
    last_fetch: Mutex<Option<Fetch>>,
}

#[derive(Clone, Copy)]
struct Fetch {
    started_at: Instant,
    has_worked: bool,
}

impl Published {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, keys: RwLock::default(), last_fetch: Mutex::default() }
    }

    pub fn keys(&self) -> KeySet {
        self.keys.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Brings the keys up to date for a token with this key id. Fails if it is unknown whether the provider has that key.
    pub async fn prepare(&self, key_id: Option<&str>) -> Result<(), Problem> {
        let has_key = || self.keys().named(key_id).next().is_some();
        if has_key() {
            // Only one request waits for a routine fetch.
            if let Ok(mut last) = self.last_fetch.try_lock()
                && last.is_none_or(|last| last.started_at.elapsed() >= MAX_AGE)
            {
                *last = Some(self.fetch().await);
            }
            return Ok(());
        }
        // A 401 needs a set that was fetched after the token arrived: the key may have been added a moment ago.
        let arrived_at = Instant::now();
        let mut last = self.last_fetch.lock().await;
        if !has_key() && last.is_none_or(|last| last.started_at < arrived_at) {
            tokio::time::sleep_until(last.map_or(arrived_at, |last| last.started_at + LEAST_INTERVAL)).await;
            // Noted first, so that a client that hangs up during the fetch does not lift the limit.
            *last = Some(Fetch { started_at: Instant::now(), has_worked: false });
            *last = Some(self.fetch().await);
        }
        if has_key() || last.is_some_and(|last| last.has_worked) {
            return Ok(());
        }
        Err(Problem::new(
            Code::UpstreamUnreachable,
            "The keys that verify tokens cannot be fetched, so the request was not run. Retry it with the same key.",
        ))
    }

    async fn fetch(&self) -> Fetch {
        let started_at = Instant::now();
        let fetched = self.download().await;
        let has_worked = fetched.is_ok();
        match fetched {
            Ok(keys) => *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys,
            Err(error) => tracing::warn!(%error, "cannot fetch the keys that verify tokens"),
        }
        Fetch { started_at, has_worked }
    }

    async fn download(&self) -> Result<KeySet> {
        let mut request = Request::new(Bytes::new());
        *request.uri_mut() = self.endpoint.url().clone();
        for (name, value) in [(ACCEPT, "application/json"), (USER_AGENT, "onceward")] {
            request.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        let answer =
            self.endpoint.call(request, TIMEOUT, MAX_BYTES, || true).await.map_err(Error::unavailable)?;
        if !answer.status().is_success() {
            return Err(Error::unavailable(format_args!("its URL answered {}", answer.status())));
        }
        KeySet::read_public(answer.body())
    }
}

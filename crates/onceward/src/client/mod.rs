//! An HTTP client that sends every try of a call under one key, and reports done, not done or unknown.
//!
//! ```no_run
//! use onceward::client::{Client, Conclusion};
//! use onceward::transport::Endpoint;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new(Endpoint::new("http://127.0.0.1:8080")?);
//! let sent = client.send(http::Request::post("/orders").body(r#"{"amount":12000}"#.into())?).await;
//! match sent.conclusion {
//!     Conclusion::Done => println!("ordered"),
//!     Conclusion::NotDone => println!("not ordered: {}", sent.reason),
//!     Conclusion::Unknown => println!("ask again later, under the key {}", sent.key),
//! }
//! # Ok(()) }
//! ```

mod reading;

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response};
use serde::Serialize;
use tokio::time::Instant;

use self::reading::{Meaning, Reading};
use crate::model::retry::Retry;
use crate::model::time::bounded;
use crate::transport::Endpoint;

/// Whether a call took effect. There will never be a fourth answer, so a `match` needs no `_`.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// The call took effect.
    Done,
    /// The call certainly did not take effect. Another call, under any key, is safe.
    NotDone,
    /// The call may have taken effect. Only a call under the same key is safe.
    Unknown,
}

/// How a call ended.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub struct Sent {
    /// Whether the call took effect.
    pub conclusion: Conclusion,
    /// How the last try went, in words.
    pub reason: String,
    /// The key that every try carried.
    pub key: String,
    /// How many tries were made.
    pub tries: u32,
    /// The last try's answer, if it had one. See [`Incomplete`](crate::transport::Incomplete).
    pub response: Option<Response<Bytes>>,
}

/// Sends requests under a key, and retries them with exponential backoff and full jitter.
///
/// The server must honour the key. Otherwise every retry is a duplicate.
#[derive(Clone, Debug)]
#[must_use]
pub struct Client {
    endpoint: Endpoint,
    key_header: HeaderName,
    retry: Retry,
    deadline: Duration,
    timeout: Duration,
    max_response: usize,
}

impl Client {
    /// A client for the server at `endpoint`.
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            key_header: HeaderName::from_static("idempotency-key"),
            retry: Retry::new(10, Duration::from_millis(500), Duration::from_secs(20)),
            deadline: Duration::from_secs(60),
            timeout: Duration::from_secs(30),
            max_response: 8 * 1024 * 1024,
        }
    }

    /// The header that carries the key. The default is `Idempotency-Key`.
    pub fn key_header(self, key_header: HeaderName) -> Self {
        Self { key_header, ..self }
    }

    /// The default is 10 tries, from half a second to 20 seconds apart. `Retry-After` adds to that.
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    /// How long a call may take, with all its tries and waits. The default is 60 seconds. It must be
    /// well within the time for which the server keeps keys.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline: bounded(deadline), ..self }
    }

    /// How long one try may take. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most bytes of an answer that are read. The default is 8 MiB.
    pub fn max_response(self, bytes: usize) -> Self {
        Self { max_response: bytes, ..self }
    }

    /// A key that no other call has: 128 random bits.
    pub fn new_key() -> String {
        format!("{:032x}", rand::random::<u128>())
    }

    /// Makes the call under the key in the request's header, or else under a new one.
    ///
    /// To survive your own crash, make the key first and store it. The conclusion covers only this
    /// call's tries: after an earlier call that ended unknown, "not done" may only mean "not now".
    pub async fn send(&self, mut request: Request<Bytes>) -> Sent {
        let new_key = || HeaderValue::try_from(Self::new_key()).expect("hex digits fit in a header");
        let key = request.headers_mut().entry(&self.key_header).or_insert_with(new_key);
        let key = String::from_utf8_lossy(key.as_bytes()).into_owned();
        let deadline = Instant::now() + self.deadline;
        let (mut tries, mut doubt) = (0, false);
        loop {
            tries += 1;
            let timeout = self.timeout.min(deadline - Instant::now());
            let result = self.endpoint.call(request.clone(), timeout, self.max_response, || true).await;
            let Reading { meaning, try_again, reason } = reading::read(&result, self.max_response);
            // Doubt stays: a later try that did nothing does not prove that an earlier try did nothing.
            doubt |= matches!(meaning, Meaning::MaybeDone | Meaning::Done);
            // Jitter is added to `Retry-After`, or all clients that got the same value would retry together.
            let resume_at = try_again.map(|at_least| Instant::now() + at_least + self.retry.wait(tries));
            if let Some(resume_at) = resume_at.filter(|at| tries < self.retry.attempts && *at < deadline) {
                tracing::debug!(key, tries, reason, "trying again");
                tokio::time::sleep_until(resume_at).await;
                continue;
            }
            let conclusion = match meaning {
                Meaning::Done => Conclusion::Done,
                Meaning::SavedClientError => Conclusion::NotDone,
                _ if doubt => Conclusion::Unknown,
                _ => Conclusion::NotDone,
            };
            return Sent { conclusion, reason, key, tries, response: result.ok() };
        }
    }
}

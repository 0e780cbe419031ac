//! Holding new requests while the upstream restarts.
//!
//! A server that stops, however gracefully, drops connections that it has not read yet. From outside that looks like a
//! crash in mid-request, so their keys would be unknown.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::{Method, Request};
use onceward::transport::Endpoint;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

pub const USUAL_LIMIT: Duration = Duration::from_secs(60);
const MAX_LIMIT: Duration = Duration::from_mins(10);
/// Requests whose keys are being claimed get this long to reach the upstream.
const CLAIM_GRACE: Duration = Duration::from_millis(250);
/// A request with no key may be a long poll, and cannot become unknown. It is waited for only this long.
const UNKEYED_WAIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);
const PROBE_INTERVAL: Duration = Duration::from_millis(50);
const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// One for each node. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Hold(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    phase: watch::Sender<Phase>,
    /// The requests that await the upstream's answer: those with no key, and those with one.
    sent: [AtomicUsize; 2],
}

/// A hold has a random id, so that a late release cannot end a later hold.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
enum Phase {
    #[default]
    Open,
    /// New requests wait before they claim their keys, so that waiting risks nothing.
    Closing(u32),
    /// Nothing is sent.
    Closed(u32),
}

/// Counts a request as sent, until it is dropped.
pub(super) struct Sent {
    hold: Hold,
    has_key: bool,
}

impl Hold {
    /// Holds new requests for up to `limit`. Returns the hold's id once the upstream has no request to lose.
    pub async fn begin(&self, limit: Duration) -> Result<u32> {
        ensure!(
            (Duration::from_secs(1)..=MAX_LIMIT).contains(&limit),
            "a hold's limit must be from 1s to 10m"
        );
        let (id, started) = (rand::random(), Instant::now());
        ensure!(self.change(Phase::Open, Phase::Closing(id)), "requests are being held already");
        let hold = self.clone();
        tokio::spawn(async move {
            sleep(limit).await;
            if hold.end(id) {
                tracing::warn!("requests have been held for their limit of {limit:?}, and are sent again");
            }
        });
        sleep(CLAIM_GRACE).await;
        self.change(Phase::Closing(id), Phase::Closed(id));
        loop {
            let [unkeyed, keyed] = self.0.sent.each_ref().map(|count| count.load(Ordering::SeqCst));
            let waited = started.elapsed();
            if keyed == 0 && (unkeyed == 0 || waited >= UNKEYED_WAIT.min(limit / 2)) {
                return Ok(id);
            }
            if waited >= limit / 2 {
                self.end(id);
                anyhow::bail!(
                    "{keyed} keyed requests were still running after half the limit, so the hold has ended"
                );
            }
            sleep(POLL).await;
        }
    }

    /// Ends this hold, or with `None` any hold, as soon as `upstream` answers. False if it had ended by then.
    pub async fn release(&self, id: Option<u32>, upstream: &Endpoint) -> bool {
        let (Phase::Closing(current) | Phase::Closed(current)) = self.phase() else { return false };
        let id = id.unwrap_or(current);
        while [Phase::Closing(id), Phase::Closed(id)].contains(&self.phase()) {
            if is_up(upstream).await {
                return self.end(id);
            }
            sleep(PROBE_INTERVAL).await;
        }
        false
    }

    pub(super) fn is_open(&self) -> bool {
        self.phase() == Phase::Open
    }

    pub(super) async fn opened(&self) {
        let _ = self.0.phase.subscribe().wait_for(|phase| *phase == Phase::Open).await;
    }

    /// `None` while nothing may be sent.
    pub(super) fn try_send(&self, has_key: bool) -> Option<Sent> {
        // Counted before the phase is read, so that `begin` cannot miss it.
        self.0.sent[usize::from(has_key)].fetch_add(1, Ordering::SeqCst);
        Some(Sent { hold: self.clone(), has_key }).filter(|_| !matches!(self.phase(), Phase::Closed(_)))
    }

    fn phase(&self) -> Phase {
        *self.0.phase.borrow()
    }

    fn change(&self, from: Phase, to: Phase) -> bool {
        self.0.phase.send_if_modified(|phase| (*phase == from).then(|| *phase = to).is_some())
    }

    fn end(&self, id: u32) -> bool {
        self.change(Phase::Closing(id), Phase::Open) || self.change(Phase::Closed(id), Phase::Open)
    }
}

/// A connection proves nothing: a proxy in front of the upstream takes one at any time.
async fn is_up(upstream: &Endpoint) -> bool {
    let mut request = Request::new(Bytes::new());
    (*request.method_mut(), *request.uri_mut()) = (Method::OPTIONS, upstream.url().clone());
    let answer = upstream.call(request, PROBE_LIMIT, 0, || true).await;
    answer.is_ok_and(|answer| !(502..=504).contains(&answer.status().as_u16()))
}

impl Drop for Sent {
    fn drop(&mut self) {
        self.hold.0.sent[usize::from(self.has_key)].fetch_sub(1, Ordering::SeqCst);
    }
}

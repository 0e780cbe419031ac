//! The contract between the worker and whatever applies an effect.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use tokio::time::Instant;

use crate::model::effect::{Finding, Identity, Outcome};

/// Applies effects by calling an outside service.
///
/// Only [`send`](Self::send) is required. The defaults describe a service with no keys and no
/// lookup, to which an effect in doubt is never sent again.
pub trait Provider: Send + Sync + 'static {
    /// Makes one call, and never repeats it. A panic, or exceeding the timeout, counts as unknown.
    fn send(&self, attempt: &Attempt) -> impl Future<Output = Outcome> + Send;

    /// How long the service remembers [`Attempt::key`], if `send` passes it on. An effect in doubt is
    /// sent again within that time, so stating too long a time causes duplicates.
    fn key_ttl(&self) -> Option<Duration> {
        None
    }

    /// Renders the request before a generation's first send. The bytes are stored, and every attempt
    /// gets them from [`Attempt::prepared`], so a deploy cannot change the request under its key.
    ///
    /// The bytes must hold no secret, and this method must not block. An `Err` fails the effect.
    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String> {
        let _ = attempt;
        Ok(Vec::new())
    }

    /// Whether the service takes a key with the request that [`prepare`](Self::prepare) has just made. Some services
    /// take keys only on some endpoints. If this is false, the effect is treated as if there were no
    /// [`key_ttl`](Self::key_ttl).
    fn takes_key(&self, attempt: &Attempt) -> bool {
        let _ = attempt;
        true
    }

    /// New bytes to store in place of [`Attempt::prepared`], if the stored bytes name a different address or account
    /// from the one that this send will use. This is called only while no send is in doubt, so the stored bytes always
    /// name the address and account that may know the key.
    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>> {
        let _ = attempt;
        None
    }

    /// Asks the service whether an unknown effect was applied. It is called only for a type that
    /// has [`EffectType::lookup`](super::EffectType::lookup) set.
    fn look_up(&self, attempt: &Attempt) -> impl Future<Output = Finding> + Send {
        let _ = attempt;
        async { Finding::inconclusive("this provider has no lookup") }
    }

    /// A harmless check that the service is up. While the circuit of a provider with no keys is open, a trial effect is
    /// sent only after this passes, or after half an hour.
    fn probe(&self) -> impl Future<Output = bool> + Send {
        async { true }
    }
}

/// Stands for the provider of a type whose calls are made in another process.
pub(super) struct Elsewhere {
    /// This is stored with a send, to show who may know its key.
    pub provider_name: String,
    pub key_ttl: Option<Duration>,
}

impl Provider for Elsewhere {
    async fn send(&self, _: &Attempt) -> Outcome {
        Outcome::not_applied("only a remote worker can apply this type")
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.key_ttl
    }

    fn prepare(&self, _: &Attempt) -> Result<Vec<u8>, String> {
        Ok(self.provider_name.clone().into())
    }

    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>> {
        Provider::prepare(self, attempt).ok().filter(|name| name != attempt.prepared())
    }
}

/// [`Provider`], type-erased.
pub(super) trait AnyProvider: Send + Sync {
    fn send<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Outcome>;
    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String>;
    fn takes_key(&self, attempt: &Attempt) -> bool;
    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>>;
    fn look_up<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Finding>;
    fn probe(&self) -> BoxFuture<'_, bool>;
}

impl<P: Provider> AnyProvider for P {
    fn send<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Outcome> {
        Box::pin(Provider::send(self, attempt))
    }

    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String> {
        Provider::prepare(self, attempt)
    }

    fn takes_key(&self, attempt: &Attempt) -> bool {
        Provider::takes_key(self, attempt)
    }

    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>> {
        Provider::readdress(self, attempt)
    }

    fn look_up<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Finding> {
        Box::pin(Provider::look_up(self, attempt))
    }

    fn probe(&self) -> BoxFuture<'_, bool> {
        Box::pin(Provider::probe(self))
    }
}

/// One call's view of an effect.
pub struct Attempt {
    pub(super) identity: Arc<Identity>,
    pub(super) key: String,
    pub(super) generation: u32,
    pub(super) number: u32,
    pub(super) in_doubt: bool,
    pub(super) prepared: Bytes,
    pub(super) timeout: Duration,
    pub(super) lease: Lease,
    /// The deadline for writing a repeat. The key window allows one timeout for that, however long the lease is.
    pub(super) write_by: Option<Instant>,
    /// The key's age at a moment just before the claim.
    pub(super) key_age: (Duration, Instant),
}

impl Attempt {
    /// The key to give the provider: the effect's key, prefixed with the namespace, and with `~2`, `~3` … for later
    /// generations. It is the same for every attempt of a generation.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The effect's type.
    pub fn kind(&self) -> &str {
        &self.identity.kind
    }

    /// The event that caused the effect.
    pub fn event_id(&self) -> &str {
        &self.identity.event_id
    }

    /// The effect's recipient, or an empty string.
    pub fn recipient(&self) -> &str {
        &self.identity.recipient
    }

    /// The effect's ordering key.
    pub fn ordering_key(&self) -> Option<&str> {
        self.identity.ordering_key.as_deref()
    }

    /// The W3C `traceparent` of the request or event that caused the effect.
    pub fn traceparent(&self) -> Option<&str> {
        self.identity.trace.as_ref().map(|trace| &*trace.parent)
    }

    /// The W3C `tracestate` that came with the [`traceparent`](Self::traceparent).
    pub fn tracestate(&self) -> Option<&str> {
        self.identity.trace.as_ref()?.state.as_deref()
    }

    /// The payload, as JSON text.
    pub fn payload(&self) -> &str {
        self.identity.payload.as_deref().unwrap_or("null")
    }

    /// The payload, parsed.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.payload())
    }

    /// Starts at 1, and rises with each operator's retry or forced resend.
    pub fn generation(&self) -> u32 {
        self.generation
    }

    /// Starts at 1, and rises with each send.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Whether an earlier send under this key may have been applied.
    pub fn in_doubt(&self) -> bool {
        self.in_doubt
    }

    /// How long ago the provider may first have seen the key. It is for a provider that learns only as it sends how long
    /// its service remembers keys.
    pub fn key_age(&self) -> Duration {
        self.key_age.0 + self.key_age.1.elapsed()
    }

    /// What [`Provider::prepare`] made for this generation.
    pub fn prepared(&self) -> &[u8] {
        &self.prepared
    }

    /// How long the whole call may take.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Whether this worker still has the right to send. Check it just before the write that makes
    /// the provider act; if it is false, write nothing and report [`Outcome::not_applied`].
    pub fn holds_lease(&self) -> bool {
        self.lease.is_held() && self.write_by.is_none_or(|limit| Instant::now() < limit)
    }
}

impl fmt::Debug for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attempt")
            .field("key", &self.key)
            .field("number", &self.number)
            .finish_non_exhaustive()
    }
}

/// When a claim runs out on the local clock. The time is counted from before the store was asked, so the lease never
/// ends later here than in the store.
#[derive(Clone, Debug)]
pub(super) struct Lease(Arc<Mutex<Instant>>);

impl Lease {
    pub fn until(end: Instant) -> Self {
        Self(Arc::new(Mutex::new(end)))
    }

    pub fn extend(&self, end: Instant) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = end;
    }

    fn is_held(&self) -> bool {
        Instant::now() < *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

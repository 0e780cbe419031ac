//! The public builder of a route.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, Method, Request, StatusCode};
use onceward_util::budget::Budget;
use tokio::sync::Semaphore;

use super::caller::Caller;
use super::key::{KeySource, Place};
use super::options::{InFlight, Lookup};
use super::route::Route;
use super::service::Idempotency;
use super::style::Style;
use crate::model::digest::Digest;
use crate::model::request::{OnDuplicate, OnMismatch, OnUnknown};
use crate::model::status::NotRun;
use crate::model::text;
use crate::model::time::bounded;
use crate::store::database::Database;
use crate::store::keys::KeyStore;

/// A tower layer that runs each keyed request once, and gives its retries the same answer.
///
/// Put it inside authentication: a replay does not reach the service under it.
#[derive(Clone, Debug)]
#[must_use]
pub struct IdempotencyLayer(pub(super) Route);

impl IdempotencyLayer {
    /// Keeps keys in a [`Database`] or another [`KeyStore`].
    ///
    /// The key is claimed before the service is called, and the answer saved after it. If the process
    /// dies in between, the key becomes unknown and the request is not run again.
    pub fn new(store: impl Into<KeyStore>) -> Self {
        Self(Route::new(store.into()))
    }

    /// Saves the answer in the handler's own transaction, so that no outcome is ever unknown.
    ///
    /// The handler takes a [`Tx`](crate::Tx) and must do all its work through it, because a request
    /// whose process died is run again. Enqueue outside calls as effects.
    ///
    /// | The handler answers | Its writes | The key |
    /// |---|---|---|
    /// | 2xx or 3xx | commit | completed, in the same commit |
    /// | 4xx | are undone | completed |
    /// | 5xx, a panic or a timeout | are undone | released |
    ///
    /// ```
    /// use axum::{Router, body::Body, http::Request, http::StatusCode, routing::post};
    /// use onceward::{Entry, IdempotencyLayer, Tx, ledger};
    /// use tower::ServiceExt;
    ///
    /// async fn top_up(mut tx: Tx) -> StatusCode {
    ///     let entry = Entry::new("top-up", "payment-1").credit("user-100", 500);
    ///     match ledger::post(&mut tx, entry).await {
    ///         Ok(posted) if posted.is_posted() => StatusCode::CREATED,
    ///         Ok(_) => StatusCode::CONFLICT,
    ///         Err(_) => StatusCode::INTERNAL_SERVER_ERROR,
    ///     }
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
    /// let app = Router::new().route("/top-ups", post(top_up).layer(IdempotencyLayer::transactional(&db)));
    /// for _ in 0..2 {
    ///     let request = Request::post("/top-ups").header("Idempotency-Key", "k-1").body(Body::empty())?;
    ///     assert_eq!(app.clone().oneshot(request).await?.status(), StatusCode::CREATED);
    /// }
    /// # Ok(()) }
    /// ```
    #[cfg(feature = "axum08")]
    pub fn transactional(db: &Database) -> Self {
        Self(Route { transactions: Some(db.clone()), ..Route::new(db.into()) })
    }

    /// Offers a well-known API's contract. This sets the key's place, `ttl`, `caller`, `in_flight`,
    /// `on_mismatch` and `on_duplicate`, so call it before those.
    pub fn style(mut self, style: Style) -> Self {
        let contract = style.contract();
        self.0.style = style;
        self.key(KeySource(Place::of(contract.key)))
            .ttl(contract.ttl)
            .caller(if contract.has_api_key { Caller::api_key() } else { Caller::default() })
            .in_flight(contract.in_flight)
            .on_mismatch(contract.on_mismatch)
            .on_duplicate(contract.on_duplicate)
    }

    /// The methods that this layer's settings were written for. The default is POST and PATCH.
    ///
    /// A request with any other unsafe method is protected too if it has a key, and then takes the lock.
    /// `required`, `lookup`, `on_unknown` and `on_mismatch` do not apply to it.
    pub fn methods(self, methods: impl IntoIterator<Item = Method>) -> Self {
        Self(Route { methods: methods.into_iter().collect(), ..self.0 })
    }

    /// Keeps these keys apart from those of layers with another scope. By default all layers share one scope. A scope
    /// of over 100 bytes is stored as its digest.
    pub fn scope(self, scope: &str) -> Self {
        let fits = scope.len() <= text::MAX_NAME && !scope.contains('\0');
        let scope =
            if fits { scope.to_owned() } else { Digest::of("scope", &[scope.as_bytes()]).to_string() };
        Self(Route { scope, ..self.0 })
    }

    /// Where the key is. The default is the `Idempotency-Key` header.
    pub fn key(self, source: KeySource) -> Self {
        Self(Route { key: source.0, ..self.0 })
    }

    /// Whether a request with no key gets `key_missing`. By default it runs, unprotected.
    pub fn required(self, required: bool) -> Self {
        Self(Route { required, ..self.0 })
    }

    /// How to tell which caller a key belongs to. See [`Caller`] for the default.
    pub fn caller(self, caller: Caller) -> Self {
        Self(Route { caller, ..self.0 })
    }

    /// Headers that may change between tries and do not identify the caller, beside the well-known ones. If `Host` is
    /// among them, all host names count as the same API.
    pub fn ignore_headers(self, names: impl IntoIterator<Item = HeaderName>) -> Self {
        Self(Route { ignored_headers: names.into_iter().collect(), ..self.0 })
    }

    /// Names the service under the layer. A request whose key was used under another name gets `credential_changed` and
    /// is not run. A request in another [`scope`](Self::scope) would run.
    pub fn api(self, name: impl Into<String>) -> Self {
        Self(Route { api: name.into(), ..self.0 })
    }

    /// What a retry gets while the first request runs. The default is 409.
    pub fn in_flight(self, in_flight: InFlight) -> Self {
        Self(Route { in_flight, ..self.0 })
    }

    /// The longest wait for the first request's answer or for a lock. The default is 10 seconds.
    pub fn wait(self, wait: Duration) -> Self {
        Self(Route { wait: bounded(wait), ..self.0 })
    }

    /// What a changed request under a used key gets. The default is `key_reused`.
    pub fn on_mismatch(mut self, policy: OnMismatch) -> Self {
        self.0.policy.on_mismatch = policy;
        self
    }

    /// What a retry of a completed request gets. The default is the saved answer.
    pub fn on_duplicate(mut self, policy: OnDuplicate) -> Self {
        self.0.policy.on_duplicate = policy;
        self
    }

    /// What a retry of an unknown request does. The default is to get `outcome_unknown`.
    pub fn on_unknown(mut self, policy: OnUnknown) -> Self {
        self.0.policy.on_unknown = policy;
        self
    }

    /// Settles an unknown request by asking whether it ran.
    ///
    /// `look_up` is given a retry, no sooner than `after` past the first attempt's deadline. If the work can still
    /// happen later than that, "absent" will be believed and it will be done twice.
    pub fn lookup<Fut>(
        mut self,
        after: Duration,
        look_up: impl Fn(Request<Bytes>) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Lookup> + Send + 'static,
    {
        self.0.policy.lookup_after = Some(after);
        self.0.lookup = Some(Arc::new(move |request| Box::pin(look_up(request))));
        self
    }

    /// Lets one request at a time, keyed or not, touch the resource that `name` gives.
    ///
    /// Names are shared by every layer on the store. Spellings such as `account:7` and `Account:07` are one name. In
    /// `Onceward-Fence`, the service gets a number that grows with each holder of the lock. A request that ends unknown
    /// keeps its lock until its `timeout`. If `name` fails, the request gets a 400 with that text.
    pub fn lock(
        self,
        name: impl Fn(&Request<Bytes>) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        Self(Route { lock: Some(Arc::new(name)), ..self.0 })
    }

    /// Whether a request that has one of the [`methods`](Self::methods) and no key takes the lock. By
    /// default it does.
    pub fn locks_without_key(self, locks_without_key: bool) -> Self {
        Self(Route { locks_without_key, ..self.0 })
    }

    /// The statuses that mean "I did nothing", and so release the key. The default is 401, 403, 408,
    /// 425, 429 and 503. A 503 counts only with `Retry-After`, and `Onceward-Release: true` always does.
    ///
    /// Do not list a status that the service, or a proxy in front of it, can give after the service has acted.
    pub fn not_run(self, statuses: impl IntoIterator<Item = StatusCode>) -> Self {
        Self(Route {
            not_run: NotRun { statuses: statuses.into_iter().collect(), ..self.0.not_run },
            ..self.0
        })
    }

    /// Declares that every 503 means "I did nothing". By default a 503 without `Retry-After` leaves the key unknown,
    /// because some proxies give it when their upstream connection breaks in mid-request.
    pub fn trust_503(self, trusts_503: bool) -> Self {
        Self(Route { not_run: NotRun { trusts_503, ..self.0.not_run }, ..self.0 })
    }

    /// How long an answer is kept. A retry after that runs again. The default is 24 hours.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self(Route { ttl, ..self.0 })
    }

    /// How soon a dead process's requests become unknown. The default is 30 seconds, the least 100 ms.
    pub fn lease(self, lease: Duration) -> Self {
        Self(Route { lease: bounded(lease).max(Duration::from_millis(100)), ..self.0 })
    }

    /// How long the service has to give its whole answer, after which the request is dropped and
    /// becomes unknown. The client has as long to send its body. The default is 60 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Route { timeout: bounded(timeout), ..self.0 })
    }

    /// The largest body of a keyed or locked request, in bytes. The default is 8 MiB.
    pub fn max_request(self, bytes: usize) -> Self {
        Self(Route { max_request: bytes, ..self.0 })
    }

    /// The largest answer that is saved, in bytes. A larger one is streamed to the client, and its
    /// retries get `already_done`. The default is 8 MiB.
    pub fn max_response(self, bytes: usize) -> Self {
        Self(Route { max_response: bytes, ..self.0 })
    }

    /// How many keyed or locked requests may be running or waiting in this layer and its later
    /// clones. More get `overloaded`. The default is 10,000.
    pub fn max_in_flight(self, requests: usize) -> Self {
        Self(Route { permits: Arc::new(Semaphore::new(requests.min(Semaphore::MAX_PERMITS))), ..self.0 })
    }

    /// The most bytes of bodies that this layer and its later clones may hold at once. A request that does not fit gets
    /// `overloaded`. Bodies of up to 16 KiB are not counted. The default is 256 MiB.
    pub fn max_buffered(self, bytes: usize) -> Self {
        Self(Route { budget: Budget::new(bytes), ..self.0 })
    }
}

impl<S> tower::Layer<S> for IdempotencyLayer {
    type Service = Idempotency<S>;

    fn layer(&self, inner: S) -> Idempotency<S> {
        Idempotency { route: Arc::new(self.0.clone()), inner }
    }
}

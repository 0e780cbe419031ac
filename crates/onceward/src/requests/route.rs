//! One route's settings and shared limits. The settings are documented on [`IdempotencyLayer`](super::IdempotencyLayer).

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderName, Method, Request};
use onceward_util::budget::Budget;
use tokio::sync::Semaphore;

use super::caller::Caller;
use super::key::Place;
use super::options::{InFlight, Lookup};
use super::style::Style;
use crate::model::request::Policy;
use crate::model::status::NotRun;
use crate::store::database::Database;
use crate::store::keys::KeyStore;

type NameLock = dyn Fn(&Request<Bytes>) -> Result<String, String> + Send + Sync;
type LookUp = dyn Fn(Request<Bytes>) -> BoxFuture<'static, Lookup> + Send + Sync;

#[derive(Clone)]
pub(super) struct Route {
    pub store: KeyStore,
    /// Where handlers' transactions are opened, in transactional mode.
    pub transactions: Option<Database>,
    pub style: Style,
    pub methods: Vec<Method>,
    pub scope: String,
    pub key: Place,
    pub required: bool,
    pub caller: Caller,
    pub ignored_headers: Vec<HeaderName>,
    pub api: String,
    pub in_flight: InFlight,
    pub policy: Policy,
    pub not_run: NotRun,
    pub lock: Option<Arc<NameLock>>,
    pub locks_without_key: bool,
    pub lookup: Option<Arc<LookUp>>,
    pub ttl: Duration,
    pub lease: Duration,
    pub timeout: Duration,
    pub wait: Duration,
    pub max_request: usize,
    pub max_response: usize,
    /// One for each request that `max_in_flight` allows.
    pub permits: Arc<Semaphore>,
    pub budget: Budget,
}

impl Route {
    pub fn new(store: KeyStore) -> Self {
        let contract = Style::Ietf.contract();
        Self {
            store,
            transactions: None,
            style: Style::Ietf,
            methods: vec![Method::POST, Method::PATCH],
            scope: String::new(),
            key: Place::of(contract.key),
            required: false,
            caller: Caller::default(),
            ignored_headers: Vec::new(),
            api: String::new(),
            in_flight: contract.in_flight,
            policy: Policy::default(),
            not_run: NotRun::USUAL,
            lock: None,
            locks_without_key: true,
            lookup: None,
            ttl: contract.ttl,
            lease: Duration::from_secs(30),
            timeout: Duration::from_secs(60),
            wait: Duration::from_secs(10),
            max_request: 8 * 1024 * 1024,
            max_response: 8 * 1024 * 1024,
            permits: Arc::new(Semaphore::new(10_000)),
            budget: Budget::new(256 * 1024 * 1024),
        }
    }

    /// The route's lookup and `on_*` settings were written for its own methods. For example, a lookup for a POST would
    /// report every DELETE as absent. So other methods get the defaults.
    pub fn policy_for(&self, method: &Method) -> Policy {
        if self.methods.contains(method) {
            self.policy
        } else {
            Policy { on_duplicate: self.policy.on_duplicate, ..Policy::default() }
        }
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Route")
            .field("style", &self.style)
            .field("scope", &self.scope)
            .finish_non_exhaustive()
    }
}

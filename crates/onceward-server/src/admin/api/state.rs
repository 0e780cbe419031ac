//! What the API's handlers work with.

use std::sync::LazyLock;

use bytes::Bytes;
use onceward::admin::Admin;
use onceward::outbox::RemoteWorkers;
use onceward::transport::Endpoint;
use onceward::{Database, Worker};

use crate::admin::actions::metrics::Metrics;
use crate::consumers::Consumers;
use crate::gateway::hold::Hold;
use crate::listener::Draining;

#[derive(Clone, Debug)]
pub(super) struct Api {
    pub db: Database,
    pub admin: Admin,
    pub consumers: Consumers,
    /// Runs the lookups that operators ask for.
    pub worker: Worker,
    pub remote: RemoteWorkers,
    pub metrics: Metrics,
    pub draining: Draining,
    pub hold: Hold,
    pub upstream: Option<Endpoint>,
    /// The OpenAPI document, as JSON.
    pub document: &'static LazyLock<Bytes>,
}

//! The admin API.
//!
//! A handler's `#[utoipa::path]` both routes it and describes it in `/openapi.json`. The doc comments of handlers, and
//! of the types that they take and return, are published there too.

mod actions;
mod audit;
mod calls;
mod effects;
mod events;
mod guard;
mod input;
mod jobs;
mod ledger;
mod ledger_actions;
mod ledger_reports;
mod openapi;
mod overview;
mod page;
mod requests;
mod state;
mod token_file;
mod types;
mod upstream;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware;
use bytes::Bytes;
use onceward::admin::Admin;
use onceward::outbox::RemoteWorkers;
use onceward::transport::Endpoint;
use onceward::{Database, KeyStore, Worker};
use utoipa_axum::router::OpenApiRouter;

pub use self::guard::Access;
use self::state::Api;
pub use self::token_file::TokenFile;
use crate::admin::actions::metrics::Metrics;
use crate::admin::console;
use crate::consumers::Consumers;
use crate::gateway::hold::Hold;
use crate::listener::problem::Problem;
use crate::listener::{App, Draining};

/// Making it takes megabytes, and most nodes are never asked for it.
static DOCUMENT: LazyLock<Bytes> = LazyLock::new(|| openapi::document(&routes().into_openapi()));

/// The parts of a node that the API works with.
#[derive(Debug)]
pub struct Services<'a> {
    pub db: &'a Database,
    pub keys: &'a KeyStore,
    pub consumers: &'a Consumers,
    pub worker: &'a Worker,
    pub remote: &'a RemoteWorkers,
    pub draining: &'a Draining,
    pub hold: &'a Hold,
    pub upstream: Option<Endpoint>,
}

pub fn app(access: Access, services: Services<'_>) -> App {
    let Services { db, keys, consumers, worker, remote, draining, hold, upstream } = services;
    let api = Api {
        db: db.clone(),
        admin: consumers.with_prefixes(Admin::new(db).key_store(keys)),
        consumers: consumers.clone(),
        worker: worker.clone(),
        remote: remote.clone(),
        metrics: Metrics::install(consumers),
        draining: draining.clone(),
        hold: hold.clone(),
        upstream,
        document: &DOCUMENT,
    };
    let router = Router::from(routes())
        .merge(console::routes())
        .fallback(async || Problem::not_found("There is no such route."))
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn(input::buffer))
        .layer(middleware::from_fn_with_state(Arc::new(access), guard::admit))
        .with_state(api);
    App::new(router)
}

fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default()
        .merge(actions::routes())
        .merge(audit::routes())
        .merge(calls::routes())
        .merge(effects::routes())
        .merge(events::routes())
        .merge(jobs::routes())
        .merge(ledger::routes())
        .merge(ledger_actions::routes())
        .merge(ledger_reports::routes())
        .merge(openapi::routes())
        .merge(overview::routes())
        .merge(requests::routes())
        .merge(types::routes())
        .merge(upstream::routes())
}

//! The admin API. `openapi.json` describes it, and a test holds the two together.

mod actions;
mod effects;
mod events;
mod guard;
mod input;
mod ledger;
mod overview;
mod page;
mod requests;
mod state;
mod token_file;

use std::sync::Arc;

use axum::routing::get;
use axum::{Router, middleware};
use http::header::CONTENT_TYPE;
use onceward::admin::Admin;
use onceward::{Database, KeyStore, Worker};

pub use self::guard::Access;
use self::state::Api;
pub use self::token_file::TokenFile;
use crate::admin::actions::metrics::Metrics;
use crate::admin::console;
use crate::consumers::Consumers;
use crate::listener::App;
use crate::listener::problem::Problem;

pub fn app(access: Access, db: &Database, keys: &KeyStore, consumers: &Consumers, worker: &Worker) -> App {
    let api = Api {
        db: db.clone(),
        admin: Admin::new(db).key_store(keys),
        consumers: consumers.clone(),
        worker: worker.clone(),
        metrics: Metrics::install(consumers),
    };
    let router = Router::new()
        .merge(actions::routes())
        .merge(effects::routes())
        .merge(events::routes())
        .merge(ledger::routes())
        .merge(overview::routes())
        .merge(requests::routes())
        .merge(console::routes())
        .route(
            "/openapi.json",
            get(async || ([(CONTENT_TYPE, "application/json")], include_str!("openapi.json"))),
        )
        .fallback(async || Problem::not_found("There is no such route."))
        .layer(middleware::from_fn(input::buffer))
        .layer(middleware::from_fn_with_state(Arc::new(access), guard::admit))
        .with_state(api);
    App::new(router)
}

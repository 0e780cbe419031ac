//! The admin API.

pub mod effects;
pub mod events;
mod guard;
mod ledger;
mod page;
pub mod problem;

use axum::routing::get;
use axum::{Router, middleware};
use onceward::admin::Admin;
use onceward::{Database, KeyStore};

use self::problem::Problem;
use crate::consumers::Consumers;
use crate::server::App;

#[derive(Clone, Debug)]
struct Api {
    db: Database,
    admin: Admin,
    consumers: Consumers,
}

pub fn app(db: &Database, keys: &KeyStore, consumers: &Consumers) -> App {
    let router = Router::new()
        .merge(effects::routes())
        .merge(events::routes())
        .merge(ledger::routes())
        .route("/healthz", get(async || "ok\n"))
        .fallback(async || Problem::not_found("There is no such route."))
        .layer(middleware::from_fn(guard::same_origin_only))
        .with_state(Api {
            db: db.clone(),
            admin: Admin::new(db).key_store(keys),
            consumers: consumers.clone(),
        });
    App::new(router)
}

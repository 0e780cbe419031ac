//! Routes that show how things stand: status, history, search, providers, audit, metrics and health.

use std::time::{Duration, SystemTime};

use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Extension, Json, Router};
use http::header::CONTENT_TYPE;
use onceward::Time;
use onceward::admin::{AuditFilter, AuditRecord, ProviderRecord, SearchResults};
use serde::Deserialize;
use serde_json::{Value, json};

use super::guard::Session;
use super::input::Query;
use super::page::{self, Page, Paging};
use super::state::Api;
use crate::admin::actions::status::{self, Status};
use crate::listener::problem::Problem;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/v1/session", get(async |Extension(session): Extension<Session>| Json(session)))
        .route("/v1/status", get(status))
        .route("/v1/history", get(history))
        .route("/v1/search", get(search))
        .route("/v1/providers", get(providers))
        .route("/v1/audit", get(audit))
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
}

async fn status(State(api): State<Api>) -> Result<Json<Status>, Problem> {
    Ok(Json(Status::read(&api.admin).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Period {
    since: Option<String>,
}

async fn history(State(api): State<Api>, Query(period): Query<Period>) -> Result<Json<Value>, Problem> {
    let items = api.admin.history(page::since(period.since)?.unwrap_or(Duration::from_hours(3))).await?;
    Ok(Json(json!({ "now": Time::from(SystemTime::now()), "items": items })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    q: String,
}

async fn search(
    State(api): State<Api>,
    Query(search): Query<Search>,
) -> Result<Json<SearchResults>, Problem> {
    Ok(Json(api.admin.search(search.q.trim()).await?))
}

async fn providers(State(api): State<Api>) -> Result<Json<Page<ProviderRecord>>, Problem> {
    Ok(Json(Page { items: api.admin.providers().await?, next: None }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    since: Option<String>,
    order: Option<String>,
    limit: Option<String>,
    after: Option<String>,
}

async fn audit(
    State(api): State<Api>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<AuditRecord>>, Problem> {
    let paging = Paging::new(listing.after, listing.limit)?;
    let mut filter = AuditFilter::default();
    filter.since = page::since(listing.since)?;
    filter.newest_first = page::is_newest_first(listing.order)?;
    let items = api.admin.audit(&filter, paging.after, paging.limit).await?;
    Ok(Json(paging.page(items, |entry| entry.id)))
}

async fn metrics(State(api): State<Api>) -> impl IntoResponse {
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        api.metrics.scrape(&api.admin, &api.consumers).await,
    )
}

async fn ready(State(api): State<Api>) -> Result<&'static str, Problem> {
    status::readiness(&api.admin).await.map_err(Problem::unavailable)?;
    Ok("ready\n")
}

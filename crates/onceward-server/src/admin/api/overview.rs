//! Read-only routes: session, status, history, search, providers, metrics and health.

use std::time::{Duration, SystemTime};

use axum::extract::State;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use onceward::Time;
use onceward::admin::{Minute, ProviderRecord, SearchResults};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guard::Session;
use super::input::Query;
use super::page::{self, Page};
use super::state::Api;
use crate::admin::actions::status::{self, Status};
use crate::listener::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default()
        .routes(routes!(session))
        .routes(routes!(status))
        .routes(routes!(history))
        .routes(routes!(search))
        .routes(routes!(providers))
        .routes(routes!(metrics))
        .routes(routes!(alive))
        .routes(routes!(ready))
}

/// The token's name and role
#[utoipa::path(get, path = "/v1/session", responses((status = 200, body = Session)))]
async fn session(Extension(session): Extension<Session>) -> Json<Session> {
    Json(session)
}

/// What needs attention, and the state of every type and provider
#[utoipa::path(get, path = "/v1/status", responses((status = 200, body = Status)))]
async fn status(State(api): State<Api>) -> Result<Json<Status>, Problem> {
    Ok(Json(Status::read(&api.admin).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Period {
    since: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct History {
    items: Vec<Minute>,
    now: Time,
}

/// Counts by the minute, for up to a day
#[utoipa::path(get, path = "/v1/history", params(Period), responses((status = 200, body = History)))]
async fn history(State(api): State<Api>, Query(period): Query<Period>) -> Result<Json<History>, Problem> {
    let items = api.admin.history(page::since(period.since)?.unwrap_or(Duration::from_hours(3))).await?;
    Ok(Json(History { items, now: SystemTime::now().into() }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Search {
    #[param(example = "evt-1")]
    q: String,
}

/// Everything with this effect key, event id, recipient, account, request key or trace id
#[utoipa::path(get, path = "/v1/search", params(Search), responses((status = 200, body = SearchResults)))]
async fn search(
    State(api): State<Api>,
    Query(search): Query<Search>,
) -> Result<Json<SearchResults>, Problem> {
    Ok(Json(api.admin.search(search.q.trim()).await?))
}

/// List providers
#[utoipa::path(get, path = "/v1/providers", responses(Page<ProviderRecord>))]
async fn providers(State(api): State<Api>) -> Result<Json<Page<ProviderRecord>>, Problem> {
    Ok(Json(Page { items: api.admin.providers().await?, next: None }))
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String)))]
async fn metrics(State(api): State<Api>) -> impl IntoResponse {
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        api.metrics.scrape(&api.admin, &api.consumers).await,
    )
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", responses((status = 200, body = String)))]
async fn alive() -> &'static str {
    "ok\n"
}

/// Whether the node's stores would accept a write, and it is not stopping
#[utoipa::path(get, path = "/readyz", responses((status = 200, body = String)))]
async fn ready(State(api): State<Api>) -> Result<&'static str, Problem> {
    if api.draining.has_begun() {
        return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "stopping", "This node is stopping."));
    }
    status::readiness(&api.admin).await.map_err(Problem::unavailable)?;
    Ok("ready\n")
}

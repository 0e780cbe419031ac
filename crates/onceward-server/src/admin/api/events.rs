//! `/v1/events`.

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use http::StatusCode;
use onceward::admin::{EventFilter, EventRecord, KeptEvent};
use serde::Deserialize;

use super::guard::Session;
use super::input::{Input, Query, ok_or_conflict};
use super::page::{self, Page, Paging, given};
use super::state::Api;
use crate::admin::actions::events::{self, Acted, Detail};
use crate::listener::problem::Problem;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/v1/events", get(list))
        .route("/v1/events/{id}", get(show))
        .route("/v1/events/{id}/retry", post(retry))
        .route("/v1/events/{id}/dismiss", post(dismiss))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    state: Option<String>,
    consumer: Option<String>,
    event_id: Option<String>,
    since: Option<String>,
    error: Option<String>,
    limit: Option<String>,
    after: Option<String>,
}

async fn list(
    State(api): State<Api>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<EventRecord>>, Problem> {
    let paging = Paging::new(listing.after, listing.limit)?;
    let mut filter = EventFilter::default();
    filter.state = given(listing.state).map(|state| state.parse()).transpose()?;
    filter.since = page::since(listing.since)?;
    (filter.consumer, filter.event_id, filter.error) =
        (given(listing.consumer), given(listing.event_id), given(listing.error));
    let items = api.admin.events(&filter, paging.after, paging.limit).await?;
    Ok(Json(paging.page(items, |event| event.id)))
}

async fn find(api: &Api, id: &str) -> Result<KeptEvent, Problem> {
    let id = id.parse().map_err(|_| Problem::not_found("An event goes by the number in its `id` field."))?;
    Ok(api.admin.event(id).await?)
}

async fn show(State(api): State<Api>, Path(id): Path<String>) -> Result<Json<Detail>, Problem> {
    Ok(Json(find(&api, &id).await?.into()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    operator: Option<String>,
    reason: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Retry {
    operator: Option<String>,
    reason: Option<String>,
    as_id: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

async fn retry(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    Input(order): Input<Retry>,
) -> Result<(StatusCode, Json<Acted>), Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    let event = find(&api, &id).await?;
    events::check_retry(&event.record, order.as_id.as_deref()).map_err(Problem::refused)?;
    let consumer = api.consumers.of(&event.record).map_err(Problem::not_found)?;
    let acted = events::retry(consumer, event, order.as_id.as_deref(), &by, order.dry_run).await?;
    Ok((ok_or_conflict(matches!(acted.result, "processed" | "duplicate" | "would_retry")), Json(acted)))
}

async fn dismiss(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    Input(order): Input<Order>,
) -> Result<Json<Acted>, Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    let id = find(&api, &id).await?.record.id;
    Ok(Json(events::dismiss(&api.admin, id, &by, order.dry_run).await?))
}

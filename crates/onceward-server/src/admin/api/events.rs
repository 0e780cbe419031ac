//! `/v1/events`.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use http::StatusCode;
use onceward::admin::{EventFilter, EventRecord, KeptEvent};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guard::Session;
use super::input::{Input, PlainOrder, Query, ok_or_conflict};
use super::page::{self, Page, Paging, given};
use super::state::Api;
use crate::admin::actions::events::{self, Acted, Detail};
use crate::admin::choices::EventStateFilter;
use crate::listener::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default()
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(retry))
        .routes(routes!(dismiss))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    #[param(inline, value_type = Option<EventStateFilter>)]
    state: Option<String>,
    consumer: Option<String>,
    event_id: Option<String>,
    since: Option<String>,
    error: Option<String>,
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// List the events that were set aside
#[utoipa::path(get, path = "/v1/events", params(Listing), responses(Page<EventRecord>))]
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
    let id = id
        .parse()
        .map_err(|_| Problem::not_found("Name a set-aside event by the number in its `id` field."))?;
    Ok(api.admin.event(id).await?)
}

/// One set-aside event, with its headers and body
#[utoipa::path(
    get,
    path = "/v1/events/{id}",
    params(("id" = String, Path, example = "1")),
    responses((status = 200, body = Detail)),
)]
async fn show(State(api): State<Api>, Path(id): Path<String>) -> Result<Json<Detail>, Problem> {
    Ok(Json(Detail::of(&api.admin, find(&api, &id).await?).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = EventRetry)]
struct Retry {
    /// Needed with the token in onceward.token; any other token's name is used.
    operator: Option<String>,
    #[schema(value_type = String)]
    reason: Option<String>,
    /// Only for a conflict: handles it as a new event with this id.
    as_id: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

/// Handle a set-aside event again
#[utoipa::path(
    post,
    path = "/v1/events/{id}/retry",
    params(("id" = String, Path, example = "1")),
    request_body(content = Retry, example = json!({ "reason": "checked with the provider" })),
    responses(
        (status = 200, body = Acted),
        (
            status = 409,
            body = Acted,
            description = "The event was set aside again. If it has been retried already, the body is a problem"
        ),
    ),
)]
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

/// Record that a set-aside event needs no action
#[utoipa::path(
    post,
    path = "/v1/events/{id}/dismiss",
    params(("id" = String, Path, example = "1")),
    request_body(content = PlainOrder, example = json!({ "reason": "checked with the provider" })),
    responses((status = 200, body = Acted)),
)]
async fn dismiss(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    Input(order): Input<PlainOrder>,
) -> Result<Json<Acted>, Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    let id = find(&api, &id).await?.record.id;
    Ok(Json(events::dismiss(&api.admin, id, &by, order.dry_run).await?))
}

//! `/v1/events`.

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use base64::prelude::*;
use onceward::admin::{EventFilter, EventRecord, KeptEvent};
use serde::{Deserialize, Serialize};

use super::Api;
use super::guard::Session;
use super::page::{self, Page, Window, given};
use super::problem::{Input, Problem, Query};
use crate::consumers::Retried;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/v1/events", get(list))
        .route("/v1/events/{id}", get(show))
        .route("/v1/events/{id}/retry", post(retry))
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
    let window = Window::new(listing.after, listing.limit)?;
    let mut filter = EventFilter::default();
    filter.state = given(listing.state).map(|state| state.parse()).transpose()?;
    filter.since = page::since(listing.since)?;
    (filter.consumer, filter.event_id, filter.error) =
        (given(listing.consumer), given(listing.event_id), given(listing.error));
    let items = api.admin.events(&filter, window.after, window.limit).await?;
    Ok(Json(window.page(items, |event| event.id)))
}

/// An event with what arrived.
#[derive(Debug, Serialize)]
pub struct Detail {
    #[serde(flatten)]
    pub record: EventRecord,
    pub headers: Vec<(String, String)>,
    /// Null if it is not UTF-8.
    pub body: Option<String>,
    /// Null if it is.
    pub body_base64: Option<String>,
}

impl From<KeptEvent> for Detail {
    fn from(KeptEvent { record, headers, body, .. }: KeptEvent) -> Self {
        let text = str::from_utf8(&body).ok().map(str::to_owned);
        Self {
            record,
            headers,
            body_base64: text.is_none().then(|| BASE64_STANDARD.encode(&body)),
            body: text,
        }
    }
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

async fn retry(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path(id): Path<String>,
    Input(order): Input<Order>,
) -> Result<Json<Retried>, Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    let event = find(&api, &id).await?;
    let consumer = api.consumers.of(&event.record).map_err(Problem::not_found)?;
    if order.dry_run {
        return Ok(Json(Retried { id: event.record.id, result: "would_retry", reason: None }));
    }
    Ok(Json(consumer.retry(event, &by).await?))
}

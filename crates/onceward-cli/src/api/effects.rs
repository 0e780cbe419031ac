//! `/v1/effects`.

use axum::extract::{Path, State};
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use onceward::admin::{Admin, AttemptRecord, AuditRecord, EffectFilter, EffectRecord};
use onceward::outbox::{self, Enqueued};
use onceward::{Effect, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Api;
use super::page::{self, Page, Window, given};
use super::problem::{Id, Input, Problem, Query};
use crate::operations::system_time;

pub(super) fn routes() -> Router<Api> {
    Router::new().route("/v1/effects", get(list).post(enqueue)).route("/v1/effects/{key}", get(show))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewEffect {
    r#type: String,
    event_id: Id,
    payload: Box<RawValue>,
    recipient: Option<Id>,
    ordering_key: Option<Id>,
    not_before: Option<jiff::Timestamp>,
}

async fn enqueue(
    State(api): State<Api>,
    headers: http::HeaderMap,
    Input(new): Input<NewEffect>,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let mut effect = Effect::new(new.r#type, new.event_id.0).json(&new.payload)?;
    effect = new.recipient.into_iter().map(|id| id.0).fold(effect, Effect::recipient);
    effect = new.ordering_key.into_iter().map(|id| id.0).fold(effect, Effect::ordering_key);
    effect = new.not_before.into_iter().map(system_time).fold(effect, Effect::not_before);
    effect = headers
        .get("traceparent")
        .and_then(|trace| trace.to_str().ok())
        .into_iter()
        .fold(effect, Effect::traceparent);
    let key = effect.key();
    let result = api.db.transaction(async |mut tx| outbox::enqueue(&mut tx, effect).await).await?;
    let status = match result {
        Enqueued::Created => StatusCode::CREATED,
        Enqueued::Duplicate => StatusCode::OK,
        _ => StatusCode::CONFLICT,
    };
    Ok((status, Json(json!({ "result": result, "key": key }))))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Listing {
    state: Option<String>,
    r#type: Option<String>,
    event_id: Option<String>,
    recipient: Option<String>,
    provider: Option<String>,
    error: Option<String>,
    since: Option<String>,
    order: Option<String>,
    limit: Option<String>,
    after: Option<String>,
}

impl Listing {
    pub(super) fn filter(self) -> Result<EffectFilter, Problem> {
        let mut filter = EffectFilter::default();
        filter.state = given(self.state).map(|state| state.parse()).transpose()?;
        (filter.kind, filter.provider, filter.error) =
            (given(self.r#type), given(self.provider), given(self.error));
        (filter.event_id, filter.recipient) = (given(self.event_id), given(self.recipient));
        (filter.since, filter.newest_first) = (page::since(self.since)?, page::is_newest_first(self.order)?);
        Ok(filter)
    }
}

async fn list(
    State(api): State<Api>,
    Query(mut listing): Query<Listing>,
) -> Result<Json<Page<EffectRecord>>, Problem> {
    let window = Window::new(listing.after.take(), listing.limit.take())?;
    let items = api.admin.effects(&listing.filter()?, window.after, window.limit).await?;
    Ok(Json(window.page(items, |effect| effect.id)))
}

/// An effect with its attempts, and what operators have done to it.
#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    pub effect: EffectRecord,
    pub history: Vec<AttemptRecord>,
    pub audit: Vec<AuditRecord>,
}

impl Detail {
    pub async fn of(admin: &Admin, effect: EffectRecord) -> onceward::Result<Self> {
        Ok(Self { history: admin.attempts(&effect).await?, audit: admin.audit_of(&effect).await?, effect })
    }
}

/// A key has percent signs of its own, so it may be pasted into the path as it is.
pub(super) async fn find(api: &Api, decoded_key: &str, uri: &http::Uri) -> onceward::Result<EffectRecord> {
    match api.admin.effect(decoded_key).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            api.admin.effect(uri.path().split('/').nth(3).unwrap_or_default()).await
        }
        found => found,
    }
}

async fn show(
    State(api): State<Api>,
    Path(key): Path<String>,
    uri: http::Uri,
) -> Result<Json<Detail>, Problem> {
    Ok(Json(Detail::of(&api.admin, find(&api, &key, &uri).await?).await?))
}

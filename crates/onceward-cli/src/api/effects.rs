//! `/v1/effects`.

use axum::extract::{Path, State};
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use onceward::admin::{AttemptRecord, EffectFilter, EffectRecord, MAX_PAGE};
use onceward::outbox::{self, Enqueued};
use onceward::{Effect, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Api;
use super::problem::{Id, Input, Problem, Query};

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
    Input(new): Input<NewEffect>,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let mut effect = Effect::new(new.r#type, new.event_id.0).json(&new.payload)?;
    effect = new.recipient.into_iter().map(|id| id.0).fold(effect, Effect::recipient);
    effect = new.ordering_key.into_iter().map(|id| id.0).fold(effect, Effect::ordering_key);
    if let Some(time) = new.not_before {
        let since_epoch = std::time::Duration::from_millis(time.as_millisecond().try_into().unwrap_or(0));
        effect = effect.not_before(std::time::UNIX_EPOCH + since_epoch);
    }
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
struct Listing {
    state: Option<String>,
    r#type: Option<String>,
    event_id: Option<String>,
    recipient: Option<String>,
    limit: Option<String>,
    after: Option<String>,
}

#[derive(Serialize)]
struct Page {
    items: Vec<EffectRecord>,
    /// The `after` of the next page, if there may be one.
    next: Option<String>,
}

async fn list(State(api): State<Api>, Query(listing): Query<Listing>) -> Result<Json<Page>, Problem> {
    let given = |value: Option<String>| value.filter(|value| !value.is_empty());
    let number = |name: &str, value: Option<String>| {
        given(value)
            .map(|value| value.parse::<u64>())
            .transpose()
            .map_err(|_| Problem::invalid(format!("{name} must be a whole number.")))
    };
    let mut filter = EffectFilter::default();
    filter.state = given(listing.state).map(|state| state.parse()).transpose()?;
    filter.kind = given(listing.r#type);
    (filter.event_id, filter.recipient) = (given(listing.event_id), given(listing.recipient));
    let limit = number("limit", listing.limit)?.unwrap_or(100).clamp(1, MAX_PAGE as u64) as usize;
    let after = number("after", listing.after)?.unwrap_or(0).try_into().unwrap_or(i64::MAX);
    let items = api.admin.effects(&filter, after, limit).await?;
    let next = items.last().filter(|_| items.len() == limit).map(|last| last.id.to_string());
    Ok(Json(Page { items, next }))
}

/// An effect with its attempts.
#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    pub effect: EffectRecord,
    pub history: Vec<AttemptRecord>,
}

async fn show(
    State(api): State<Api>,
    Path(key): Path<String>,
    uri: http::Uri,
) -> Result<Json<Detail>, Problem> {
    // A key has percent signs of its own, so it may be pasted into the path as it is.
    let effect = match api.admin.effect(&key).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            api.admin.effect(uri.path().rsplit('/').next().unwrap_or_default()).await
        }
        found => found,
    }?;
    Ok(Json(Detail { history: api.admin.attempts(&effect).await?, effect }))
}

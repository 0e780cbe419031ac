//! `/v1/effects`.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use bytes::Bytes;
use http::StatusCode;
use onceward::admin::{Choice, EffectFilter, EffectRecord};
use onceward::outbox::{self, EffectState, Enqueued};
use onceward::{Effect, ErrorKind, Time};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::{Input, Query};
use super::page::{self, Page, Paging, given};
use super::state::Api;
use crate::admin::actions::effects::Detail;
use crate::admin::actions::exists;
use crate::admin::actions::matching::{Matches, Names};
use crate::admin::choices::{ListOrder, OnlyTrue};
use crate::listener::problem::Problem;
use crate::optional::WithOptional;
use crate::template::number::Id;
use crate::timestamp::system_time;
use crate::traces;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(list, enqueue)).routes(routes!(show)).routes(routes!(matches))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewEffect {
    r#type: String,
    event_id: Id,
    #[schema(value_type = Value)]
    payload: Box<RawValue>,
    recipient: Option<Id>,
    ordering_key: Option<Id>,
    #[schema(value_type = Option<Time>)]
    not_before: Option<jiff::Timestamp>,
}

#[derive(Serialize, ToSchema)]
struct EnqueueResult {
    key: String,
    result: Enqueued,
}

/// Enqueue an effect
#[utoipa::path(
    post,
    path = "/v1/effects",
    request_body(
        content = NewEffect,
        example = json!({ "type": "coupon", "event_id": "evt-2", "payload": { "member": "user-100" } })
    ),
    responses(
        (status = 200, body = EnqueueResult, description = "Enqueued before with the same payload"),
        (status = 201, body = EnqueueResult, description = "Created"),
        (status = 409, body = EnqueueResult, description = "Enqueued before with another payload"),
    ),
)]
async fn enqueue(
    State(api): State<Api>,
    headers: http::HeaderMap,
    Input(new): Input<NewEffect>,
) -> Result<(StatusCode, Json<EnqueueResult>), Problem> {
    let span = traces::span_of(format_args!("enqueue {}", new.r#type), &headers);
    let given = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let (parent, state) = span
        .context()
        .map_or_else(|| (given("traceparent"), given("tracestate")), |(parent, state)| (Some(parent), state));
    let effect = Effect::new(new.r#type, new.event_id.0)
        .json(&new.payload)?
        .with_optional(new.recipient.map(|id| id.0), Effect::recipient)
        .with_optional(new.ordering_key.map(|id| id.0), Effect::ordering_key)
        .with_optional(new.not_before.map(system_time), Effect::not_before)
        .with_optional(parent.as_deref(), Effect::traceparent)
        .with_optional(state.as_deref(), Effect::tracestate);
    let key = effect.key();
    span.set("onceward.key", || key.clone());
    let result = outbox::enqueue_alone(&api.db, effect).await?;
    let status = match result {
        Enqueued::Created => StatusCode::CREATED,
        Enqueued::Duplicate => StatusCode::OK,
        _ => StatusCode::CONFLICT,
    };
    Ok((status, Json(EnqueueResult { key, result })))
}

#[derive(Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[schema(as = EffectFilter)]
pub(super) struct Listing {
    #[param(inline, value_type = Option<EffectState>)]
    #[schema(value_type = Option<EffectState>)]
    state: Option<String>,
    #[param(inline, value_type = Option<OnlyTrue>)]
    #[schema(inline, value_type = Option<OnlyTrue>)]
    in_doubt: Option<String>,
    r#type: Option<String>,
    event_id: Option<String>,
    recipient: Option<String>,
    trace_id: Option<String>,
    provider: Option<String>,
    error: Option<String>,
    since: Option<String>,
    #[param(inline, value_type = Option<ListOrder>)]
    #[schema(ignore)]
    order: Option<String>,
    #[param(value_type = Option<u64>)]
    #[schema(ignore)]
    limit: Option<String>,
    #[schema(ignore)]
    after: Option<String>,
}

impl Listing {
    /// An empty value is an error here, so that a script's unset variable cannot widen an action to every effect.
    pub(super) fn filter_of_action(given: BTreeMap<String, String>) -> Result<EffectFilter, Problem> {
        if given.iter().any(|(name, value)| value.is_empty() || name == "limit" || name == "after") {
            return Err(Problem::invalid("An action's filter takes no empty value, and no limit or after."));
        }
        Self::deserialize(json!(given))
            .map_err(|error| Problem::invalid(format!("filter: {error}")))?
            .filter()
    }

    fn filter(self) -> Result<EffectFilter, Problem> {
        let mut filter = EffectFilter::default();
        filter.state = given(self.state).map(|state| state.parse()).transpose()?;
        filter.in_doubt = match given(self.in_doubt).as_deref() {
            None => false,
            Some("true") => true,
            Some(_) => return Err(Problem::invalid("in_doubt can only be true.")),
        };
        (filter.kind, filter.provider, filter.error) =
            (given(self.r#type), given(self.provider), given(self.error));
        (filter.event_id, filter.recipient) = (given(self.event_id), given(self.recipient));
        filter.trace_id = given(self.trace_id);
        (filter.since, filter.newest_first) = (page::since(self.since)?, page::is_newest_first(self.order)?);
        Ok(filter)
    }
}

/// List effects
#[utoipa::path(get, path = "/v1/effects", params(Listing), responses(Page<EffectRecord>))]
async fn list(
    State(api): State<Api>,
    Query(mut listing): Query<Listing>,
) -> Result<Json<Page<EffectRecord>>, Problem> {
    let paging = Paging::new(listing.after.take(), listing.limit.take())?;
    Ok(Json(page(&api, &listing.filter()?, paging).await?))
}

/// A page of large effects can have fewer than `limit` items and still not be the last, so this checks for more.
pub(super) async fn page(
    api: &Api,
    filter: &EffectFilter,
    paging: Paging,
) -> Result<Page<EffectRecord>, Problem> {
    let mut page =
        paging.page(api.admin.effects(filter, paging.after, paging.limit).await?, |effect| effect.id);
    if let (None, Some(last)) = (&page.next, page.items.last())
        && !api.admin.effects(filter, last.id, 1).await?.is_empty()
    {
        page.next = Some(last.id.to_string());
    }
    Ok(page)
}

/// Finds the effect that the path names. A key can itself contain percent signs, so the path is tried both decoded
/// and as written.
pub(super) async fn find(api: &Api, decoded_key: &str, uri: &http::Uri) -> Result<EffectRecord, Problem> {
    let pasted_key = uri.path().split('/').nth(3).unwrap_or_default();
    match api.admin.effect(decoded_key).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(api.admin.effect(pasted_key).await?),
        Ok(_) if pasted_key != decoded_key && exists(api.admin.effect(pasted_key).await)? => {
            Err(Problem::invalid(
                "The path could mean either of two keys. Percent-encode the whole key, colons too.",
            ))
        }
        found => Ok(found?),
    }
}

/// One effect, with its attempts and the actions on it
#[utoipa::path(
    get,
    path = "/v1/effects/{key}",
    params(("key" = String, Path, example = "sms:evt-1")),
    responses((status = 200, body = Detail)),
)]
async fn show(
    State(api): State<Api>,
    Path(key): Path<String>,
    uri: http::Uri,
) -> Result<Json<Detail>, Problem> {
    let mut detail = Detail::of(&api.admin, find(&api, &key, &uri).await?).await?;
    // The type's lookup may be in another process, which this node cannot ask.
    if detail.choices.actions.contains(&Choice::Lookup)
        && api.worker.check_look_up(&detail.effect.key).await.is_err()
    {
        detail.choices.actions.retain(|choice| *choice != Choice::Lookup);
    }
    Ok(Json(detail))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Matching {
    /// Only effects of this type. Event ids are matched only with this.
    r#type: Option<String>,
    /// The header of the column to read, if it cannot be found.
    column: Option<String>,
}

/// The effects in doubt that a list or a provider's export names. Nothing is changed
#[utoipa::path(
    post,
    path = "/v1/matches",
    params(Matching),
    request_body(content = String, content_type = "text/csv", example = "key,status\nsms:evt-1,delivered"),
    responses((status = 200, body = Matches)),
)]
async fn matches(
    State(api): State<Api>,
    Query(matching): Query<Matching>,
    file: Bytes,
) -> Result<Json<Matches>, Problem> {
    let mut filter = EffectFilter::default();
    (filter.in_doubt, filter.kind) = (true, given(matching.r#type));
    let names = Names::of(&api.admin, Some(&filter), &file).await?;
    let finding =
        tokio::task::spawn_blocking(move || names.find_in(&file, given(matching.column).as_deref()));
    let found = finding.await.map_err(anyhow::Error::from).flatten();
    found.map(Json).map_err(|error| Problem::invalid(format!("The list cannot be used: {error:#}.")))
}

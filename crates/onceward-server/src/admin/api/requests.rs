//! `/v1/requests`.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use base64::prelude::*;
use onceward::Time;
use onceward::admin::{RequestFilter, RequestRecord, RequestState};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guard::Session;
use super::input::{Input, Query};
use super::page::{self, Page, Paging, given};
use super::state::Api;
use crate::admin::actions::Fact;
use crate::admin::actions::requests::{self, Among, Detail, Evidence, Resolved};
use crate::listener::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(list)).routes(routes!(show)).routes(routes!(resolve))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    #[param(inline, value_type = Option<RequestState>)]
    state: Option<String>,
    since: Option<String>,
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// List request keys
#[utoipa::path(get, path = "/v1/requests", params(Listing), responses(Page<RequestRecord>))]
async fn list(
    State(api): State<Api>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<RequestRecord>>, Problem> {
    let limit = Paging::new(None, listing.limit)?.limit;
    let mut filter = RequestFilter::default();
    filter.state =
        given(listing.state).map(|state| requests::state(&state)).transpose().map_err(Problem::invalid)?;
    filter.since = page::since(listing.since)?;
    let cursor = given(listing.after).map(|after| BASE64_URL_SAFE_NO_PAD.decode(after).unwrap_or_default());
    let items =
        api.admin.requests(&filter, cursor.as_deref().map(String::from_utf8_lossy).as_deref(), limit).await?;
    let next = items.get(limit - 1).map(|last| BASE64_URL_SAFE_NO_PAD.encode(last.cursor()));
    Ok(Json(Page { items, next }))
}

async fn find(
    api: &Api,
    key: &str,
    among: &Among,
    preferred: Option<RequestState>,
) -> Result<RequestRecord, Problem> {
    match requests::find(&api.admin, key, among, preferred).await?.as_slice() {
        [] => Err(Problem::not_found(format!("There is no request with the key {key:?}."))),
        [only] => Ok(only.clone()),
        _ => Err(Problem::invalid("Several requests have this key. Give its scope and caller.")),
    }
}

/// One request key
#[utoipa::path(
    get,
    path = "/v1/requests/{key}",
    params(("key" = String, Path, example = "order-1"), Among),
    responses((status = 200, body = Detail)),
)]
async fn show(
    State(api): State<Api>,
    Path(key): Path<String>,
    Query(among): Query<Among>,
) -> Result<Json<Detail>, Problem> {
    Ok(Json(Detail::of(&api.admin, find(&api, &key, &among, None).await?).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RequestOrder)]
struct Order {
    r#as: Fact,
    scope: Option<String>,
    caller: Option<String>,
    /// The record's `attempt` when it was checked. The action is not allowed if the request has run again since. This
    /// or `as_of` is needed to release a key again.
    attempt: Option<String>,
    /// With not-applied: when the upstream's records were read. Not allowed if the request's deadline is later.
    #[schema(value_type = Option<Time>)]
    as_of: Option<jiff::Timestamp>,
    status: Option<u16>,
    #[schema(value_type = Option<Value>)]
    response: Option<Box<RawValue>>,
    /// Needed with the token in onceward.token; any other token's name is used.
    operator: Option<String>,
    #[schema(value_type = String)]
    reason: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

/// Record whether an unknown request ran
#[utoipa::path(
    post,
    path = "/v1/requests/{key}/resolve",
    params(("key" = String, Path, example = "order-1")),
    request_body(
        content = Order,
        example = json!({ "reason": "checked with the provider", "as": "applied" })
    ),
    responses((status = 200, body = Resolved)),
)]
async fn resolve(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path(key): Path<String>,
    Input(order): Input<Order>,
) -> Result<Json<Resolved>, Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    let evidence = Evidence { attempt: order.attempt, as_of: order.as_of };
    let resolution = requests::resolution(order.r#as, order.response, order.status, &evidence)
        .map_err(Problem::invalid)?;
    let among = Among { scope: order.scope, caller: order.caller };
    let request = find(&api, &key, &among, Some(RequestState::Unknown)).await?;
    if let Some(objection) = requests::objection(&api.admin, &request, &among, order.r#as, &evidence).await? {
        return Err(Problem::refused(format!("{key}: {objection}")));
    }
    api.admin.dry_run(order.dry_run).resolve_request(&request, resolution, &by).await?;
    Ok(Json(Resolved::new(request, order.r#as, order.dry_run)))
}

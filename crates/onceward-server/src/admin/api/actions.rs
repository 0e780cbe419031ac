//! Operators' actions on effects and providers.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use onceward::Time;
use onceward::admin::{EffectRecord, MAX_PAGE};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::effects::{self, Listing};
use super::guard::Session;
use super::input::{Input, PlainOrder};
use super::page::Paging;
use super::state::Api;
use crate::admin::actions::Fact;
use crate::admin::actions::effects::{Action, Actor};
use crate::admin::actions::results::Results;
use crate::admin::choices::{EffectAction, ProviderAction};
use crate::listener::problem::Problem;

/// How many effects one call with a filter acts on. It is small, so that each call is short and a client can show
/// progress.
const STEP: usize = 100;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(on_one)).routes(routes!(on_many)).routes(routes!(on_provider))
}

/// An operator's action on one effect or on many.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = EffectOrder)]
pub(super) struct Order {
    /// Needed with the token in onceward.token; any other token's name is used.
    operator: Option<String>,
    #[schema(value_type = String)]
    reason: Option<String>,
    #[serde(default)]
    dry_run: bool,
    r#as: Option<Fact>,
    #[schema(value_type = Option<Value>)]
    response: Option<Box<RawValue>>,
    /// With not-applied: when the provider's records were read. Needed to resolve many effects that way. Not allowed
    /// for an effect whose call could still have been running after that time.
    #[schema(value_type = Option<Time>)]
    as_of: Option<jiff::Timestamp>,
    /// For one effect only: the last attempt that was checked. The action is not allowed if there has been another.
    /// This or `as_of` is needed for an effect that was resolved before.
    attempt: Option<u32>,
    /// With resend: the generation to repeat. The default is 1.
    generation: Option<u32>,
    /// For many effects: their keys. Give either this or `filter`.
    keys: Option<Vec<String>>,
    /// For many effects: which to act on.
    #[schema(value_type = Option<Listing>)]
    filter: Option<BTreeMap<String, String>>,
    /// With `filter`: the `next` of the previous answer.
    after: Option<String>,
}

impl Order {
    fn actor(&self, api: &Api, session: &Session, action: &str) -> Result<Actor, Problem> {
        let action = match (action, self.r#as) {
            ("retry", _) => Action::Retry,
            ("cancel", _) => Action::Cancel,
            ("lookup", _) => Action::Lookup(api.worker.clone()),
            ("resend", _) => Action::Resend(self.generation.unwrap_or(1)),
            ("resolve", Some(fact)) => Action::resolve(fact, self.response.clone(), self.as_of, self.attempt)
                .map_err(Problem::invalid)?,
            ("resolve", None) => return Err(Problem::invalid(r#"Give "as": "applied" or "not-applied"."#)),
            _ => {
                return Err(Problem::not_found("The actions are retry, cancel, lookup, resolve and resend."));
            }
        };
        let by = session.operator(self.operator.as_deref(), self.reason.as_deref())?;
        Ok(Actor::new(&api.admin, action, by, self.dry_run))
    }
}

/// Act on one effect
#[utoipa::path(
    post,
    path = "/v1/effects/{key}/{action}",
    params(
        ("key" = String, Path, example = "sms:evt-1"),
        ("action" = inline(EffectAction), Path, example = "resolve"),
    ),
    request_body(
        content = Order,
        example = json!({ "reason": "checked with the provider", "as": "applied", "dry_run": true })
    ),
    responses((status = 200, body = EffectRecord)),
)]
async fn on_one(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path((key, action)): Path<(String, String)>,
    uri: http::Uri,
    Input(order): Input<Order>,
) -> Result<Json<EffectRecord>, Problem> {
    let actor = order.actor(&api, &session, &action)?;
    Ok(Json(actor.on(&effects::find(&api, &key, &uri).await?.key).await?))
}

#[derive(Serialize, ToSchema)]
#[schema(as = BulkResult)]
struct Step {
    #[serde(flatten)]
    results: Results,
    /// The `after` of the next call, if the filter may match more effects.
    #[schema(required)]
    next: Option<String>,
}

/// Act on up to 1,000 keys, or on the next 100 effects that a filter matches
#[utoipa::path(
    post,
    path = "/v1/effects/actions/{action}",
    params(("action" = inline(EffectAction), Path, example = "resolve")),
    request_body(
        content = Order,
        example = json!({
            "reason": "checked with the provider", "as": "applied", "keys": ["sms:evt-1", "sms:evt-9"],
            "dry_run": true
        })
    ),
    responses((status = 200, body = Step)),
)]
async fn on_many(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path(action): Path<String>,
    Input(order): Input<Order>,
) -> Result<Json<Step>, Problem> {
    let actor = order.actor(&api, &session, &action)?;
    actor.check_for_many().map_err(Problem::invalid)?;
    let (keys, state, next) = match (order.keys, order.filter) {
        (Some(keys), None) if keys.len() <= MAX_PAGE => (keys, None, None),
        (None, Some(given)) => {
            let filter = actor.narrowed(Listing::filter_of_action(given)?).map_err(Problem::invalid)?;
            let page =
                effects::page(&api, &filter, Paging { limit: STEP, ..Paging::new(order.after, None)? })
                    .await?;
            (page.items.into_iter().map(|effect| effect.key).collect(), filter.state, page.next)
        }
        _ => return Err(Problem::invalid(format!("Give either a filter, or up to {MAX_PAGE} keys."))),
    };
    Ok(Json(Step { results: actor.on_each(keys, state, || {}).await?, next }))
}

#[derive(Serialize, ToSchema)]
struct PauseState {
    name: String,
    paused: bool,
}

/// Pause or resume a provider, on every node
#[utoipa::path(
    post,
    path = "/v1/providers/{name}/{action}",
    params(
        ("name" = String, Path, example = "texts"),
        ("action" = inline(ProviderAction), Path, example = "pause"),
    ),
    request_body(content = PlainOrder, example = json!({ "reason": "checked with the provider" })),
    responses((status = 200, body = PauseState)),
)]
async fn on_provider(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path((name, action)): Path<(String, String)>,
    Input(order): Input<Order>,
) -> Result<Json<PauseState>, Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    let admin = api.admin.dry_run(order.dry_run);
    match &*action {
        "pause" => admin.pause_provider(&name, &by).await?,
        "resume" => admin.resume_provider(&name, &by).await?,
        _ => return Err(Problem::not_found("The actions are pause and resume.")),
    }
    Ok(Json(PauseState { name, paused: action == "pause" }))
}

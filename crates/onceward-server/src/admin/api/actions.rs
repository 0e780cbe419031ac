//! Operators' actions on effects and providers.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use axum::routing::post;
use axum::{Extension, Json, Router};
use onceward::admin::{EffectRecord, MAX_PAGE};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::effects::{self, Listing};
use super::guard::Session;
use super::input::Input;
use super::page::Paging;
use super::state::Api;
use crate::admin::actions::Fact;
use crate::admin::actions::effects::{Action, Actor};
use crate::admin::actions::results::Results;
use crate::listener::problem::Problem;

/// Effects in one call by filter, so that each call is short and a client can show progress.
const STEP: usize = 100;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/v1/effects/{key}/{action}", post(on_one))
        .route("/v1/effects/actions/{action}", post(on_many))
        .route("/v1/providers/{name}/{action}", post(on_provider))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Order {
    operator: Option<String>,
    reason: Option<String>,
    #[serde(default)]
    dry_run: bool,
    r#as: Option<Fact>,
    response: Option<Box<RawValue>>,
    as_of: Option<jiff::Timestamp>,
    attempt: Option<u32>,
    generation: Option<u32>,
    keys: Option<Vec<String>>,
    filter: Option<BTreeMap<String, String>>,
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

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    results: Results,
    next: Option<String>,
}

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

async fn on_provider(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path((name, action)): Path<(String, String)>,
    Input(order): Input<Order>,
) -> Result<Json<Value>, Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    let admin = api.admin.dry_run(order.dry_run);
    match &*action {
        "pause" => admin.pause_provider(&name, &by).await?,
        "resume" => admin.resume_provider(&name, &by).await?,
        _ => return Err(Problem::not_found("The actions are pause and resume.")),
    }
    Ok(Json(json!({ "name": name, "paused": action == "pause" })))
}

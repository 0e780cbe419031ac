//! `/v1/upstream`: holding this node's requests while its upstream restarts.

use axum::Json;
use axum::extract::State;
use onceward::transport::Endpoint;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::Input;
use super::page;
use super::state::Api;
use crate::gateway::hold::USUAL_LIMIT;
use crate::listener::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(hold)).routes(routes!(release))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HoldOrder {
    /// When the hold ends by itself, up to `10m`. The default is `60s`.
    limit: Option<String>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Held {
    /// The hold's id. A release without it ends any hold.
    hold: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct Released {
    /// False if the hold had reached its limit, so that requests were sent before the upstream was back.
    was_held: bool,
}

fn upstream(api: &Api) -> Result<&Endpoint, Problem> {
    api.upstream.as_ref().ok_or_else(|| Problem::not_found("This node has no gateway."))
}

/// Hold the gateway's new requests, and answer when the upstream can be restarted
#[utoipa::path(
    post,
    path = "/v1/upstream/hold",
    request_body(content = HoldOrder, example = json!({ "limit": "5s" })),
    responses((status = 200, body = Held)),
)]
async fn hold(State(api): State<Api>, Input(order): Input<HoldOrder>) -> Result<Json<Held>, Problem> {
    upstream(&api)?;
    let id =
        api.hold.begin(page::since(order.limit)?.unwrap_or(USUAL_LIMIT)).await.map_err(Problem::refused)?;
    tracing::info!("holding requests for the upstream's restart");
    Ok(Json(Held { hold: Some(id) }))
}

/// Send the held requests, as soon as the upstream answers
#[utoipa::path(
    post,
    path = "/v1/upstream/release",
    request_body(content = Held, example = json!({})),
    responses((status = 200, body = Released)),
)]
async fn release(State(api): State<Api>, Input(held): Input<Held>) -> Result<Json<Released>, Problem> {
    Ok(Json(Released { was_held: api.hold.release(held.hold, upstream(&api)?).await }))
}

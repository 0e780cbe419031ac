//! `/v1/ledger`: what operators do to it. Each action is audited.

use axum::extract::State;
use axum::{Extension, Json};
use http::StatusCode;
use onceward::ledger::{Amount, DEFAULT_UNIT, Posted};
use onceward::{Entry, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guard::Session;
use super::input::{Done, Input, ok_or_conflict};
use super::ledger::with_details;
use super::state::Api;
use crate::listener::problem::Problem;
use crate::template::number::Id;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(adjust)).routes(routes!(withdraw)).routes(routes!(declare_unit))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Adjustment {
    /// The entry has this event id and the type `adjustment`, so a repeat posts nothing.
    event_id: Id,
    account: Id,
    amount: Amount,
    unit: Option<String>,
    #[schema(value_type = Option<Time>)]
    expires_at: Option<jiff::Timestamp>,
    memo: Option<String>,
    /// Needed with the token in onceward.token; any other token's name is used.
    operator: Option<String>,
    #[schema(value_type = String)]
    reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Adjusted {
    result: Posted,
    #[schema(required)]
    balance: Option<Amount>,
}

/// Post an entry as an operator
#[utoipa::path(
    post,
    path = "/v1/ledger/adjustments",
    request_body(content = Adjustment, example = json!({ "event_id": "ticket-4711", "account": "user-100", "amount": 50, "reason": "a late delivery" })),
    responses((status = 200, body = Adjusted), (status = 409, body = Adjusted, description = "`conflict` or `refused`")),
)]
async fn adjust(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Input(new): Input<Adjustment>,
) -> Result<(StatusCode, Json<Adjusted>), Problem> {
    let by = session.operator(new.operator.as_deref(), new.reason.as_deref())?;
    let entry = Entry::new("adjustment", new.event_id.0)
        .amount(new.account.0, new.amount)
        .unit(new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let posting = api.admin.post(with_details(entry, new.expires_at, new.memo), &by).await?;
    Ok((
        ok_or_conflict(posting.result.is_done()),
        Json(Adjusted { result: posting.result, balance: posting.balance }),
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Withdrawal {
    r#type: String,
    event_id: Id,
    /// Needed with the token in onceward.token; any other token's name is used.
    operator: Option<String>,
    #[schema(value_type = String)]
    reason: Option<String>,
}

/// Forget a reversal that waits for its post
#[utoipa::path(
    post,
    path = "/v1/ledger/withdraw",
    request_body(content = Withdrawal, example = json!({ "type": "point", "event_id": "evt-9", "reason": "sent by mistake" })),
    responses((status = 200, body = Done)),
)]
async fn withdraw(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Input(of): Input<Withdrawal>,
) -> Result<Json<Done>, Problem> {
    let by = session.operator(of.operator.as_deref(), of.reason.as_deref())?;
    api.admin.withdraw_reversal(&of.r#type, &of.event_id.0, &by).await?;
    Ok(Json(Done {}))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewUnit {
    unit: String,
    /// From 1 to 9.
    decimals: u32,
    /// Needed with the token in onceward.token; any other token's name is used.
    operator: Option<String>,
    #[schema(value_type = String)]
    reason: Option<String>,
}

/// Give a unit decimal places, before it is used
#[utoipa::path(
    post,
    path = "/v1/ledger/units",
    request_body(content = NewUnit, example = json!({ "unit": "days", "decimals": 1, "reason": "half days" })),
    responses((status = 200, body = Done)),
)]
async fn declare_unit(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Input(new): Input<NewUnit>,
) -> Result<Json<Done>, Problem> {
    let by = session.operator(new.operator.as_deref(), new.reason.as_deref())?;
    api.admin.declare_unit(&new.unit, new.decimals, &by).await?;
    Ok(Json(Done {}))
}

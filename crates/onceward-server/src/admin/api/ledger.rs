//! `/v1/ledger`: the calls that applications make.

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use onceward::ledger::{self, Amount, DEFAULT_UNIT, Posted, Recomputed, Reversed, Total};
use onceward::{Entry, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::{Input, ok_or_conflict};
use super::state::Api;
use crate::listener::problem::Problem;
use crate::optional::WithOptional;
use crate::template::number::Id;
use crate::timestamp::system_time;

/// A 409 has the same body as a 200, and its transaction commits too.
type Answer<T> = Result<(StatusCode, Json<T>), Problem>;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default()
        .routes(routes!(post_entry))
        .routes(routes!(refund))
        .routes(routes!(transfer))
        .routes(routes!(reverse))
        .routes(routes!(recompute))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewEntry {
    r#type: String,
    event_id: Id,
    account: Id,
    amount: Amount,
    unit: Option<String>,
    /// When a credit's points expire.
    #[schema(value_type = Option<Time>)]
    expires_at: Option<jiff::Timestamp>,
    memo: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PostResult {
    balance: Amount,
    result: Posted,
}

/// Post an entry
#[utoipa::path(
    post,
    path = "/v1/ledger/entries",
    request_body(
        content = NewEntry,
        example = json!({ "type": "point", "event_id": "evt-3", "account": "user-100", "amount": 120 })
    ),
    responses(
        (status = 200, body = PostResult, description = "`posted`, `duplicate`, or `reversed` if its reversal came first"),
        (
            status = 409,
            body = PostResult,
            description = "`conflict`: posted before with other values. `refused`: it would overdraw the account"
        ),
    ),
)]
async fn post_entry(State(api): State<Api>, Input(new): Input<NewEntry>) -> Answer<PostResult> {
    let (account, unit) = (&new.account.0, new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let entry = Entry::new(new.r#type, new.event_id.0).amount(account, new.amount).unit(unit);
    post_to(&api, &with_details(entry, new.expires_at, new.memo), account, unit).await
}

pub(super) fn with_details(entry: Entry, expires_at: Option<jiff::Timestamp>, memo: Option<String>) -> Entry {
    entry.with_optional(expires_at.map(system_time), Entry::expires_at).with_optional(memo, Entry::memo)
}

async fn post_to(api: &Api, entry: &Entry, account: &str, unit: &str) -> Answer<PostResult> {
    let posting = api.db.short_transaction(|mut tx| async move {
        let result = ledger::post(&mut tx, entry.clone()).await?;
        let balance = ledger::exact_balance(&mut tx, account, unit).await?;
        Ok((ok_or_conflict(result.is_done()), Json(PostResult { balance, result })))
    });
    Ok(posting.await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTransfer {
    r#type: String,
    event_id: Id,
    from_account: Id,
    to_account: Id,
    amount: Amount,
    unit: Option<String>,
    memo: Option<String>,
}

/// Move points, with their expiry. The balance in the answer is the giver's
#[utoipa::path(
    post,
    path = "/v1/ledger/transfer",
    request_body(
        content = NewTransfer,
        example = json!({ "type": "gift", "event_id": "evt-4", "from_account": "user-100", "to_account": "user-101", "amount": 20 })
    ),
    responses(
        (status = 200, body = PostResult, description = "`posted`, `duplicate` or `reversed`"),
        (status = 409, body = PostResult, description = "`conflict` or `refused`"),
    ),
)]
async fn transfer(State(api): State<Api>, Input(new): Input<NewTransfer>) -> Answer<PostResult> {
    let (from, unit) = (&new.from_account.0, new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let entry =
        Entry::new(new.r#type, new.event_id.0).transfer(from, new.to_account.0, new.amount).unit(unit);
    post_to(&api, &with_details(entry, None, new.memo), from, unit).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRefund {
    r#type: String,
    event_id: Id,
    of_type: String,
    of_event_id: Id,
    amount: Amount,
    /// The new expiry of points that would return to an expired lot.
    #[schema(value_type = Option<Time>)]
    expires_at: Option<jiff::Timestamp>,
    memo: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct RefundResult {
    result: Posted,
}

/// Undo part of an entry
#[utoipa::path(
    post,
    path = "/v1/ledger/refund",
    request_body(
        content = NewRefund,
        example = json!({ "type": "return", "event_id": "evt-5", "of_type": "point", "of_event_id": "evt-3", "amount": 30 })
    ),
    responses(
        (status = 200, body = RefundResult, description = "`posted` or `duplicate`"),
        (
            status = 409,
            body = RefundResult,
            description = "`conflict`. `refused`: more than is left of the entry. `missing`: retry when the entry is posted"
        ),
    ),
)]
async fn refund(State(api): State<Api>, Input(new): Input<NewRefund>) -> Answer<RefundResult> {
    let entry = Entry::new(new.r#type, new.event_id.0).refund(new.of_type, new.of_event_id.0, new.amount);
    let entry = &with_details(entry, new.expires_at, new.memo);
    let result =
        api.db.short_transaction(|mut tx| async move { ledger::post(&mut tx, entry.clone()).await }).await?;
    Ok((ok_or_conflict(result.is_done()), Json(RefundResult { result })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reversal {
    r#type: String,
    event_id: Id,
}

#[derive(Serialize, ToSchema)]
struct ReverseResult {
    result: Reversed,
}

/// Undo an entry, once
#[utoipa::path(
    post,
    path = "/v1/ledger/reverse",
    request_body(content = Reversal, example = json!({ "type": "point", "event_id": "evt-3" })),
    responses(
        (status = 200, body = ReverseResult, description = "`posted` or `duplicate`"),
        (
            status = 409,
            body = ReverseResult,
            description = "`missing`: the entry was refused, or has not come. If it comes, it will move nothing"
        ),
    ),
)]
async fn reverse(State(api): State<Api>, Input(of): Input<Reversal>) -> Answer<ReverseResult> {
    let (kind, event_id) = (&of.r#type, &of.event_id.0);
    let reversing =
        api.db.short_transaction(|mut tx| async move { ledger::reverse(&mut tx, kind, event_id).await });
    let result = reversing.await?;
    let status = ok_or_conflict(matches!(result, Reversed::Posted | Reversed::Duplicate));
    Ok((status, Json(ReverseResult { result })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTotal {
    account: Id,
    subject: Id,
    run: i64,
    total: Amount,
    unit: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct RecomputeResult {
    balance: Amount,
    result: Recomputed,
}

/// Set a subject's total, as of a run
#[utoipa::path(
    post,
    path = "/v1/ledger/recompute",
    request_body(
        content = NewTotal,
        example = json!({ "account": "user-100", "subject": "leave:2026", "run": 7, "total": 120 })
    ),
    responses(
        (status = 200, body = RecomputeResult, description = "`posted` or `unchanged`"),
        (
            status = 409,
            body = RecomputeResult,
            description = "`stale`: the subject has a later run. `conflict`: it has another total in this run"
        ),
    ),
)]
async fn recompute(State(api): State<Api>, Input(new): Input<NewTotal>) -> Answer<RecomputeResult> {
    let (account, unit) = (&new.account.0, new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let total = &Total::new(account, &new.subject.0, new.run, new.total).unit(unit);
    let recomputing = api.db.short_transaction(|mut tx| async move {
        let result = ledger::recompute(&mut tx, total.clone()).await?;
        let status = ok_or_conflict(matches!(result, Recomputed::Posted | Recomputed::Unchanged));
        let balance = ledger::exact_balance(&mut tx, account, unit).await?;
        Ok((status, Json(RecomputeResult { balance, result })))
    });
    Ok(recomputing.await?)
}

//! `/v1/ledger`.

use axum::Json;
use axum::extract::{Path, State};
use http::StatusCode;
use onceward::Entry;
use onceward::admin::{Balance, EntryRecord};
use onceward::ledger::{self, DEFAULT_UNIT, Posted, Recomputed, Reversed, Total};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::{Input, Query, ok_or_conflict};
use super::page::{self, Page, Paging, given};
use super::state::Api;
use crate::admin::choices::ListOrder;
use crate::listener::problem::Problem;
use crate::template::number::Id;

/// A 409 has the same body as a 200, and its transaction commits too.
type Answer<T> = Result<(StatusCode, Json<T>), Problem>;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default()
        .routes(routes!(post_entry))
        .routes(routes!(balance))
        .routes(routes!(balances))
        .routes(routes!(entries))
        .routes(routes!(reverse))
        .routes(routes!(recompute))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewEntry {
    r#type: String,
    event_id: Id,
    account: Id,
    amount: i64,
    unit: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PostResult {
    balance: i64,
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
        (status = 200, body = PostResult, description = "`posted` or `duplicate`"),
        (
            status = 409,
            body = PostResult,
            description = "`conflict`: posted before with other values. `refused`: it would overdraw the account"
        ),
    ),
)]
async fn post_entry(State(api): State<Api>, Input(new): Input<NewEntry>) -> Answer<PostResult> {
    let (account, unit) = (&new.account.0, new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let entry = &Entry::new(&new.r#type, &new.event_id.0).amount(account, new.amount).unit(unit);
    let posting = api.db.short_transaction(|mut tx| async move {
        let result = ledger::post(&mut tx, entry.clone()).await?;
        let status = ok_or_conflict(matches!(result, Posted::Posted | Posted::Duplicate));
        let balance = ledger::balance(&mut tx, account, unit).await?;
        Ok((status, Json(PostResult { balance, result })))
    });
    Ok(posting.await?)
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
            description = "`missing`: there is no such entry, or it was refused"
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
    total: i64,
    unit: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct RecomputeResult {
    balance: i64,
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
        let balance = ledger::balance(&mut tx, account, unit).await?;
        Ok((status, Json(RecomputeResult { balance, result })))
    });
    Ok(recomputing.await?)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    unit: Option<String>,
    #[param(inline, value_type = Option<ListOrder>)]
    order: Option<String>,
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// An account's entries
#[utoipa::path(
    get,
    path = "/v1/ledger/accounts/{account}/entries",
    params(("account" = String, Path, example = "user-100"), Listing),
    responses(Page<EntryRecord>),
)]
async fn entries(
    State(api): State<Api>,
    Path(account): Path<String>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<EntryRecord>>, Problem> {
    let paging = Paging::new(listing.after, listing.limit)?;
    let unit = given(listing.unit).unwrap_or_else(|| DEFAULT_UNIT.to_owned());
    let items = match page::is_newest_first(listing.order)? {
        true => api.admin.latest_entries(&account, &unit, paging.after, paging.limit).await?,
        false => api.admin.entries(&account, &unit, paging.after, paging.limit).await?,
    };
    Ok(Json(paging.page(items, |entry| entry.id)))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct InUnit {
    unit: Option<String>,
}

/// The same JSON as [`Balance`], which only the library can construct.
#[derive(Serialize)]
struct AccountBalance {
    account: String,
    balance: i64,
    unit: String,
}

/// A balance
#[utoipa::path(
    get,
    path = "/v1/ledger/accounts/{account}",
    params(("account" = String, Path, example = "user-100"), InUnit),
    responses((status = 200, body = Balance)),
)]
async fn balance(
    State(api): State<Api>,
    Path(account): Path<String>,
    Query(query): Query<InUnit>,
) -> Result<Json<AccountBalance>, Problem> {
    let unit = given(query.unit).unwrap_or_else(|| DEFAULT_UNIT.to_owned());
    let balance = api.admin.balance(&account, &unit).await?;
    Ok(Json(AccountBalance { account, balance, unit }))
}

/// An account's balance in each of its units
#[utoipa::path(
    get,
    path = "/v1/ledger/accounts/{account}/balances",
    params(("account" = String, Path, example = "user-100")),
    responses(Page<Balance>),
)]
async fn balances(
    State(api): State<Api>,
    Path(account): Path<String>,
) -> Result<Json<Page<Balance>>, Problem> {
    Ok(Json(Page { items: api.admin.balances(&account).await?, next: None }))
}

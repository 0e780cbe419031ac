//! `/v1/ledger`: reading it.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use onceward::admin::{Balance, EarlyReversal, EntryRecord, Lot, LotFilter, Owed, StatementLine};
use onceward::ledger::{Amount, DEFAULT_UNIT};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::Query;
use super::page::{self, Page, Paging, given};
use super::state::Api;
use crate::admin::choices::ListOrder;
use crate::listener::problem::Problem;
use crate::sheets::export::{self, Period};
use crate::timestamp::system_time;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default()
        .routes(routes!(balance))
        .routes(routes!(balances))
        .routes(routes!(entries))
        .routes(routes!(statement))
        .routes(routes!(expiring))
        .routes(routes!(owed))
        .routes(routes!(early_reversals))
        .routes(routes!(export))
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
    balance: Amount,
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
    let balance = api.admin.exact_balance(&account, &unit).await?;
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

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct StatementPage {
    unit: Option<String>,
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// An account's entries, newest first, each with the balance that it left
#[utoipa::path(
    get,
    path = "/v1/ledger/accounts/{account}/statement",
    params(("account" = String, Path, example = "user-100"), StatementPage),
    responses((status = 200, body = inline(Page<StatementLine>))),
)]
async fn statement(
    State(api): State<Api>,
    Path(account): Path<String>,
    Query(query): Query<StatementPage>,
) -> Result<Json<Page<StatementLine>>, Problem> {
    let (limit, unit) =
        (Paging::new(None, query.limit)?.limit, given(query.unit).unwrap_or_else(|| DEFAULT_UNIT.to_owned()));
    let place = |after: &str| {
        after.split_once('_').and_then(|(id, balance)| id.parse().ok().zip(balance.parse().ok()))
    };
    let after = given(query.after).map(|after| place(&after).ok_or_else(bad_place)).transpose()?;
    let items = api.admin.statement(&account, &unit, after, limit).await?;
    let last = items.last().filter(|_| items.len() == limit);
    Ok(Json(Page {
        next: last.map(|line| format!("{}_{}", line.entry.id, line.balance - line.entry.amount)),
        items,
    }))
}

fn bad_place() -> Problem {
    Problem::invalid("after must be the next of an earlier page.")
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Expiring {
    account: Option<String>,
    unit: Option<String>,
    /// Only points that expire within this time, such as `30d`.
    within: Option<String>,
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// What expires when, by account and unit
#[utoipa::path(get, path = "/v1/ledger/expiring", params(Expiring), responses((status = 200, body = inline(Page<Lot>))))]
async fn expiring(State(api): State<Api>, Query(query): Query<Expiring>) -> Result<Json<Page<Lot>>, Problem> {
    let (Paging { after, limit }, mut filter) =
        (Paging::new(query.after, query.limit)?, LotFilter::default());
    (filter.account, filter.unit, filter.within) =
        (given(query.account), given(query.unit), page::since(query.within)?);
    Ok(Json(Paging { after, limit }.page(api.admin.lots(&filter, after, limit).await?, |lot| lot.id)))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AtTime {
    /// Such as `2026-12-31T23:59:59+09:00`. The default is now.
    at: Option<String>,
}

/// What all accounts held at a time, in each unit
#[utoipa::path(get, path = "/v1/ledger/owed", params(AtTime), responses((status = 200, body = inline(Page<Owed>))))]
async fn owed(State(api): State<Api>, Query(query): Query<AtTime>) -> Result<Json<Page<Owed>>, Problem> {
    Ok(Json(Page { items: api.admin.owed(time(query.at)?.map(system_time)).await?, next: None }))
}

fn time(parameter: Option<String>) -> Result<Option<jiff::Timestamp>, Problem> {
    given(parameter).map(|time| time.parse()).transpose().map_err(Problem::invalid)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Pages {
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// The reversals that wait for their posts
#[utoipa::path(get, path = "/v1/ledger/early-reversals", params(Pages), responses((status = 200, body = inline(Page<EarlyReversal>))))]
async fn early_reversals(
    State(api): State<Api>,
    Query(query): Query<Pages>,
) -> Result<Json<Page<EarlyReversal>>, Problem> {
    let paging = Paging::new(query.after, query.limit)?;
    Ok(Json(
        paging.page(api.admin.early_reversals(paging.after, paging.limit).await?, |reversal| reversal.id),
    ))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Exported {
    /// Only entries from this time on.
    from: Option<String>,
    /// Only entries before this time.
    until: Option<String>,
    unit: Option<String>,
}

/// Entries as CSV. If the store fails, the connection is broken off
#[utoipa::path(get, path = "/v1/ledger/export", params(Exported), responses((status = 200, body = String, content_type = "text/csv")))]
async fn export(State(api): State<Api>, Query(query): Query<Exported>) -> Result<impl IntoResponse, Problem> {
    let period = Period { from: time(query.from)?, until: time(query.until)?, unit: given(query.unit) };
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=ledger.csv")];
    Ok((headers, Body::from_stream(export::entries(api.admin, period))))
}

//! `/v1/ledger`.

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::StatusCode;
use onceward::admin::EntryRecord;
use onceward::ledger::{self, DEFAULT_UNIT, Posted, Recomputed, Reversed, Total};
use onceward::{Entry, Tx};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::input::{Input, Query, ok_or_conflict};
use super::page::{Page, Paging, given};
use super::state::Api;
use crate::listener::problem::Problem;
use crate::template::number::Id;

/// A refusal is committed too, and has the same body as a success.
type Verdict = Result<(StatusCode, Json<Value>), Problem>;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/v1/ledger/entries", post(post_entry))
        .route("/v1/ledger/accounts/{account}", get(balance))
        .route("/v1/ledger/accounts/{account}/entries", get(entries))
        .route("/v1/ledger/reverse", post(reverse))
        .route("/v1/ledger/recompute", post(recompute))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewEntry {
    r#type: String,
    event_id: Id,
    account: Id,
    amount: i64,
    unit: Option<String>,
}

async fn post_entry(State(api): State<Api>, Input(new): Input<NewEntry>) -> Verdict {
    let (account, unit) = (&new.account.0, new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let entry = &Entry::new(&new.r#type, &new.event_id.0).amount(account, new.amount).unit(unit);
    let posting = api.db.short_transaction(|mut tx| async move {
        let result = ledger::post(&mut tx, entry.clone()).await?;
        let status = ok_or_conflict(matches!(result, Posted::Posted | Posted::Duplicate));
        Ok((status, with_balance(result, &mut tx, account, unit).await?))
    });
    Ok(posting.await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reversal {
    r#type: String,
    event_id: Id,
}

async fn reverse(State(api): State<Api>, Input(of): Input<Reversal>) -> Verdict {
    let (kind, event_id) = (&of.r#type, &of.event_id.0);
    let reversing =
        api.db.short_transaction(|mut tx| async move { ledger::reverse(&mut tx, kind, event_id).await });
    let result = reversing.await?;
    let status = ok_or_conflict(matches!(result, Reversed::Posted | Reversed::Duplicate));
    Ok((status, Json(json!({ "result": result }))))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewTotal {
    account: Id,
    subject: Id,
    run: i64,
    total: i64,
    unit: Option<String>,
}

async fn recompute(State(api): State<Api>, Input(new): Input<NewTotal>) -> Verdict {
    let (account, unit) = (&new.account.0, new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let total = &Total::new(account, &new.subject.0, new.run, new.total).unit(unit);
    let recomputing = api.db.short_transaction(|mut tx| async move {
        let result = ledger::recompute(&mut tx, total.clone()).await?;
        let status = ok_or_conflict(matches!(result, Recomputed::Posted | Recomputed::Unchanged));
        Ok((status, with_balance(result, &mut tx, account, unit).await?))
    });
    Ok(recomputing.await?)
}

async fn with_balance(
    result: impl Serialize,
    tx: &mut Tx,
    account: &str,
    unit: &str,
) -> onceward::Result<Json<Value>> {
    Ok(Json(json!({ "result": result, "balance": ledger::balance(tx, account, unit).await? })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    unit: Option<String>,
    limit: Option<String>,
    after: Option<String>,
}

async fn entries(
    State(api): State<Api>,
    Path(account): Path<String>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<EntryRecord>>, Problem> {
    let paging = Paging::new(listing.after, listing.limit)?;
    let unit = given(listing.unit).unwrap_or_else(|| DEFAULT_UNIT.to_owned());
    let items = api.admin.entries(&account, &unit, paging.after, paging.limit).await?;
    Ok(Json(paging.page(items, |entry| entry.id)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InUnit {
    unit: Option<String>,
}

async fn balance(
    State(api): State<Api>,
    Path(account): Path<String>,
    Query(query): Query<InUnit>,
) -> Result<Json<Value>, Problem> {
    let unit = query.unit.as_deref().filter(|unit| !unit.is_empty()).unwrap_or(DEFAULT_UNIT);
    Ok(Json(json!({ "account": account, "unit": unit, "balance": api.admin.balance(&account, unit).await? })))
}

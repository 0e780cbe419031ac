//! `/v1/ledger`.

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use onceward::Entry;
use onceward::ledger::{self, DEFAULT_UNIT};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Api;
use super::problem::{Id, Input, Problem, Query};

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/v1/ledger/entries", post(post_entry))
        .route("/v1/ledger/accounts/{account}", get(balance))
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

async fn post_entry(State(api): State<Api>, Input(new): Input<NewEntry>) -> Result<Json<Value>, Problem> {
    let (account, unit) = (&new.account.0, new.unit.as_deref().unwrap_or(DEFAULT_UNIT));
    let entry = Entry::new(&new.r#type, &new.event_id.0).amount(account, new.amount).unit(unit);
    let posting = api.db.transaction(async |mut tx| {
        let result = ledger::post(&mut tx, entry).await?;
        Ok(Json(json!({ "result": result, "balance": ledger::balance(&mut tx, account, unit).await? })))
    });
    posting.await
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

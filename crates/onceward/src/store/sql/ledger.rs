//! The ledger. On PostgreSQL this calls the same SQL functions as every other language.

use super::connection::{Connection, Dialect};
use super::statement::statements;
use super::value::params;
use crate::error::{Error, Result};
use crate::model::ledger::{self, Movement, NewEntry, Posted};

statements!("ledger.sql": POST, OPEN_ACCOUNT, FIRST_ENTRY, APPEND, BALANCE);

pub(crate) async fn post(db: &mut dyn Connection, entry: &NewEntry) -> Result<Posted> {
    let NewEntry { kind, event_id, movement } = entry;
    let Movement { account, unit, amount } = movement;
    if db.dialect() == Dialect::Postgres {
        let row = db.one(&POST, &params![kind, event_id, account, *amount, unit]).await?;
        return match row.get::<String>("result")?.as_str() {
            "posted" => Ok(Posted::Posted),
            "duplicate" => Ok(Posted::Duplicate),
            "conflict" => Ok(Posted::Conflict),
            "refused" => Ok(Posted::Refused),
            other => Err(Error::store(format_args!("onceward.post returned {other:?}"))),
        };
    }
    // Writing first takes SQLite's one write lock, even in a user's deferred transaction.
    db.run(&OPEN_ACCOUNT, &params![account, unit]).await?;
    if let Some(row) = db.first(&FIRST_ENTRY, &params![kind, event_id]).await? {
        let first =
            Movement { account: row.get("account")?, unit: row.get("unit")?, amount: row.get("amount")? };
        return Ok(ledger::judge_repeat(movement, &first, row.get("refused")?));
    }
    let posted = ledger::judge_new(*amount, balance(db, account, unit).await?)?;
    db.run(&APPEND, &params![kind, event_id, account, unit, *amount, !posted.is_posted()]).await?;
    Ok(posted)
}

pub(crate) async fn balance(db: &mut dyn Connection, account: &str, unit: &str) -> Result<i64> {
    db.one(&BALANCE, &params![account, unit]).await?.get("balance")
}

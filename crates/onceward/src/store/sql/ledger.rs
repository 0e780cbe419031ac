//! Changes to the ledger. On PostgreSQL this calls the same SQL functions as every other language.

use serde::de::DeserializeOwned;
use serde::de::value::{Error as Unreadable, StrDeserializer};

use super::connection::{Connection, Dialect};
use super::statement::statements;
use super::value::{Row, params};
use crate::error::{Error, Result};
use crate::model::ledger::{self, Movement, NewEntry, Posted, Recomputed, Reversed, Run, Total};

statements!("ledger.sql": POST, REVERSE, RECOMPUTE, OPEN_ACCOUNT, TAKE_WRITE_LOCK, FIND_ENTRY, APPEND);
statements!("ledger.sql": APPEND_DIFFERENCE, LATEST_RUN, SAVE_RUN, BALANCE);

pub(crate) async fn post(db: &mut dyn Connection, entry: &NewEntry) -> Result<Posted> {
    let NewEntry { kind, event_id, movement } = entry;
    let Movement { account, unit, amount } = movement;
    if db.dialect() == Dialect::Postgres {
        return verdict(&db.one(&POST, &params![kind, event_id, account, *amount, unit]).await?);
    }
    // Writing first takes SQLite's one write lock, even in a user's deferred transaction.
    db.run(&OPEN_ACCOUNT, &params![account, unit]).await?;
    if let Some((first, refused)) = find(db, kind, event_id, "post").await? {
        return Ok(ledger::judge_repeat(movement, &first, refused));
    }
    let posted = ledger::judge_new(*amount, balance(db, account, unit).await?)?;
    db.run(&APPEND, &params!["post", kind, event_id, account, unit, *amount, !posted.is_posted()]).await?;
    Ok(posted)
}

pub(crate) async fn reverse(db: &mut dyn Connection, kind: &str, event_id: &str) -> Result<Reversed> {
    ledger::check_identity(kind, event_id)?;
    if db.dialect() == Dialect::Postgres {
        return verdict(&db.one(&REVERSE, &params![kind, event_id]).await?);
    }
    db.run(&TAKE_WRITE_LOCK, &[]).await?;
    let Some((Movement { account, unit, amount }, false)) = find(db, kind, event_id, "post").await? else {
        return Ok(Reversed::Missing);
    };
    if find(db, kind, event_id, "reversal").await?.is_some() {
        return Ok(Reversed::Duplicate);
    }
    ledger::check_room(-amount, balance(db, &account, &unit).await?)?;
    db.run(&APPEND, &params!["reversal", kind, event_id, &account, &unit, -amount, false]).await?;
    Ok(Reversed::Posted)
}

pub(crate) async fn recompute(db: &mut dyn Connection, new: &Total) -> Result<Recomputed> {
    new.check()?;
    let Total { account, unit, subject, run } = new;
    if db.dialect() == Dialect::Postgres {
        return verdict(&db.one(&RECOMPUTE, &params![account, subject, run.number, run.total, unit]).await?);
    }
    db.run(&OPEN_ACCOUNT, &params![account, unit]).await?;
    let difference = match ledger::judge_run(*run, latest_run(db, new).await?)? {
        ledger::Step::Stop(verdict) => return Ok(verdict),
        ledger::Step::Advance { difference } => difference,
    };
    ledger::check_room(difference, balance(db, account, unit).await?)?;
    db.run(&SAVE_RUN, &params![account, unit, subject, run.number, run.total]).await?;
    if difference == 0 {
        return Ok(Recomputed::Unchanged);
    }
    db.run(&APPEND_DIFFERENCE, &params![account, unit, subject, run.number, difference]).await?;
    Ok(Recomputed::Posted)
}

pub(crate) async fn latest_run(db: &mut dyn Connection, of: &Total) -> Result<Option<Run>> {
    let row = db.first(&LATEST_RUN, &params![&of.account, &of.unit, &of.subject]).await?;
    row.map(|row| Ok(Run { number: row.get("run")?, total: row.get("total")? })).transpose()
}

pub(crate) async fn balance(db: &mut dyn Connection, account: &str, unit: &str) -> Result<i64> {
    ledger::check_account(account, unit)?;
    db.one(&BALANCE, &params![account, unit]).await?.get("balance")
}

/// The entry, and whether it was refused.
async fn find(
    db: &mut dyn Connection,
    kind: &str,
    event_id: &str,
    origin: &str,
) -> Result<Option<(Movement, bool)>> {
    let Some(row) = db.first(&FIND_ENTRY, &params![kind, event_id, origin]).await? else { return Ok(None) };
    let movement =
        Movement { account: row.get("account")?, unit: row.get("unit")?, amount: row.get("amount")? };
    Ok(Some((movement, row.get("refused")?)))
}

/// What a SQL function returned.
fn verdict<T: DeserializeOwned>(row: &Row) -> Result<T> {
    T::deserialize(StrDeserializer::<Unreadable>::new(&row.get::<String>("result")?)).map_err(Error::store)
}

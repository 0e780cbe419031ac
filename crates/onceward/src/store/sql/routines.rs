//! Calling the ledger's and the outbox's rules, in a database that has them as routines for other languages to share.
//!
//! What may run in a user's own transaction calls only the public routines, since its role may call no others.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::de::DeserializeOwned;
use serde::de::value::{Error as Unreadable, StrDeserializer};

use super::connection::Connection;
use super::effect_rows::new_row;
use super::statement::statements;
use super::value::{Row, joined, params};
use crate::error::{Error, Result};
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::ledger::{Call, NewEntry, Posted, Recomputed, Reversed, Total};

statements!("operations.sql": POST, POST_OVERDRAFT, TRANSFER, REFUND, REVERSE, REVERSE_IF_POSTED, RECOMPUTE);
statements!("operations.sql": DECLARE_UNIT, EXPIRE_ACCOUNTS, EXPIRE_ACCOUNT);
statements!("operations.sql": LOCK_ORDERING_KEYS, ADD_EFFECTS, QUEUE_EFFECTS, ENQUEUE);

/// What a reversal does if its post has not come.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum IfMissing {
    Remember,
    DoNothing,
}

pub(crate) async fn post(db: &mut dyn Connection, entry: &NewEntry) -> Result<Posted> {
    let NewEntry { kind, event_id, call, unit, may_overdraw, expires_at, memo } = entry;
    let memo = memo.as_ref();
    let row = match call {
        Call::Post { account, amount } => {
            let statement = if *may_overdraw { &POST_OVERDRAFT } else { &POST };
            db.one(statement, &params![kind, event_id, account, &amount.to_string(), unit, *expires_at, memo])
                .await
        }
        Call::Transfer { from, to, amount } => {
            db.one(&TRANSFER, &params![kind, event_id, from, to, &amount.to_string(), unit, memo]).await
        }
        Call::Refund { of_kind, of_event_id, amount } => {
            db.one(
                &REFUND,
                &params![kind, event_id, of_kind, of_event_id, &amount.to_string(), *expires_at, memo],
            )
            .await
        }
        Call::Reverse => Err(Error::store("a reversal is not posted")),
    };
    result(&row?)
}

pub(crate) async fn reverse(
    db: &mut dyn Connection,
    kind: &str,
    event_id: &str,
    if_missing: IfMissing,
) -> Result<Reversed> {
    let statement = if if_missing == IfMissing::Remember { &REVERSE } else { &REVERSE_IF_POSTED };
    result(&db.one(statement, &params![kind, event_id]).await?)
}

pub(crate) async fn recompute(db: &mut dyn Connection, total: &Total) -> Result<Recomputed> {
    let Total { account, unit, subject, run, total } = total;
    result(&db.one(&RECOMPUTE, &params![account, subject, *run, &total.to_string(), unit]).await?)
}

pub(crate) async fn declare_unit(db: &mut dyn Connection, unit: &str, decimals: u32) -> Result<()> {
    db.run(&DECLARE_UNIT, &params![unit, decimals]).await
}

pub(crate) async fn expire_accounts(db: &mut dyn Connection, limit: usize) -> Result<usize> {
    Ok(db.one(&EXPIRE_ACCOUNTS, &params![limit]).await?.get::<u32>("accounts")? as usize)
}

pub(crate) async fn expire_account(db: &mut dyn Connection, account: &str, unit: &str) -> Result<()> {
    db.run(&EXPIRE_ACCOUNT, &params![account, unit]).await
}

/// A batch adds its new effects together. The routine decides every repeat, and takes a lone effect.
pub(crate) async fn enqueue(db: &mut dyn Connection, effects: &[&NewEffect]) -> Result<Vec<Enqueued>> {
    let is_added = if effects.len() > 1 { add_new(db, effects).await? } else { vec![false; effects.len()] };
    let others = effects.iter().zip(&is_added).filter(|(_, is_added)| !**is_added);
    let rows = db.batch(&ENQUEUE, others.map(|(effect, _)| new_row(effect))).await?;
    let mut results = Vec::from_iter(is_added.iter().map(|_| Enqueued::Created));
    for (place, row) in (0..effects.len()).filter(|place| !is_added[*place]).zip(&rows) {
        results[place] = result(row)?;
    }
    Ok(results)
}

/// Adds the effects whose keys are new, and returns which those were.
async fn add_new(db: &mut dyn Connection, effects: &[&NewEffect]) -> Result<Vec<bool>> {
    // In sorted order, so that two batches cannot deadlock.
    let ordering_keys = BTreeSet::from_iter(effects.iter().filter_map(|effect| effect.ordering_key.as_ref()));
    db.batch(&LOCK_ORDERING_KEYS, ordering_keys.into_iter().map(|key| params![key])).await?;

    let mut keys = HashSet::new();
    let firsts = effects.iter().filter(|effect| keys.insert(&effect.key));
    let rows = firsts.map(|effect| joined::<10>(&[&new_row(effect), &params![&effect.key]]));
    let added = db.batch(&ADD_EFFECTS, rows).await?;
    let mut added: HashMap<String, i64> =
        added.iter().map(|row| Ok((row.get("key")?, row.get("id")?))).collect::<Result<_>>()?;
    let ids = Vec::from_iter(effects.iter().map(|effect| added.remove(&effect.key)));
    let rows = effects.iter().zip(&ids).filter_map(|(effect, id)| {
        let NewEffect { kind, ordering_key, not_before, delay, .. } = effect;
        id.map(|id| params![id, kind, ordering_key.as_ref(), *not_before, *delay])
    });
    db.batch(&QUEUE_EFFECTS, rows).await?;
    Ok(Vec::from_iter(ids.iter().map(Option::is_some)))
}

/// What a routine returned.
pub(crate) fn result<T: DeserializeOwned>(row: &Row) -> Result<T> {
    parsed(&row.get::<String>("result")?)
}

pub(crate) fn parsed<T: DeserializeOwned>(word: &str) -> Result<T> {
    T::deserialize(StrDeserializer::<Unreadable>::new(word)).map_err(Error::store)
}

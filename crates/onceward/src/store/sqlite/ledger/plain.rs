//! Plain entries, many at a time.

use std::collections::{BTreeSet, HashMap};

use super::entries::{self, POST, Stored};
use crate::error::Result;
use crate::model::ledger::Posted;
use crate::model::ledger::plain::{Movement, PlainEntry, StoredEntry, judge_groups};
use crate::store::sql::connection::Connection;
use crate::store::sql::statement::statements;
use crate::store::sql::value::params;

statements!("operations.sql": OPEN_ACCOUNTS, DROP_UNUSED_ACCOUNTS, APPEND);

/// What becomes of an entry that would overdraw its account.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(in crate::store::sqlite) enum Refusals {
    Store,
    Drop,
}

pub(in crate::store::sqlite) async fn post(
    db: &mut dyn Connection,
    groups: &[Vec<PlainEntry<'_>>],
    refusals: Refusals,
) -> Result<Option<Vec<Option<Posted>>>> {
    let entries = Vec::from_iter(groups.iter().flatten());
    let accounts = BTreeSet::from_iter(entries.iter().map(|entry| entry.movement.account_and_unit()));
    let opened =
        db.batch(&OPEN_ACCOUNTS, accounts.iter().map(|(account, unit)| params![*account, *unit])).await?;
    let opened = opened.iter().map(|row| Ok((row.get("account")?, row.get("unit")?, row.get("balance")?)));
    let opened: Vec<(String, String, i64)> = opened.collect::<Result<_>>()?;
    let stored =
        entries::find(db, &Vec::from_iter(entries.iter().map(|entry| [entry.kind, entry.event_id, POST])))
            .await?;
    if opened.len() < accounts.len() || stored.iter().flatten().any(Stored::is_early_reversal) {
        return Ok(None);
    }
    let balances =
        HashMap::from_iter(opened.iter().map(|(account, unit, balance)| ((&**account, &**unit), *balance)));
    let stored = Vec::from_iter(stored.into_iter().map(|stored| stored.map(as_first)));

    let results = judge_groups(groups, &stored, balances)?;
    let new = entries.iter().zip(&results).zip(&stored).filter(|(_, stored)| stored.is_none());
    let rows = new.filter_map(|((PlainEntry { kind, event_id, movement, .. }, result), _)| {
        let refused = *result == Some(Posted::Refused) && refusals == Refusals::Store;
        let Movement { account, unit, amount } = *movement;
        (refused || *result == Some(Posted::Posted))
            .then(|| params![POST, *kind, *event_id, account, unit, amount, refused])
    });
    db.batch(&APPEND, rows).await?;

    // A group that was stopped leaves no new account behind.
    if refusals == Refusals::Drop && results.iter().flatten().any(|result| !result.is_done()) {
        db.batch(&DROP_UNUSED_ACCOUNTS, accounts.iter().map(|(account, unit)| params![*account, *unit]))
            .await?;
    }
    Ok(Some(results))
}

fn as_first(Stored { account, unit, amount, refused, undoes, counterpart, .. }: Stored) -> StoredEntry {
    StoredEntry {
        movement: (undoes.is_none() && counterpart.is_none()).then_some((account, unit, amount)),
        refused,
    }
}

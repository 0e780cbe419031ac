//! Plain entries, many at a time.

use std::collections::{BTreeSet, HashMap};

use crate::error::Result;
use crate::model::ledger::Posted;
use crate::model::ledger::plain::{Movement, PlainEntry, StoredEntry, judge_groups};
use crate::store::sql::connection::Connection;
use crate::store::sql::ledger::{close_balances, open_balances_with};
use crate::store::sql::statement::statements;
use crate::store::sql::value::params;

statements!("operations.sql": DECLARED_UNITS, OPEN_WHOLE_BALANCES, FIND_POSTS, APPEND_POSTS, DROP_UNUSED_ACCOUNTS);

pub(super) async fn post_plain(
    db: &mut dyn Connection,
    groups: &[Vec<PlainEntry<'_>>],
) -> Result<Option<Vec<Option<Posted>>>> {
    let entries = Vec::from_iter(groups.iter().flatten());
    let names = BTreeSet::from_iter(entries.iter().map(|entry| entry.movement.account_and_unit()));
    let units = BTreeSet::from_iter(names.iter().map(|(_, unit)| *unit));
    if !db.batch(&DECLARED_UNITS, units.into_iter().map(|unit| params![unit])).await?.is_empty() {
        return Ok(None);
    }
    let mut balances = open_balances_with(db, &OPEN_WHOLE_BALANCES, &names).await?;
    if balances.values().any(|open| open.has_lots) {
        return Ok(None);
    }
    let Some(stored) = earlier_posts(db, &entries).await? else { return Ok(None) };
    let held = balances.iter().map(|((account, unit), open)| ((&**account, &**unit), open.balance));
    let results = judge_groups(groups, &stored, held.collect())?;

    let posted = entries.iter().zip(&results).filter(|(_, result)| **result == Some(Posted::Posted));
    let mut rows = Vec::new();
    for (PlainEntry { kind, event_id, movement: Movement { account, unit, amount }, .. }, _) in posted {
        balances
            .get_mut(&((*account).to_owned(), (*unit).to_owned()))
            .expect("its balance is open")
            .balance += amount;
        rows.push(params![*kind, *event_id, *account, *unit, *amount]);
    }
    db.batch(&APPEND_POSTS, rows).await?;
    close_balances(db, &balances).await?;
    // A group that was stopped leaves no new account behind.
    if results.iter().flatten().any(|result| !result.is_done()) {
        db.batch(&DROP_UNUSED_ACCOUNTS, names.iter().map(|(account, unit)| params![*account, *unit])).await?;
    }
    Ok(Some(results))
}

/// What has used each entry's type and event id before. `None` if a reversal is waiting for one of them.
async fn earlier_posts(
    db: &mut dyn Connection,
    entries: &[&PlainEntry<'_>],
) -> Result<Option<Vec<Option<StoredEntry>>>> {
    let mut found = HashMap::<(String, String), _>::new();
    for row in db.batch(&FIND_POSTS, entries.iter().map(|entry| params![entry.kind, entry.event_id])).await? {
        let account: String = row.get("account")?;
        if account.is_empty() {
            return Ok(None);
        }
        let is_plain = row.maybe::<String>("shown_as")?.is_none();
        let movement = is_plain.then_some((account, row.get("unit")?, row.get("amount")?));
        found.insert(
            (row.get("type")?, row.get("event_id")?),
            StoredEntry { movement, refused: row.get("refused")? },
        );
    }
    Ok(Some(
        entries
            .iter()
            .map(|entry| found.remove(&(entry.kind.to_owned(), entry.event_id.to_owned())))
            .collect(),
    ))
}

//! The ledger's writes that need no rule of their own.

use std::collections::{BTreeSet, HashMap};

use super::connection::Connection;
use super::statement::{Statement, statements};
use super::value::{Row, params};
use crate::error::Result;
use crate::model::ledger::{Run, Total};

statements!("ledger.sql": OPEN_BALANCES, CLOSE_BALANCES, LATEST_RUNS, SAVE_RUNS, APPEND_DIFFERENCES, WITHDRAW_REVERSAL);

pub(crate) struct OpenBalance {
    pub balance: i64,
    pub decimals: u32,
    pub has_lots: bool,
}

/// By account and unit.
pub(crate) type OpenBalances = HashMap<(String, String), OpenBalance>;

/// Creates and locks balances, in the one order that every writer uses. [`close_balances`] must follow.
pub(crate) async fn open_balances(
    db: &mut dyn Connection,
    names: &BTreeSet<(&str, &str)>,
) -> Result<OpenBalances> {
    open_balances_with(db, &OPEN_BALANCES, names).await
}

pub(crate) async fn open_balances_with(
    db: &mut dyn Connection,
    statement: &'static Statement,
    names: &BTreeSet<(&str, &str)>,
) -> Result<OpenBalances> {
    let opened = |row: &Row| {
        let has_lots = row.maybe::<i64>("next_expiry")?.is_some();
        let balance = OpenBalance { balance: row.get("balance")?, decimals: row.get("decimals")?, has_lots };
        Ok(((row.get("account")?, row.get("unit")?), balance))
    };
    db.batch(statement, names.iter().map(|(account, unit)| params![*account, *unit]))
        .await?
        .iter()
        .map(opened)
        .collect()
}

pub(crate) async fn close_balances(db: &mut dyn Connection, balances: &OpenBalances) -> Result<()> {
    let rows = balances.iter().map(|((account, unit), open)| params![account, unit, open.balance]);
    db.batch(&CLOSE_BALANCES, rows).await.map(drop)
}

pub(crate) async fn latest_runs(db: &mut dyn Connection, totals: &[&Total]) -> Result<Vec<Option<Run>>> {
    let rows =
        totals.iter().enumerate().map(|(place, of)| params![place, &of.account, &of.unit, &of.subject]);
    let mut runs = vec![None; totals.len()];
    for row in db.batch(&LATEST_RUNS, rows).await? {
        runs[row.get::<u32>("place")? as usize] =
            Some(Run { number: row.get("run")?, total: row.get("total")? });
    }
    Ok(runs)
}

/// Saves each total's run, and appends its difference if it has one. Returns the entries' ids.
pub(crate) async fn advance_runs(db: &mut dyn Connection, steps: &[(&Total, Run, i64)]) -> Result<Vec<i64>> {
    let runs =
        steps.iter().map(|(of, run, _)| params![&of.account, &of.unit, &of.subject, run.number, run.total]);
    db.batch(&SAVE_RUNS, runs).await?;
    let changed = steps.iter().filter(|(.., difference)| *difference != 0);
    let entries = changed
        .map(|(of, run, difference)| params![&of.account, &of.unit, &of.subject, run.number, *difference]);
    db.batch(&APPEND_DIFFERENCES, entries).await?.iter().map(|row| row.get("id")).collect()
}

pub(crate) async fn withdraw_reversal(db: &mut dyn Connection, kind: &str, event_id: &str) -> Result<bool> {
    Ok(db.first(&WITHDRAW_REVERSAL, &params![kind, event_id]).await?.is_some())
}

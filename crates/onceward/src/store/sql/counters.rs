//! Writes to counters.
//!
//! Counting appends a row, so transactions never wait for a shared row. The sweeper folds the rows into totals, and
//! into a day's worth of minutes for charts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::connection::Connection;
use super::statement::statements;
use super::value::params;
use crate::error::Result;
use crate::model::records::counters::Amounts;

statements!("counters.sql": COUNT, TAKE, ADD_TO_TOTALS, ADD_TO_MINUTE, FORGET_MINUTES);

const KEPT_BY_MINUTE: Duration = Duration::from_hours(24);

pub(crate) async fn add(db: &mut dyn Connection, amounts: &Amounts<&str>) -> Result<()> {
    let changes = amounts.iter().filter(|(_, amount)| **amount != 0);
    db.batch(&COUNT, changes.map(|((name, label), amount)| params![*name, *label, *amount])).await.map(drop)
}

/// Returns how many rows were folded.
pub(super) async fn fold(db: &mut dyn Connection, limit: usize) -> Result<usize> {
    let taken = db.all(&TAKE, &params![limit]).await?;
    // Sorted, so that nodes that fold at once take their locks in one order.
    let (mut by_label, mut by_name) = (Amounts::<String>::new(), BTreeMap::<String, i64>::new());
    for row in &taken {
        let amount: i64 = row.get("amount")?;
        *by_label.entry((row.get("name")?, row.get("label")?)).or_default() += amount;
        *by_name.entry(row.get("name")?).or_default() += amount.max(0);
    }
    db.batch(&ADD_TO_TOTALS, by_label.iter().map(|((name, label), sum)| params![name, label, *sum])).await?;
    db.batch(&ADD_TO_MINUTE, by_name.iter().map(|(name, sum)| params![name, *sum])).await?;
    db.run(&FORGET_MINUTES, &params![KEPT_BY_MINUTE]).await?;
    Ok(taken.len())
}

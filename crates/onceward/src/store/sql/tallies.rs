//! Counters that survive restarts and count callers in every language.
//!
//! Counting appends a row, so transactions never queue for a shared one. The sweeper folds the rows
//! into totals, and into a day's worth of minutes for charts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Sql;
use super::connection::{Connection, Purpose};
use super::statement::statements;
use super::sweep::CHUNK;
use super::value::params;
use crate::error::Result;
use crate::model::time::Time;

statements!("tallies.sql": COUNT, TAKE, ADD_TO_TOTALS, ADD_TO_MINUTE, FORGET_MINUTES, TOTALS, MINUTES);

/// Stored names, which the SQL functions use too. The first is by consumer, the rest by effect type.
pub(crate) const DUPLICATE_EVENTS: &str = "duplicate_events";
pub(crate) const DUPLICATE_EFFECTS: &str = "duplicate_effects";
pub(crate) const CALLS: &str = "calls";
pub(crate) const CALL_ERRORS: &str = "call_errors";
pub(crate) const CONFLICTS: &str = "conflicts";
pub(crate) const FAILURES: &str = "failures";
pub(crate) const RESENDS: &str = "resends";
/// These two are how many are in that state, so they fall when an effect is reopened.
pub(crate) const SUCCEEDED: &str = "succeeded";
pub(crate) const CANCELLED: &str = "cancelled";

const KEPT_BY_MINUTE: Duration = Duration::from_hours(24);

/// Amounts by name and label.
pub(crate) type Amounts<Text> = BTreeMap<(Text, Text), i64>;

pub(super) async fn count(db: &mut dyn Connection, name: &str, label: &str) -> Result<()> {
    add(db, &Amounts::from([((name, label), 1)])).await
}

pub(super) async fn add(db: &mut dyn Connection, amounts: &Amounts<&str>) -> Result<()> {
    let changes = amounts.iter().filter(|(_, amount)| **amount != 0);
    db.batch(&COUNT, changes.map(|((name, label), amount)| params![*name, *label, *amount])).await.map(drop)
}

pub(crate) async fn totals(db: &mut dyn Connection) -> Result<Amounts<String>> {
    let rows = db.all(&TOTALS, &[]).await?;
    rows.iter().map(|row| Ok(((row.get("name")?, row.get("label")?), row.get("total")?))).collect()
}

/// Each minute's total for each name, oldest first.
pub(crate) async fn minutes(db: &mut dyn Connection, since: Duration) -> Result<Vec<(Time, String, i64)>> {
    let rows = db.all(&MINUTES, &params![since]).await?;
    rows.iter().map(|row| Ok((row.get("minute")?, row.get("name")?, row.get("total")?))).collect()
}

pub(super) async fn fold(sql: &Sql) -> Result<()> {
    loop {
        let mut session = sql.open(Purpose::Write).await?;
        let db = session.connection();
        let taken = db.all(&TAKE, &params![CHUNK]).await?;
        // Sorted, so that nodes that fold at once take their locks in one order.
        let (mut by_label, mut by_name) = (Amounts::<String>::new(), BTreeMap::<String, i64>::new());
        for row in &taken {
            let amount: i64 = row.get("amount")?;
            *by_label.entry((row.get("name")?, row.get("label")?)).or_default() += amount;
            *by_name.entry(row.get("name")?).or_default() += amount.max(0);
        }
        db.batch(&ADD_TO_TOTALS, by_label.iter().map(|((name, label), sum)| params![name, label, *sum]))
            .await?;
        db.batch(&ADD_TO_MINUTE, by_name.iter().map(|(name, sum)| params![name, *sum])).await?;
        db.run(&FORGET_MINUTES, &params![KEPT_BY_MINUTE]).await?;
        session.commit().await?;
        if taken.len() < CHUNK {
            return Ok(());
        }
    }
}

//! Counters that survive restarts and count callers in every language.
//!
//! Counting appends a row, so transactions never queue for a shared one. The sweeper folds the rows
//! into totals.

use std::collections::BTreeMap;

use super::Sql;
use super::connection::{Connection, Purpose};
use super::statement::statements;
use super::sweep::CHUNK;
use super::value::params;
use crate::error::Result;

statements!("tallies.sql": COUNT, TAKE, ADD_TO_TOTALS, TOTALS);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Tally {
    /// By consumer.
    DuplicateEvents,
    /// By effect type.
    DuplicateEffects,
}

impl Tally {
    /// The SQL functions use these names too.
    fn name(self) -> &'static str {
        match self {
            Self::DuplicateEvents => "duplicate_events",
            Self::DuplicateEffects => "duplicate_effects",
        }
    }
}

pub(super) async fn count(db: &mut dyn Connection, tally: Tally, label: &str) -> Result<()> {
    db.run(&COUNT, &params![tally.name(), label]).await
}

pub(crate) async fn totals(db: &mut dyn Connection, tally: Tally) -> Result<BTreeMap<String, i64>> {
    let rows = db.all(&TOTALS, &params![tally.name()]).await?;
    rows.iter().map(|row| Ok((row.get("label")?, row.get("total")?))).collect()
}

pub(super) async fn fold(sql: &Sql) -> Result<()> {
    loop {
        let mut session = sql.open(Purpose::Write).await?;
        let db = session.connection();
        let taken = db.all(&TAKE, &params![CHUNK]).await?;
        let mut sums = BTreeMap::<(String, String), i64>::new();
        for row in &taken {
            *sums.entry((row.get("name")?, row.get("label")?)).or_default() += row.get::<i64>("amount")?;
        }
        db.batch(&ADD_TO_TOTALS, sums.iter().map(|((name, label), sum)| params![name, label, *sum])).await?;
        session.commit().await?;
        if taken.len() < CHUNK {
            return Ok(());
        }
    }
}

//! Reading the ledger for statements and reports.

use std::collections::HashMap;
use std::time::Duration;

use super::ledger::{amount, balance, entry};
use crate::error::Result;
use crate::model::ledger::Amount;
use crate::model::records::{Balance, EarlyReversal, Lot, LotMove, StatementLine};
use crate::model::time::Time;
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("ledger.sql": HAS_EXPIRED, ENTRIES_BACK, LOT_MOVES, LOT, LOTS, BALANCES_AT, EARLY_REVERSALS);

impl dyn Operations {
    /// Whether an expiry may be due and not yet written.
    pub async fn has_expired(&mut self, account: &str, unit: &str) -> Result<bool> {
        Ok(self.sql().first(&HAS_EXPIRED, &params![account, unit]).await?.is_some())
    }

    /// `after` is the last entry so far, with the balance before it.
    pub async fn statement(
        &mut self,
        account: &str,
        unit: &str,
        after: Option<(i64, Amount)>,
        limit: usize,
    ) -> Result<Vec<StatementLine>> {
        let (before, mut running) = after.unzip();
        let rows =
            self.sql().all(&ENTRIES_BACK, &params![account, unit, before.unwrap_or(i64::MAX), limit]).await?;
        let Some(decimals) = rows.first().map(|row| row.get("decimals")).transpose()? else {
            return Ok(Vec::new());
        };
        let entries = rows.iter().map(entry).collect::<Result<Vec<_>>>()?;
        let mut moves = HashMap::<i64, Vec<_>>::new();
        for row in self.sql().batch(&LOT_MOVES, entries.iter().map(|entry| params![entry.id])).await? {
            let amount = Amount::of_steps(row.get("amount")?, decimals);
            moves
                .entry(row.get("entry_id")?)
                .or_default()
                .push(LotMove { expires_at: row.get("expires_at")?, amount });
        }
        let running = running.get_or_insert(amount(&rows[0], "balance")?);
        let lines = entries.into_iter().map(|entry| {
            let balance = std::mem::replace(running, *running - entry.amount);
            StatementLine { lots: moves.remove(&entry.id).unwrap_or_default(), entry, balance }
        });
        Ok(lines.collect())
    }

    pub async fn lots(
        &mut self,
        [account, unit]: [Option<&str>; 2],
        within: Option<Duration>,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Lot>> {
        let (mut first, mut first_unit, mut expiry) =
            (account.unwrap_or_default().to_owned(), String::new(), Time(0));
        if let Some(lot) = self.sql().first(&LOT, &params![after]).await? {
            (first, first_unit, expiry) = (lot.get("account")?, lot.get("unit")?, lot.get("expires_at")?);
        }
        let last = account.unwrap_or("\u{10ffff}\u{10ffff}");
        let lot = |row: &Row| {
            Ok(Lot {
                id: row.get("id")?,
                account: row.get("account")?,
                unit: row.get("unit")?,
                expires_at: row.get("expires_at")?,
                remaining: amount(row, "remaining")?,
            })
        };
        self.sql()
            .all(&LOTS, &params![&first, &first_unit, expiry, after, last, unit, within, limit])
            .await?
            .iter()
            .map(lot)
            .collect()
    }

    pub async fn balances_at(
        &mut self,
        time: Option<Time>,
        after: Option<&Balance>,
        limit: usize,
    ) -> Result<Vec<Balance>> {
        let (account, unit) = after.map_or(("", ""), |last| (&last.account, &last.unit));
        self.sql()
            .all(&BALANCES_AT, &params![account, unit, time, limit])
            .await?
            .iter()
            .map(balance)
            .collect()
    }

    pub async fn early_reversals(&mut self, after: i64, limit: usize) -> Result<Vec<EarlyReversal>> {
        let reversal = |row: &Row| {
            Ok(EarlyReversal {
                id: row.get("id")?,
                created_at: row.get("created_at")?,
                kind: row.get("type")?,
                event_id: row.get("event_id")?,
            })
        };
        self.sql().all(&EARLY_REVERSALS, &params![after, limit]).await?.iter().map(reversal).collect()
    }
}

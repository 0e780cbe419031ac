//! Reading the ledger.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::ledger::{self, Amount};
use crate::model::records::{Balance, BalanceCheck, EntryRecord, LedgerName};
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("ledger.sql": BALANCE, BALANCES, UNITS, ENTRIES, ENTRIES_BACK, ALL_ENTRIES, LEDGER_NAMES, SUMS);
statements!("overview.sql": ENTRIES_OF_EVENT);

impl dyn Operations {
    pub async fn balance(&mut self, account: &str, unit: &str) -> Result<Amount> {
        ledger::check_account(account, unit)?;
        let row = self.sql().first(&BALANCE, &params![account, unit]).await?;
        row.map_or(Ok(Amount::default()), |row| match row.maybe::<String>("result")? {
            Some(digits) => digits.parse(),
            None => amount(&row, "balance"),
        })
    }

    /// The decimal places of each unit that has any.
    pub async fn units(&mut self) -> Result<BTreeMap<String, u32>> {
        self.sql()
            .all(&UNITS, &[])
            .await?
            .iter()
            .map(|row| Ok((row.get("unit")?, row.get("decimals")?)))
            .collect()
    }

    pub async fn all_entries(&mut self, after: i64, limit: usize) -> Result<Vec<EntryRecord>> {
        self.sql().all(&ALL_ENTRIES, &params![after, limit]).await?.iter().map(entry).collect()
    }

    pub async fn entries(
        &mut self,
        account: &str,
        unit: &str,
        after: i64,
        limit: usize,
    ) -> Result<Vec<EntryRecord>> {
        self.sql().all(&ENTRIES, &params![account, unit, after, limit]).await?.iter().map(entry).collect()
    }

    pub async fn entries_back(
        &mut self,
        account: &str,
        unit: &str,
        before: i64,
        limit: usize,
    ) -> Result<Vec<EntryRecord>> {
        self.sql()
            .all(&ENTRIES_BACK, &params![account, unit, before, limit])
            .await?
            .iter()
            .map(entry)
            .collect()
    }

    pub async fn ledger_names(
        &mut self,
        after: Option<&LedgerName>,
        limit: usize,
    ) -> Result<Vec<LedgerName>> {
        let (account, unit) = after.map_or(("", ""), |last| (&last.account, &last.unit));
        let subject = after.and_then(|last| last.subject.as_deref()).unwrap_or_default();
        let name = |row: &Row| {
            let subject = Some(row.get::<String>("subject")?).filter(|subject| !subject.is_empty());
            Ok(LedgerName { account: row.get("account")?, unit: row.get("unit")?, subject })
        };
        self.sql()
            .all(&LEDGER_NAMES, &params![account, unit, subject, limit])
            .await?
            .iter()
            .map(name)
            .collect()
    }

    pub async fn balance_checks(
        &mut self,
        after: Option<&BalanceCheck>,
        limit: usize,
    ) -> Result<Vec<BalanceCheck>> {
        let (account, unit) = after.map_or(("", ""), |last| (&last.account, &last.unit));
        let check = |row: &Row| {
            Ok(BalanceCheck {
                account: row.get("account")?,
                unit: row.get("unit")?,
                balance: amount(row, "balance")?,
                sum: amount(row, "sum")?,
                lots_agree: row.get("lots_agree")?,
            })
        };
        self.sql().all(&SUMS, &params![account, unit, limit]).await?.iter().map(check).collect()
    }

    pub async fn entries_of_event(&mut self, event_id: &str, limit: usize) -> Result<Vec<EntryRecord>> {
        self.sql().all(&ENTRIES_OF_EVENT, &params![event_id, limit]).await?.iter().map(entry).collect()
    }

    pub async fn balances(&mut self, account: &str, limit: usize) -> Result<Vec<Balance>> {
        self.sql().all(&BALANCES, &params![account, limit]).await?.iter().map(balance).collect()
    }
}

/// A column of steps, in a row that has their `decimals`.
pub(super) fn amount(row: &Row, column: &str) -> Result<Amount> {
    Ok(Amount::of_steps(row.get(column)?, row.get("decimals")?))
}

pub(super) fn balance(row: &Row) -> Result<Balance> {
    Ok(Balance { account: row.get("account")?, unit: row.get("unit")?, balance: amount(row, "balance")? })
}

pub(super) fn entry(row: &Row) -> Result<EntryRecord> {
    Ok(EntryRecord {
        id: row.get("id")?,
        created_at: row.get("created_at")?,
        account: row.get("account")?,
        unit: row.get("unit")?,
        amount: amount(row, "amount")?,
        origin: row.get("origin")?,
        kind: row.maybe("type")?,
        event_id: row.maybe("event_id")?,
        subject: row.maybe("subject")?,
        run: row.maybe("run")?,
        expires_at: row.maybe("expires_at")?,
        memo: row.maybe("memo")?,
        counterpart: row.maybe("counterpart")?,
        of_type: row.maybe("of_type")?,
        of_event_id: row.maybe("of_event_id")?,
    })
}

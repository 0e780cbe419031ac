//! Reading the ledger.

use crate::error::Result;
use crate::model::ledger::{self, Run, Total};
use crate::model::records::{Balance, BalanceCheck, EntryRecord, LedgerName};
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("ledger.sql": BALANCE, LATEST_RUN, ENTRIES, ENTRIES_BACK, LEDGER_NAMES, SUMS);
statements!("overview.sql": ENTRIES_OF_EVENT, BALANCES);

impl dyn Operations {
    pub async fn balance(&mut self, account: &str, unit: &str) -> Result<i64> {
        ledger::check_account(account, unit)?;
        self.sql().one(&BALANCE, &params![account, unit]).await?.get("balance")
    }

    pub async fn latest_run(&mut self, of: &Total) -> Result<Option<Run>> {
        let row = self.sql().first(&LATEST_RUN, &params![&of.account, &of.unit, &of.subject]).await?;
        row.map(|row| Ok(Run { number: row.get("run")?, total: row.get("total")? })).transpose()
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
                balance: row.get("balance")?,
                sum: row.get("sum")?,
            })
        };
        self.sql().all(&SUMS, &params![account, unit, limit]).await?.iter().map(check).collect()
    }

    pub async fn entries_of_event(&mut self, event_id: &str, limit: usize) -> Result<Vec<EntryRecord>> {
        self.sql().all(&ENTRIES_OF_EVENT, &params![event_id, limit]).await?.iter().map(entry).collect()
    }

    pub async fn balances(&mut self, account: &str, limit: usize) -> Result<Vec<Balance>> {
        let balance = |row: &Row| {
            Ok(Balance { account: row.get("account")?, unit: row.get("unit")?, balance: row.get("balance")? })
        };
        self.sql().all(&BALANCES, &params![account, limit]).await?.iter().map(balance).collect()
    }
}

fn entry(row: &Row) -> Result<EntryRecord> {
    Ok(EntryRecord {
        id: row.get("id")?,
        created_at: row.get("created_at")?,
        account: row.get("account")?,
        unit: row.get("unit")?,
        amount: row.get("amount")?,
        origin: row.get("origin")?,
        kind: row.maybe("type")?,
        event_id: row.maybe("event_id")?,
        subject: row.maybe("subject")?,
        run: row.maybe("run")?,
    })
}

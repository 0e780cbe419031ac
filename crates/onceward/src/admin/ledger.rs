//! The ledger, for operators.

use super::{Admin, Balance, BalanceCheck, EntryRecord, LedgerName, MAX_PAGE, Operator};
use crate::error::{Error, Result};
use crate::model::ledger::{
    Entry, Movement, Posted, Recomputed, Reversed, Total, check_account, check_identity,
};
use crate::model::text::{self, MAX_ID, MAX_MESSAGE};

/// What recomputing one total did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Recomputation {
    /// Whether a difference was posted.
    pub result: Recomputed,
    /// The subject's total beforehand.
    pub before: i64,
}

/// What an operator's entry did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Posting {
    /// Whether it was posted.
    pub result: Posted,
    /// The account's balance afterwards.
    pub balance: i64,
}

impl Admin {
    /// The account's balance in this unit.
    pub async fn balance(&self, account: &str, unit: &str) -> Result<i64> {
        self.read().await?.balance(account, unit).await
    }

    /// The account's balance in each unit that it has used, for up to [`MAX_PAGE`] units.
    pub async fn balances(&self, account: &str) -> Result<Vec<Balance>> {
        text::check("account", account, MAX_ID)?;
        self.read().await?.balances(account, MAX_PAGE).await
    }

    /// Like [`entries`](Self::entries), newest first.
    pub async fn latest_entries(
        &self,
        account: &str,
        unit: &str,
        after: i64,
        limit: usize,
    ) -> Result<Vec<EntryRecord>> {
        check_account(account, unit)?;
        let before = if after == 0 { i64::MAX } else { after };
        self.read().await?.entries_back(account, unit, before, limit.min(MAX_PAGE)).await
    }

    /// The account's entries in this unit, oldest first, from after the id `after`; 0 is the start.
    pub async fn entries(
        &self,
        account: &str,
        unit: &str,
        after: i64,
        limit: usize,
    ) -> Result<Vec<EntryRecord>> {
        check_account(account, unit)?;
        self.read().await?.entries(account, unit, after, limit.min(MAX_PAGE)).await
    }

    /// Each balance with the sum of its entries, starting after the record `after`. This blocks no writer.
    pub async fn check_balances(
        &self,
        after: Option<&BalanceCheck>,
        limit: usize,
    ) -> Result<Vec<BalanceCheck>> {
        self.read().await?.balance_checks(after, limit.min(MAX_PAGE)).await
    }

    /// The names of all balances and of the subjects in each, in order, starting after the record `after`.
    pub async fn ledger_names(&self, after: Option<&LedgerName>, limit: usize) -> Result<Vec<LedgerName>> {
        self.read().await?.ledger_names(after, limit.min(MAX_PAGE)).await
    }

    /// [`ledger::post`](crate::ledger::post), with a row in the audit log.
    pub async fn post(&self, entry: Entry, by: &Operator) -> Result<Posting> {
        let entry = entry.checked()?;
        let Movement { account, unit, amount } = &entry.movement;
        let mut session = self.write().await?;
        let result = session.post(&entry).await?;
        let balance = session.balance(account, unit).await?;
        let detail = format!("{amount} {unit} to {account}: {result}");
        self.commit(session, by, "ledger.post", &format!("{}:{}", entry.kind, entry.event_id), &detail)
            .await?;
        Ok(Posting { result, balance })
    }

    /// [`ledger::reverse`](crate::ledger::reverse), with a row in the audit log.
    pub async fn reverse(&self, kind: &str, event_id: &str, by: &Operator) -> Result<Reversed> {
        check_identity(kind, event_id)?;
        let mut session = self.write().await?;
        let result = session.reverse(kind, event_id).await?;
        self.commit(session, by, "ledger.reverse", &format!("{kind}:{event_id}"), &result.to_string())
            .await?;
        Ok(result)
    }

    /// [`ledger::recompute`](crate::ledger::recompute) for up to [`MAX_PAGE`] totals, in one transaction
    /// that locks their accounts. `source` says in the audit log where the totals came from.
    pub async fn recompute(
        &self,
        totals: &[Total],
        source: &str,
        by: &Operator,
    ) -> Result<Vec<Recomputation>> {
        text::check("source", source, MAX_MESSAGE)?;
        if totals.len() > MAX_PAGE {
            return Err(Error::invalid(format_args!("one call takes at most {MAX_PAGE} totals")));
        }
        totals.iter().try_for_each(Total::check)?;
        // Accounts are always locked in the same order, so that two calls cannot deadlock.
        let mut sorted = Vec::from_iter(totals.iter().enumerate());
        sorted.sort_by_key(|(_, total)| (&total.account, &total.unit));
        let mut session = self.write().await?;
        let mut changes = vec![Recomputation { result: Recomputed::Unchanged, before: 0 }; totals.len()];
        for (place, total) in sorted {
            let before = session.latest_run(total).await?.map_or(0, |run| run.total);
            let result = session.recompute(total).await;
            changes[place] =
                Recomputation { result: result.map_err(|error| error.context(&total.account))?, before };
        }
        let posted = changes.iter().filter(|change| change.result == Recomputed::Posted).count();
        let detail = format!("{posted} of {} totals changed", totals.len());
        self.commit(session, by, "ledger.recompute", source, &detail).await?;
        Ok(changes)
    }
}

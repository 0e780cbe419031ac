//! The ledger, for operators.

use super::{Admin, Balance, BalanceCheck, EntryRecord, LedgerName, MAX_PAGE, Operator};
use crate::error::{Error, Result};
use crate::model::ledger::{
    Amount, Call, Entry, Posted, Recomputed, Reversed, Total, check_identity, check_unit,
};
use crate::model::text::{self, MAX_ID, MAX_MESSAGE};
use crate::store::operations::IfMissing;

/// What recomputing one total did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Recomputation {
    /// Whether a difference was posted.
    pub result: Recomputed,
    /// The subject's total beforehand.
    pub before: Amount,
}

/// What an operator's entry did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Posting {
    /// Whether it was posted.
    pub result: Posted,
    /// The account's balance afterwards; for a transfer, the giver's. `None` for a refund.
    pub balance: Option<Amount>,
}

impl Admin {
    /// The account's balance in this unit. It is an error if that is a fraction.
    pub async fn balance(&self, account: &str, unit: &str) -> Result<i64> {
        self.exact_balance(account, unit).await?.in_steps(0, "balance", unit)
    }

    /// [`balance`](Self::balance), for a unit with decimal places.
    pub async fn exact_balance(&self, account: &str, unit: &str) -> Result<Amount> {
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
        self.expire(account, unit).await?;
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
        self.expire(account, unit).await?;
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
        let mut session = self.write().await?;
        let (result, unit) = (session.post(&entry).await?, &entry.unit);
        let balance = match entry.accounts().next() {
            Some(account) => Some(session.balance(account, unit).await?),
            None => None,
        };
        let (action, detail) = match &entry.call {
            Call::Post { account, amount } => {
                ("ledger.post", format!("{amount} {unit} to {account}: {result}"))
            }
            Call::Transfer { from, to, amount } => {
                ("ledger.transfer", format!("{amount} {unit} from {from} to {to}: {result}"))
            }
            Call::Refund { of_kind, of_event_id, amount } => {
                ("ledger.refund", format!("{amount} of {of_kind}:{of_event_id}: {result}"))
            }
            Call::Reverse => ("ledger.reverse", result.to_string()),
        };
        self.commit(session, by, action, &format!("{}:{}", entry.kind, entry.event_id), &detail).await?;
        Ok(Posting { result, balance })
    }

    /// Forgets a reversal that waits for its post, so that the post will count.
    pub async fn withdraw_reversal(&self, kind: &str, event_id: &str, by: &Operator) -> Result<()> {
        check_identity(kind, event_id)?;
        let mut session = self.write().await?;
        if !session.withdraw_reversal(kind, event_id).await? {
            return Err(Error::not_found(format_args!("no reversal waits for the post {kind}:{event_id}")));
        }
        self.commit(session, by, "ledger.withdraw", &format!("{kind}:{event_id}"), "").await
    }

    /// [`ledger::declare_unit`](crate::ledger::declare_unit), with a row in the audit log.
    pub async fn declare_unit(&self, unit: &str, decimals: u32, by: &Operator) -> Result<()> {
        check_unit(unit, decimals)?;
        let mut session = self.write().await?;
        session.declare_unit(unit, decimals).await?;
        self.commit(session, by, "ledger.declare_unit", unit, &format!("decimal places: {decimals}")).await
    }

    /// [`ledger::reverse`](crate::ledger::reverse), with a row in the audit log. A missing entry is not remembered, since its
    /// name may be mistyped.
    pub async fn reverse(&self, kind: &str, event_id: &str, by: &Operator) -> Result<Reversed> {
        check_identity(kind, event_id)?;
        let mut session = self.write().await?;
        let result = session.reverse(kind, event_id, IfMissing::DoNothing).await?;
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
        let mut session = self.write().await?;
        let changes = session.recompute_all(&Vec::from_iter(totals)).await?;
        let changes =
            Vec::from_iter(changes.into_iter().map(|(result, before)| Recomputation { result, before }));
        let posted = changes.iter().filter(|change| change.result == Recomputed::Posted).count();
        let detail = format!("{posted} of {} totals changed", totals.len());
        self.commit(session, by, "ledger.recompute", source, &detail).await?;
        Ok(changes)
    }
}

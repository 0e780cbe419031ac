//! Statements, expiries and totals, for operators and for finance.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::{Admin, EarlyReversal, EntryRecord, Lot, MAX_PAGE, Owed, StatementLine};
use crate::error::Result;
use crate::model::ledger::{Amount, check_account};

/// Which lots to list. The default is all that have points left.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LotFilter {
    /// Only this account's.
    pub account: Option<String>,
    /// Only those in this unit.
    pub unit: Option<String>,
    /// Only those that expire within this time.
    pub within: Option<Duration>,
}

impl Admin {
    /// The account's entries, newest first, each with the balance that it left. For the next page, `after` is the last
    /// line's id and the balance before that line.
    pub async fn statement(
        &self,
        account: &str,
        unit: &str,
        after: Option<(i64, Amount)>,
        limit: usize,
    ) -> Result<Vec<StatementLine>> {
        self.expire(account, unit).await?;
        self.read().await?.statement(account, unit, after, limit.min(MAX_PAGE)).await
    }

    /// Lots by account, unit and expiry, from after the lot with the id `after`; 0 is the start.
    pub async fn lots(&self, filter: &LotFilter, after: i64, limit: usize) -> Result<Vec<Lot>> {
        let names = [filter.account.as_deref(), filter.unit.as_deref()];
        self.read().await?.lots(names, filter.within, after, limit.min(MAX_PAGE)).await
    }

    /// What all accounts held at `time`, or hold now, in each unit. For a time to come, it is what will not have expired.
    pub async fn owed(&self, time: Option<SystemTime>) -> Result<Vec<Owed>> {
        let (mut by_unit, mut last) = (BTreeMap::<_, Owed>::new(), None);
        loop {
            let mut page =
                self.read().await?.balances_at(time.map(Into::into), last.as_ref(), MAX_PAGE).await?;
            for held in &page {
                let total = by_unit.entry(held.unit.clone()).or_default();
                match held.balance {
                    debt if debt.is_negative() => total.debts = total.debts + debt,
                    owed => {
                        (total.owed, total.accounts) =
                            (total.owed + owed, total.accounts + i64::from(owed != 0))
                    }
                }
            }
            last = page.pop();
            if last.is_none() {
                return Ok(by_unit.into_iter().map(|(unit, total)| Owed { unit, ..total }).collect());
            }
        }
    }

    /// Every account's entries, in the order of their ids, from after the id `after`; 0 is the start.
    pub async fn all_entries(&self, after: i64, limit: usize) -> Result<Vec<EntryRecord>> {
        if after == 0 {
            self.db.expire_points().await?;
        }
        self.read().await?.all_entries(after, limit.min(MAX_PAGE)).await
    }

    /// The reversals that wait for their posts, from after the id `after`; 0 is the start.
    pub async fn early_reversals(&self, after: i64, limit: usize) -> Result<Vec<EarlyReversal>> {
        self.read().await?.early_reversals(after, limit.min(MAX_PAGE)).await
    }

    /// The decimal places of each unit that has declared any.
    pub async fn units(&self) -> Result<BTreeMap<String, u32>> {
        self.read().await?.units().await
    }

    /// Writes the account's due expiries, so that its entries add up to its balance.
    pub(super) async fn expire(&self, account: &str, unit: &str) -> Result<()> {
        check_account(account, unit)?;
        if !self.read().await?.has_expired(account, unit).await? {
            return Ok(());
        }
        let mut session = self.write().await?;
        session.expire_account(account, unit).await?;
        session.commit().await
    }
}

//! Reading the ledger: an account's entries, the names in use, and whether balances agree with theirs.

use serde::Serialize;

use super::connection::Connection;
use super::statement::statements;
use super::value::{Row, params};
use crate::error::Result;
use crate::model::time::Time;

statements!("ledger.sql": ENTRIES, LEDGER_NAMES, SUMS);

/// An entry that moved a balance.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EntryRecord {
    /// Rises with each entry of an account.
    pub id: i64,
    /// When it was appended.
    pub created_at: Time,
    /// Whose it is.
    pub account: String,
    /// What is counted.
    pub unit: String,
    /// Negative for a debit.
    pub amount: i64,
    /// `post`, `reversal` or `recompute`.
    pub origin: String,
    /// The type of a post, or of the post that a reversal undoes.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The event id of that post.
    pub event_id: Option<String>,
    /// What a recompute was about.
    pub subject: Option<String>,
    /// The run of a recompute.
    pub run: Option<i64>,
}

/// A balance beside the sum of its entries.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BalanceCheck {
    /// Whose it is.
    pub account: String,
    /// What is counted.
    pub unit: String,
    /// As stored.
    pub balance: i64,
    /// As the entries add up. It differs only if the tables were changed by hand.
    pub sum: i64,
}

/// What a balance goes by, or a subject's total in it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LedgerName {
    /// Whose it is.
    pub account: String,
    /// What is counted.
    pub unit: String,
    /// `None` for the balance itself.
    pub subject: Option<String>,
}

pub(crate) async fn names(
    db: &mut dyn Connection,
    after: Option<&LedgerName>,
    limit: usize,
) -> Result<Vec<LedgerName>> {
    let (account, unit) = after.map_or(("", ""), |last| (&last.account, &last.unit));
    let subject = after.and_then(|last| last.subject.as_deref()).unwrap_or_default();
    let name = |row: &Row| {
        let subject = Some(row.get::<String>("subject")?).filter(|subject| !subject.is_empty());
        Ok(LedgerName { account: row.get("account")?, unit: row.get("unit")?, subject })
    };
    db.all(&LEDGER_NAMES, &params![account, unit, subject, limit]).await?.iter().map(name).collect()
}

pub(crate) async fn entries(
    db: &mut dyn Connection,
    account: &str,
    unit: &str,
    after: i64,
    limit: usize,
) -> Result<Vec<EntryRecord>> {
    db.all(&ENTRIES, &params![account, unit, after, limit]).await?.iter().map(entry).collect()
}

pub(crate) async fn sums(
    db: &mut dyn Connection,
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
    db.all(&SUMS, &params![account, unit, limit]).await?.iter().map(check).collect()
}

pub(super) fn entry(row: &Row) -> Result<EntryRecord> {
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

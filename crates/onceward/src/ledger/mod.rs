//! An append-only ledger. A balance moves in the same transaction as its entry.
//!
//! ```
//! use onceward::{Entry, ledger};
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
//!
//! let balance = db.transaction(async |mut tx| {
//!     let entry = Entry::new("point", "evt-order-paid-10042").credit("user-100", 120);
//!     assert!(ledger::post(&mut tx, entry.clone()).await?.is_posted());
//!     assert_eq!(ledger::post(&mut tx, entry).await?, ledger::Posted::Duplicate);
//!     ledger::balance(&mut tx, "user-100", ledger::DEFAULT_UNIT).await
//! }).await?;
//! assert_eq!(balance, 120);
//! # Ok(()) }
//! ```

use crate::error::Result;
pub use crate::model::ledger::{Amount, DEFAULT_UNIT, Entry, Posted, Recomputed, Reversed, Total};
use crate::model::ledger::{check_identity, check_unit};
use crate::store::operations::IfMissing;
use crate::store::tx::{Transaction, operations};

/// Appends a credit, a debit, a refund or a transfer, unless its type and event id have been seen or it would overdraw the account.
///
/// A refusal is remembered, so the entry is still refused when it comes again after a top-up.
pub async fn post(tx: &mut impl Transaction, entry: Entry) -> Result<Posted> {
    operations(tx).await?.post(&entry.checked()?).await
}

/// Undoes the entry with this type and event id, once, even if that takes the balance below zero.
///
/// If the entry has not come yet, the reversal is remembered, provided that the transaction commits.
pub async fn reverse(tx: &mut impl Transaction, kind: &str, event_id: &str) -> Result<Reversed> {
    check_identity(kind, event_id)?;
    operations(tx).await?.reverse(kind, event_id, IfMissing::Remember).await
}

/// Appends the difference that makes the entries of the subject add up to `total`, even if that takes the balance below
/// zero. A job that uses this can be run again, with a corrected formula too.
pub async fn recompute(tx: &mut impl Transaction, total: Total) -> Result<Recomputed> {
    total.check()?;
    operations(tx).await?.recompute(&total).await
}

/// The account's unexpired points in this unit. It is 0 if there are none, and an error if they are a fraction.
pub async fn balance(tx: &mut impl Transaction, account: &str, unit: &str) -> Result<i64> {
    exact_balance(tx, account, unit).await?.in_steps(0, "balance", unit)
}

/// [`balance`], for a unit with decimal places.
pub async fn exact_balance(tx: &mut impl Transaction, account: &str, unit: &str) -> Result<Amount> {
    operations(tx).await?.balance(account, unit).await
}

/// Lets a unit's amounts have from 1 to 9 decimal places. This fails if the unit is in use with another number.
pub async fn declare_unit(tx: &mut impl Transaction, unit: &str, decimals: u32) -> Result<()> {
    check_unit(unit, decimals)?;
    operations(tx).await?.declare_unit(unit, decimals).await
}

//! Ledger entries, and whether one may be posted.
//!
//! On PostgreSQL, `onceward.post` makes the same decision; one test suite holds both to it.

use serde::Serialize;

use super::text::{self, MAX_EVENT_ID, MAX_ID, MAX_NAME};
use crate::error::{Error, Result};

/// The unit of an entry that names none.
pub const DEFAULT_UNIT: &str = "points";

/// A movement on one account, identified by its type and event id.
#[derive(Clone, Debug)]
#[must_use]
pub struct Entry {
    kind: String,
    event_id: String,
    account: String,
    unit: String,
    amount: Result<i64>,
}

impl Entry {
    /// Starts an entry. [`credit`](Self::credit), [`debit`](Self::debit) or
    /// [`amount`](Self::amount) completes it.
    pub fn new(kind: impl Into<String>, event_id: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            event_id: event_id.into(),
            account: String::new(),
            unit: DEFAULT_UNIT.to_owned(),
            amount: Err(Error::invalid("the entry has no account and amount")),
        }
    }

    /// Adds `amount` to the account. Posting fails if it is negative.
    pub fn credit(self, account: impl Into<String>, amount: i64) -> Self {
        Self { account: account.into(), amount: not_negative("credit", amount), ..self }
    }

    /// Takes `amount` from the account. Posting fails if it is negative.
    pub fn debit(self, account: impl Into<String>, amount: i64) -> Self {
        let amount = not_negative("debit", amount).map(|amount| -amount);
        Self { account: account.into(), amount, ..self }
    }

    /// Credits the account if `amount` is positive, and debits it if negative.
    pub fn amount(self, account: impl Into<String>, amount: i64) -> Self {
        Self { account: account.into(), amount: Ok(amount), ..self }
    }

    /// What is counted. The default is `points`.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    pub(crate) fn checked(self) -> Result<NewEntry> {
        let Self { kind, event_id, account, unit, amount } = self;
        let amount = amount?;
        text::check("entry type", &kind, MAX_NAME)?;
        text::check("event id", &event_id, MAX_EVENT_ID)?;
        check_account(&account, &unit)?;
        Ok(NewEntry { kind, event_id, movement: Movement { account, unit, amount } })
    }
}

fn not_negative(what: &str, amount: i64) -> Result<i64> {
    match amount {
        0.. => Ok(amount),
        _ => Err(Error::invalid(format_args!("a {what} cannot be negative, but is {amount}"))),
    }
}

pub(crate) fn check_account(account: &str, unit: &str) -> Result<()> {
    text::check("account", account, MAX_ID)?;
    text::check("unit", unit, MAX_NAME)
}

#[derive(Debug)]
pub(crate) struct NewEntry {
    pub kind: String,
    pub event_id: String,
    pub movement: Movement,
}

#[derive(Debug, Eq, PartialEq)]
pub(crate) struct Movement {
    pub account: String,
    pub unit: String,
    pub amount: i64,
}

/// What posting an entry did.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[must_use = "the entry may have been refused"]
#[non_exhaustive]
pub enum Posted {
    /// The balance moved.
    Posted,
    /// The same entry was posted before.
    Duplicate,
    /// This type and event id were used with another account, unit or amount.
    Conflict,
    /// The balance was too low, now or when the entry first came.
    Refused,
}

impl Posted {
    /// Whether this call moved the balance.
    pub fn is_posted(self) -> bool {
        self == Self::Posted
    }
}

/// The verdict on an entry whose type and event id have been seen.
pub(crate) fn judge_repeat(new: &Movement, first: &Movement, first_refused: bool) -> Posted {
    match (new == first, first_refused) {
        (false, _) => Posted::Conflict,
        (true, true) => Posted::Refused,
        (true, false) => Posted::Duplicate,
    }
}

/// The verdict on an entry that comes for the first time.
pub(crate) fn judge_new(amount: i64, balance: i64) -> Result<Posted> {
    match i128::from(balance) + i128::from(amount) {
        ..0 if amount < 0 => Ok(Posted::Refused),
        next if next > i64::MAX.into() => Err(Error::invalid("the balance would not fit in 64 bits")),
        _ => Ok(Posted::Posted),
    }
}

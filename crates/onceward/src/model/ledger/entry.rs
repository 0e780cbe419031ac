//! One call to the ledger, as a user states it.

use std::time::SystemTime;

use super::amount::{Amount, MAX_DECIMALS};
use crate::error::{Error, Result};
use crate::model::text::{self, MAX_EVENT_ID, MAX_ID, MAX_NAME};
use crate::model::time::Time;

/// The unit of an entry that names none.
pub const DEFAULT_UNIT: &str = "points";
const MAX_MEMO: usize = 1000;
/// The years 2000 to 9999. An earlier time is a mistake, such as seconds taken for milliseconds.
const EXPIRIES: std::ops::RangeInclusive<Time> = Time(946_684_800_000)..=Time(253_402_128_000_000);

/// A credit, a debit, a refund or a transfer, identified by its type and event id.
#[derive(Clone, Debug)]
#[must_use]
pub struct Entry {
    kind: String,
    event_id: String,
    call: Result<Call>,
    unit: String,
    may_overdraw: bool,
    expires_at: Option<Time>,
    memo: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Call {
    Post {
        account: String,
        amount: Amount,
    },
    Transfer {
        from: String,
        to: String,
        amount: Amount,
    },
    Refund {
        of_kind: String,
        of_event_id: String,
        amount: Amount,
    },
    /// Of the entry with the same type and event id.
    Reverse,
}

/// An entry that has been checked against the limits of every store.
#[derive(Debug)]
pub(crate) struct NewEntry {
    pub kind: String,
    pub event_id: String,
    pub call: Call,
    pub unit: String,
    pub may_overdraw: bool,
    pub expires_at: Option<Time>,
    pub memo: Option<String>,
}

impl Entry {
    /// Starts an entry. [`credit`](Self::credit), [`debit`](Self::debit), [`amount`](Self::amount),
    /// [`refund`](Self::refund) or [`transfer`](Self::transfer) completes it.
    pub fn new(kind: impl Into<String>, event_id: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            event_id: event_id.into(),
            call: Err(Error::invalid("the entry has no account and amount")),
            unit: DEFAULT_UNIT.to_owned(),
            may_overdraw: false,
            expires_at: None,
            memo: None,
        }
    }

    /// Adds `amount` to the account. Posting fails if it is negative.
    pub fn credit(self, account: impl Into<String>, amount: impl Into<Amount>) -> Self {
        let post = |amount| Call::Post { account: account.into(), amount };
        Self { call: not_negative("credit", amount.into()).map(post), ..self }
    }

    /// Takes `amount` from the account, starting with the points that expire soonest. Posting fails if it is negative.
    pub fn debit(self, account: impl Into<String>, amount: impl Into<Amount>) -> Self {
        let post = |amount| Call::Post { account: account.into(), amount: Amount::default() - amount };
        Self { call: not_negative("debit", amount.into()).map(post), ..self }
    }

    /// Credits the account if `amount` is positive, and debits it if negative.
    pub fn amount(self, account: impl Into<String>, amount: impl Into<Amount>) -> Self {
        Self { call: Ok(Call::Post { account: account.into(), amount: amount.into() }), ..self }
    }

    /// Undoes a positive `amount` of an earlier credit, debit or transfer, in that entry's unit.
    pub fn refund(
        self,
        of_kind: impl Into<String>,
        of_event_id: impl Into<String>,
        amount: impl Into<Amount>,
    ) -> Self {
        let refund =
            |amount| Call::Refund { of_kind: of_kind.into(), of_event_id: of_event_id.into(), amount };
        Self { call: positive(amount.into()).map(refund), ..self }
    }

    /// Moves a positive `amount` between two accounts. The points keep their expiry.
    pub fn transfer(self, from: impl Into<String>, to: impl Into<String>, amount: impl Into<Amount>) -> Self {
        let transfer = |amount| Call::Transfer { from: from.into(), to: to.into(), amount };
        Self { call: positive(amount.into()).map(transfer), ..self }
    }

    /// What is counted. The default is `points`.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    /// When a credit's points expire. For a refund, the new expiry of points that would return to an expired lot.
    pub fn expires_at(self, time: SystemTime) -> Self {
        Self { expires_at: Some(time.into()), ..self }
    }

    /// A note of up to 1,000 bytes, for statements. It is kept for ever.
    pub fn memo(self, memo: impl Into<String>) -> Self {
        Self { memo: Some(memo.into()).filter(|memo| !memo.is_empty()), ..self }
    }

    /// Posts a debit even if the balance goes below zero. This is for recording what has already happened elsewhere, such
    /// as a refund that may arrive before its payment.
    pub fn allow_overdraft(self) -> Self {
        Self { may_overdraw: true, ..self }
    }

    pub(crate) fn reversal(self) -> Self {
        Self { call: Ok(Call::Reverse), ..self }
    }

    pub(crate) fn checked(self) -> Result<NewEntry> {
        let Self { kind, event_id, call, unit, may_overdraw, expires_at, memo } = self;
        let call = call?;
        check_identity(&kind, &event_id)?;
        memo.iter().try_for_each(|memo| text::check("memo", memo, MAX_MEMO))?;
        let may_expire = match &call {
            Call::Post { account, amount } => check_account(account, &unit).map(|()| !amount.is_negative()),
            Call::Transfer { from, to, .. } if from == to => {
                Err(Error::invalid("a transfer needs two different accounts"))
            }
            Call::Transfer { .. } if may_overdraw => {
                Err(Error::invalid("a transfer cannot overdraw an account"))
            }
            Call::Transfer { from, to, .. } => {
                check_account(from, &unit).and(check_account(to, &unit)).map(|()| false)
            }
            Call::Refund { of_kind, of_event_id, .. } => check_identity(of_kind, of_event_id).map(|()| true),
            Call::Reverse => Ok(false),
        }?;
        match expires_at {
            Some(_) if !may_expire => Err(Error::invalid("only a credit or a refund can have an expires_at")),
            Some(time) if !EXPIRIES.contains(&time) => {
                Err(Error::invalid("expires_at must be in the years 2000 to 9999; leave it out for never"))
            }
            _ => Ok(NewEntry { kind, event_id, call, unit, may_overdraw, expires_at, memo }),
        }
    }
}

impl NewEntry {
    /// The accounts that it names itself.
    pub fn accounts(&self) -> impl Iterator<Item = &str> {
        let named = match &self.call {
            Call::Post { account, .. } => [Some(account), None],
            Call::Transfer { from, to, .. } => [Some(from), Some(to)],
            Call::Refund { .. } | Call::Reverse => [None, None],
        };
        named.into_iter().flatten().map(String::as_str)
    }
}

fn not_negative(what: &str, amount: Amount) -> Result<Amount> {
    match amount.is_negative() {
        false => Ok(amount),
        true => Err(Error::invalid(format_args!("a {what} cannot be negative, but is {amount}"))),
    }
}

fn positive(amount: Amount) -> Result<Amount> {
    match amount.is_negative() || amount == 0 {
        false => Ok(amount),
        true => Err(Error::invalid(format_args!("the amount must be positive, but is {amount}"))),
    }
}

pub(crate) fn check_identity(kind: &str, event_id: &str) -> Result<()> {
    text::check("entry type", kind, MAX_NAME)?;
    text::check("event id", event_id, MAX_EVENT_ID)
}

pub(crate) fn check_account(account: &str, unit: &str) -> Result<()> {
    text::check("account", account, MAX_ID)?;
    text::check("unit", unit, MAX_NAME)
}

pub(crate) fn check_unit(unit: &str, decimals: u32) -> Result<()> {
    match decimals {
        1..=MAX_DECIMALS => text::check("unit", unit, MAX_NAME),
        _ => Err(Error::invalid(format_args!("a unit may have from 1 to {MAX_DECIMALS} decimal places"))),
    }
}

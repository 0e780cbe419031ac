//! Plain entries: credits and debits of whole amounts, with no expiry or memo. Many are judged and written at once.

use std::collections::HashMap;

use super::amount::check_room;
use super::entry::{Call, NewEntry};
use super::results::Posted;
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct PlainEntry<'a> {
    pub kind: &'a str,
    pub event_id: &'a str,
    pub movement: Movement<'a>,
    pub may_overdraw: bool,
}

impl<'a> PlainEntry<'a> {
    pub fn of(entry: &'a NewEntry) -> Option<Self> {
        let NewEntry {
            kind,
            event_id,
            call: Call::Post { account, amount },
            unit,
            may_overdraw,
            expires_at: None,
            memo: None,
        } = entry
        else {
            return None;
        };
        let movement = Movement { account, unit, amount: amount.whole()? };
        Some(Self { kind, event_id, movement, may_overdraw: *may_overdraw })
    }
}

#[derive(Debug, Eq, PartialEq)]
pub(crate) struct Movement<'a> {
    pub account: &'a str,
    pub unit: &'a str,
    pub amount: i64,
}

impl<'a> Movement<'a> {
    pub fn account_and_unit(&self) -> (&'a str, &'a str) {
        (self.account, self.unit)
    }
}

/// The entry that first used a type and event id.
#[derive(Debug)]
pub(crate) struct StoredEntry {
    /// Its account, unit and amount. `None` for a refund or a transfer.
    pub movement: Option<(String, String, i64)>,
    pub refused: bool,
}

/// The result of each entry, in order. If one is refused or in conflict, the rest of its group get `None`, and move no
/// balance. `stored` has an item for each entry, and `balances` one for each account and unit.
pub(crate) fn judge_groups<'a>(
    groups: &[Vec<PlainEntry<'a>>],
    stored: &[Option<StoredEntry>],
    mut balances: HashMap<(&'a str, &'a str), i64>,
) -> Result<Vec<Option<Posted>>> {
    let mut results = Vec::with_capacity(stored.len());
    for group in groups {
        let start = results.len();
        results.resize(start + group.len(), None);
        for (place, entry @ PlainEntry { movement, .. }) in (start..).zip(group) {
            let balance = balances.entry(movement.account_and_unit()).or_default();
            let result = match &stored[place] {
                Some(first) => judge_repeat(movement, first),
                None => judge_new(entry, *balance)?,
            };
            results[place] = Some(result);
            match result {
                Posted::Posted => *balance += movement.amount,
                Posted::Duplicate => {}
                _ => {
                    for (earlier, PlainEntry { movement, .. }) in
                        results[start..place].iter_mut().zip(group).rev()
                    {
                        if earlier.take() == Some(Posted::Posted) {
                            *balances.entry(movement.account_and_unit()).or_default() -= movement.amount;
                        }
                    }
                    break;
                }
            }
        }
    }
    Ok(results)
}

/// The result for an entry whose type and event id have been used.
fn judge_repeat(new: &Movement<'_>, first: &StoredEntry) -> Posted {
    match (
        first
            .movement
            .as_ref()
            .is_some_and(|(account, unit, amount)| *new == Movement { account, unit, amount: *amount }),
        first.refused,
    ) {
        (false, _) => Posted::Conflict,
        (true, true) => Posted::Refused,
        (true, false) => Posted::Duplicate,
    }
}

/// The result for an entry that has not been seen before.
fn judge_new(entry: &PlainEntry<'_>, balance: i64) -> Result<Posted> {
    let amount = entry.movement.amount;
    if !entry.may_overdraw && amount < 0 && balance.checked_add(amount).is_none_or(|next| next < 0) {
        return Ok(Posted::Refused);
    }
    check_room(amount, balance).map(|()| Posted::Posted)
}

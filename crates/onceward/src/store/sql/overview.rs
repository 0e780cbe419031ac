//! Reads across tables for operators. None of them scans the history of effects, events or entries.

use serde::Serialize;

use super::books::{self, EntryRecord};
use super::connection::Connection;
use super::statement::statements;
use super::value::{Row, params};
use crate::error::Result;
use crate::model::effect::EffectState;
use crate::model::time::Time;

statements!("overview.sql": OPEN_EFFECTS, ERRORS, SET_ASIDE, ARRIVALS, ENTRIES_OF_EVENT, BALANCES);

pub(crate) struct OpenEffects {
    pub kind: String,
    pub state: EffectState,
    pub count: i64,
    pub waiting_since: Time,
}

/// Unfinished or failed effects of one provider that last met the same error.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ErrorGroup {
    /// Their state.
    pub state: EffectState,
    /// The first 200 characters of the error.
    pub error: String,
    /// How many they are.
    pub count: i64,
    /// When the oldest was first due.
    pub since: Time,
}

/// A consumer's mark on an event.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Arrival {
    /// Who handled it.
    pub consumer: String,
    /// The event.
    pub event_id: String,
    /// When.
    pub accepted_at: Time,
    /// Whether the handler refused it.
    pub refused: bool,
}

/// What an account holds in one unit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// The account.
    pub account: String,
    /// The unit.
    pub unit: String,
    /// The sum of its entries.
    pub balance: i64,
}

pub(crate) async fn open_effects(db: &mut dyn Connection) -> Result<Vec<OpenEffects>> {
    let group = |row: &Row| {
        Ok(OpenEffects {
            kind: row.get("type")?,
            state: row.get("state")?,
            count: row.get("count")?,
            waiting_since: row.get("waiting_since")?,
        })
    };
    db.all(&OPEN_EFFECTS, &[]).await?.iter().map(group).collect()
}

/// The largest groups first, each with its provider.
pub(crate) async fn errors(db: &mut dyn Connection) -> Result<Vec<(String, ErrorGroup)>> {
    let group = |row: &Row| {
        let group = ErrorGroup {
            state: row.get("state")?,
            error: row.get("error")?,
            count: row.get("count")?,
            since: row.get("since")?,
        };
        Ok((row.get("provider")?, group))
    };
    db.all(&ERRORS, &[]).await?.iter().map(group).collect()
}

/// How many events wait for an operator, by state.
pub(crate) async fn set_aside(db: &mut dyn Connection) -> Result<Vec<(String, i64)>> {
    db.all(&SET_ASIDE, &[]).await?.iter().map(|row| Ok((row.get("state")?, row.get("count")?))).collect()
}

pub(crate) async fn arrivals(db: &mut dyn Connection, event_id: &str, limit: usize) -> Result<Vec<Arrival>> {
    let arrival = |row: &Row| {
        Ok(Arrival {
            consumer: row.get("consumer")?,
            event_id: row.get("event_id")?,
            accepted_at: row.get("accepted_at")?,
            refused: row.get("refused")?,
        })
    };
    db.all(&ARRIVALS, &params![event_id, limit]).await?.iter().map(arrival).collect()
}

pub(crate) async fn entries_of_event(
    db: &mut dyn Connection,
    event_id: &str,
    limit: usize,
) -> Result<Vec<EntryRecord>> {
    db.all(&ENTRIES_OF_EVENT, &params![event_id, limit]).await?.iter().map(books::entry).collect()
}

pub(crate) async fn balances(db: &mut dyn Connection, account: &str, limit: usize) -> Result<Vec<Balance>> {
    let balance = |row: &Row| {
        Ok(Balance { account: row.get("account")?, unit: row.get("unit")?, balance: row.get("balance")? })
    };
    db.all(&BALANCES, &params![account, limit]).await?.iter().map(balance).collect()
}

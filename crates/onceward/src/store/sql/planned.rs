//! Many events' marks, entries and effects, written with a few statements.
//!
//! Only the usual case is handled. An overdraft, an entry or effect that exists, or a long wait for a
//! lock is an error, after which the caller rolls back and takes the events one at a time. Rows are
//! locked in sorted order, so that batches do not deadlock with each other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::connection::{Connection, Dialect};
use super::statement::statements;
use super::tallies::{self, Amounts};
use super::value::params;
use crate::error::{Error, Result};
use crate::model::effect::NewEffect;
use crate::model::ledger::{self, Movement, NewEntry};

statements!("planned.sql": MARK, READ_MARKS, TAKE_BALANCES, APPEND, LOCK_ORDERING_KEYS, ADD_EFFECTS, QUEUE);

/// An event and all that it writes.
#[derive(Debug)]
pub(crate) struct Planned {
    pub event_id: String,
    pub entries: Vec<NewEntry>,
    pub effects: Vec<NewEffect>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Arrival {
    First,
    Repeat,
    RepeatOfRefused,
}

/// Has the same result as receiving, posting and enqueueing for each of `events` in turn.
pub(crate) async fn write(
    db: &mut dyn Connection,
    consumer: &str,
    events: &[&Planned],
) -> Result<Vec<Arrival>> {
    let arrivals = mark(db, consumer, events).await?;
    let new = events.iter().zip(&arrivals).filter(|(_, arrival)| **arrival == Arrival::First);
    let new = Vec::from_iter(new.map(|(event, _)| *event));
    post(db, &Vec::from_iter(new.iter().flat_map(|event| &event.entries))).await?;
    enqueue(db, &Vec::from_iter(new.iter().flat_map(|event| &event.effects))).await?;
    let repeats = (events.len() - new.len()) as i64;
    tallies::add(db, &Amounts::from([((tallies::DUPLICATE_EVENTS, consumer), repeats)])).await?;
    Ok(arrivals)
}

async fn mark(db: &mut dyn Connection, consumer: &str, events: &[&Planned]) -> Result<Vec<Arrival>> {
    let ids = BTreeSet::from_iter(events.iter().map(|event| &event.event_id));
    let marked = db.batch(&MARK, ids.iter().map(|id| params![consumer, *id])).await?;
    let mut new: HashSet<String> = marked.iter().map(|row| row.get("event_id")).collect::<Result<_>>()?;

    let known = Vec::from_iter(ids.into_iter().filter(|id| !new.contains(*id)));
    let marks = db.batch(&READ_MARKS, known.iter().map(|id| params![consumer, *id])).await?;
    if marks.len() < known.len() {
        return Err(Error::refused("an event was marked for only a window"));
    }
    let mut refused = HashSet::<String>::new();
    for mark in marks {
        if mark.get("refused")? {
            refused.insert(mark.get("event_id")?);
        }
    }
    let arrival = |event: &&Planned| match &event.event_id {
        id if new.remove(id) => Arrival::First,
        id if refused.contains(id) => Arrival::RepeatOfRefused,
        _ => Arrival::Repeat,
    };
    Ok(events.iter().map(arrival).collect())
}

async fn post(db: &mut dyn Connection, entries: &[&NewEntry]) -> Result<()> {
    let mut changes = BTreeMap::<(&str, &str), i64>::new();
    for Movement { account, unit, amount } in entries.iter().map(|entry| &entry.movement) {
        let change = changes.entry((account, unit)).or_default();
        ledger::check_room(*amount, *change)?;
        *change += amount;
    }
    let rows = changes.iter().map(|((account, unit), change)| params![*account, *unit, *change]);
    let mut balances = HashMap::<(String, String), i64>::new();
    for row in db.batch(&TAKE_BALANCES, rows).await? {
        let (account, unit): (String, String) = (row.get("account")?, row.get("unit")?);
        // PostgreSQL moves a balance as it takes it. In SQLite, each entry's trigger will.
        let moved = if db.dialect() == Dialect::Postgres { changes[&(&*account, &*unit)] } else { 0 };
        balances.insert((account, unit), row.get::<i64>("balance")? - moved);
    }
    for Movement { account, unit, amount } in entries.iter().map(|entry| &entry.movement) {
        let balance = balances.entry((account.clone(), unit.clone())).or_default();
        if !ledger::judge_new(*amount, *balance)?.is_posted() {
            return Err(Error::refused("an entry would overdraw its account"));
        }
        *balance += amount;
    }
    let rows = entries.iter().map(|NewEntry { kind, event_id, movement }| {
        params![kind, event_id, &movement.account, &movement.unit, movement.amount]
    });
    db.batch(&APPEND, rows).await.map(drop)
}

async fn enqueue(db: &mut dyn Connection, effects: &[&NewEffect]) -> Result<()> {
    let rows = effects.iter().map(|effect| {
        params![
            &effect.key,
            &effect.kind,
            &effect.event_id,
            &effect.recipient,
            effect.ordering_key.as_ref(),
            effect.traceparent.as_ref(),
            &effect.payload,
            &effect.digest,
            effect.not_before,
            effect.delay
        ]
    });
    if db.dialect() == Dialect::Sqlite {
        return db.batch(&ADD_EFFECTS, rows).await.map(drop);
    }
    let ordering_keys = BTreeSet::from_iter(effects.iter().filter_map(|effect| effect.ordering_key.as_ref()));
    db.batch(&LOCK_ORDERING_KEYS, ordering_keys.into_iter().map(|key| params![key])).await?;
    let added = db.batch(&ADD_EFFECTS, rows).await?;
    let ids: HashMap<String, i64> =
        added.iter().map(|row| Ok((row.get("key")?, row.get("id")?))).collect::<Result<_>>()?;
    let rows = effects.iter().map(|NewEffect { key, kind, ordering_key, not_before, delay, .. }| {
        params![ids.get(key).copied(), kind, ordering_key.as_ref(), *not_before, *delay]
    });
    db.batch(&QUEUE, rows).await.map(drop)
}

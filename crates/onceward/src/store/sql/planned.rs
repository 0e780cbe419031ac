//! Many events' marks, entries and effects, written with a few statements.
//!
//! Only the usual case is handled. An overdraft, a conflict, an entry or effect that exists, or a long
//! wait for a lock is an error, after which the caller rolls back and takes the events one at a time.
//! Rows are locked in sorted order, so that batches do not deadlock with each other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::connection::{Connection, Dialect};
use super::inbox::Mark;
use super::statement::statements;
use super::tallies::{self, Amounts};
use super::value::params;
use crate::error::{Error, Result};
use crate::model::effect::NewEffect;
use crate::model::intent::Intent;
use crate::model::ledger::{self, Movement, NewEntry};

statements!("planned.sql": MARK, READ_MARKS, TAKE_BALANCES, APPEND, LOCK_ORDERING_KEYS, ADD_EFFECTS, QUEUE);

/// An event and all that it writes.
#[derive(Debug)]
pub(crate) struct Planned {
    pub event_id: String,
    pub intent: Intent,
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
    let mut firsts = BTreeMap::new();
    for event in events {
        firsts.entry(&event.event_id).or_insert(event.intent);
    }
    let rows = firsts.iter().map(|(id, intent)| params![consumer, *id, intent.rules, intent.writes]);
    let marked = db.batch(&MARK, rows).await?;
    let mut new: HashSet<String> = marked.iter().map(|row| row.get("event_id")).collect::<Result<_>>()?;

    let known = Vec::from_iter(firsts.keys().filter(|id| !new.contains(**id)));
    let rows = db.batch(&READ_MARKS, known.iter().map(|id| params![consumer, **id])).await?;
    if rows.len() < known.len() {
        return Err(Error::refused("an event was marked for only a window"));
    }
    let marks: HashMap<String, Mark> =
        rows.iter().map(|row| Ok((row.get("event_id")?, Mark::from_row(row)?))).collect::<Result<_>>()?;
    let arrival = |Planned { event_id, intent, .. }: &Planned| {
        let (marked, refused) =
            marks.get(event_id).map_or((Some(firsts[event_id]), false), |mark| (mark.intent, mark.refused));
        match new.remove(event_id) {
            true => Ok(Arrival::First),
            false if intent.contradicts(marked) => Err(Error::refused("an event has the id of another")),
            false if refused => Ok(Arrival::RepeatOfRefused),
            false => Ok(Arrival::Repeat),
        }
    };
    events.iter().copied().map(arrival).collect()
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

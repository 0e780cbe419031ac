//! PostgreSQL's own operations, which call the SQL functions in `schema/`.
//!
//! Those that run in a user's own transaction use only the public functions, since its role may call no others.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::de::value::{Error as Unreadable, StrDeserializer};
use sqlx::{PgConnection, Postgres};

use super::{connection, keys};
use crate::error::{Error, Result};
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::ledger::{Movement, NewEntry, Posted, Recomputed, Reversed, Total};
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{NewMark, Operations};
use crate::store::sql::connection::{Connection, in_time};
use crate::store::sql::effect_rows::new_row;
use crate::store::sql::events;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, joined, params};
use crate::store::sqlx_driver::Classify;

statements!("operations.sql": RECEIVE_ALL, POST, POST_ALL, REVERSE, RECOMPUTE);
statements!("operations.sql": LOCK_ORDERING_KEYS, ADD_EFFECTS, QUEUE_EFFECTS, ENQUEUE, ENQUEUE_WITH_LOCK_TIMEOUT);

#[async_trait]
impl Operations for PgConnection {
    fn sql(&mut self) -> &mut dyn Connection {
        self
    }

    async fn claim_and_complete(&mut self, writes: &[KeyWrite]) -> Result<HashSet<Token>> {
        keys::write(self, writes, None).await
    }

    async fn receive(
        &mut self,
        consumer: &str,
        window: Option<Duration>,
        marks: &[NewMark<'_>],
    ) -> Result<Vec<bool>> {
        events::receive_by(&RECEIVE_ALL, self, consumer, window, marks).await
    }

    async fn post(&mut self, entry: &NewEntry) -> Result<Posted> {
        let NewEntry { kind, event_id, movement: Movement { account, unit, amount }, may_overdraw } = entry;
        if *may_overdraw {
            // The public function has no such option. This entry cannot be refused, so there is no refusal to store.
            return Ok(self.post_groups(&[std::slice::from_ref(entry)]).await?[0].unwrap_or(Posted::Conflict));
        }
        result(&self.sql().one(&POST, &params![kind, event_id, account, *amount, unit]).await?)
    }

    async fn post_groups(&mut self, groups: &[&[NewEntry]]) -> Result<Vec<Option<Posted>>> {
        let entries = Vec::from_iter(groups.iter().copied().flatten());
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let balances = Vec::from_iter(BTreeSet::from_iter(
            entries.iter().map(|entry| entry.movement.account_and_unit()),
        ));
        let slot = |entry: &&NewEntry| {
            balances.partition_point(|other| *other <= entry.movement.account_and_unit()) as i64
        };
        let mut group_starts = Vec::new();
        for group in groups {
            group_starts.resize(group_starts.len() + group.len(), group_starts.len() as i64 + 1);
        }
        let slots = Vec::from_iter(entries.iter().map(slot));
        // A wrong guess can overflow a balance and fail the batch. Its events are then posted alone, with no guess.
        let mut expected_changes = vec![0_i64; balances.len()];
        for (entry, slot) in entries.iter().zip(&slots).filter(|_| groups.len() > 1) {
            let change = &mut expected_changes[*slot as usize - 1];
            *change = change.saturating_add(entry.movement.amount);
        }
        let call = sqlx::query_scalar::<_, Option<String>>(connection::text(&POST_ALL))
            .bind(Vec::from_iter(balances.iter().map(|(account, _)| *account)))
            .bind(Vec::from_iter(balances.iter().map(|(_, unit)| *unit)))
            .bind(expected_changes)
            .bind(group_starts)
            .bind(Vec::from_iter(entries.iter().map(|entry| &*entry.kind)))
            .bind(Vec::from_iter(entries.iter().map(|entry| &*entry.event_id)))
            .bind(slots)
            .bind(Vec::from_iter(entries.iter().map(|entry| entry.movement.amount)))
            .bind(Vec::from_iter(entries.iter().map(|entry| entry.may_overdraw)));
        let results = in_time(async { call.fetch_all(self).await.map_err(Postgres::classify) }).await?;
        results.iter().map(|result| result.as_deref().map(parsed).transpose()).collect()
    }

    async fn reverse(&mut self, kind: &str, event_id: &str) -> Result<Reversed> {
        result(&self.sql().one(&REVERSE, &params![kind, event_id]).await?)
    }

    async fn recompute(&mut self, total: &Total) -> Result<Recomputed> {
        let Total { account, unit, subject, run } = total;
        result(&self.sql().one(&RECOMPUTE, &params![account, subject, run.number, run.total, unit]).await?)
    }

    async fn enqueue(&mut self, effects: &[&NewEffect]) -> Result<Vec<Enqueued>> {
        // A batch adds its new effects together. `onceward.enqueue` decides every repeat, and takes a lone effect.
        let is_added =
            if effects.len() > 1 { add_new(self.sql(), effects).await? } else { vec![false; effects.len()] };
        let others = effects.iter().zip(&is_added).filter(|(_, is_added)| !**is_added);
        let rows = self.sql().batch(&ENQUEUE, others.map(|(effect, _)| new_row(effect))).await?;
        let mut results = Vec::from_iter(is_added.iter().map(|_| Enqueued::Created));
        for (place, row) in (0..effects.len()).filter(|place| !is_added[*place]).zip(&rows) {
            results[place] = result(row)?;
        }
        Ok(results)
    }
}

pub(super) async fn enqueue_with_lock_timeout(
    db: &mut dyn Connection,
    effect: &NewEffect,
) -> Result<Enqueued> {
    result(&db.one(&ENQUEUE_WITH_LOCK_TIMEOUT, &new_row(effect)).await?)
}

/// Adds the effects whose keys are new, and returns which those were.
async fn add_new(db: &mut dyn Connection, effects: &[&NewEffect]) -> Result<Vec<bool>> {
    // In sorted order, so that two batches cannot deadlock.
    let ordering_keys = BTreeSet::from_iter(effects.iter().filter_map(|effect| effect.ordering_key.as_ref()));
    db.batch(&LOCK_ORDERING_KEYS, ordering_keys.into_iter().map(|key| params![key])).await?;

    let rows = effects.iter().map(|effect| joined::<10>(&[&new_row(effect), &params![&effect.key]]));
    let added = db.batch(&ADD_EFFECTS, rows).await?;
    let mut added: HashMap<String, i64> =
        added.iter().map(|row| Ok((row.get("key")?, row.get("id")?))).collect::<Result<_>>()?;
    let ids = Vec::from_iter(effects.iter().map(|effect| added.remove(&effect.key)));
    let rows = effects.iter().zip(&ids).filter_map(|(effect, id)| {
        let NewEffect { kind, ordering_key, not_before, delay, .. } = effect;
        id.map(|id| params![id, kind, ordering_key.as_ref(), *not_before, *delay])
    });
    db.batch(&QUEUE_EFFECTS, rows).await?;
    Ok(Vec::from_iter(ids.iter().map(Option::is_some)))
}

/// What a SQL function returned.
fn result<T: DeserializeOwned>(row: &Row) -> Result<T> {
    parsed(&row.get::<String>("result")?)
}

fn parsed<T: DeserializeOwned>(word: &str) -> Result<T> {
    T::deserialize(StrDeserializer::<Unreadable>::new(word)).map_err(Error::store)
}

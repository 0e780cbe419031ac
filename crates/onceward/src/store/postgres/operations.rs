//! PostgreSQL's own operations, which call the SQL functions in `schema/`.
//!
//! Those that run in a user's own transaction use only the public functions, since its role may call no others.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::de::value::{Error as Unreadable, StrDeserializer};
use sqlx::PgConnection;

use super::{keys, ledger};
use crate::error::{Error, Result};
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::ledger::plain::PlainEntry;
use crate::model::ledger::{NewEntry, Posted, Recomputed, Reversed, Total};
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{IfMissing, NewMark, Operations};
use crate::store::sql::connection::Connection;
use crate::store::sql::effect_rows::new_row;
use crate::store::sql::events;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, joined, params};

statements!("operations.sql": RECEIVE_ALL, REVERSE, REVERSE_IF_POSTED, RECOMPUTE, DECLARE_UNIT, EXPIRE_ACCOUNTS, EXPIRE_ACCOUNT);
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
        result(&ledger::post(self, entry).await?)
    }

    async fn post_plain(&mut self, groups: &[Vec<PlainEntry<'_>>]) -> Result<Option<Vec<Option<Posted>>>> {
        let words = ledger::post_plain(self, groups).await?;
        words
            .map(|words| words.iter().map(|word| word.as_deref().map(parsed).transpose()).collect())
            .transpose()
    }

    async fn reverse(&mut self, kind: &str, event_id: &str, if_missing: IfMissing) -> Result<Reversed> {
        let statement = if if_missing == IfMissing::Remember { &REVERSE } else { &REVERSE_IF_POSTED };
        result(&self.sql().one(statement, &params![kind, event_id]).await?)
    }

    async fn recompute(&mut self, total: &Total) -> Result<Recomputed> {
        let Total { account, unit, subject, run, total } = total;
        result(&self.sql().one(&RECOMPUTE, &params![account, subject, *run, &total.to_string(), unit]).await?)
    }

    async fn declare_unit(&mut self, unit: &str, decimals: u32) -> Result<()> {
        self.sql().run(&DECLARE_UNIT, &params![unit, decimals]).await
    }

    async fn expire_accounts(&mut self, limit: usize) -> Result<usize> {
        Ok(self.sql().one(&EXPIRE_ACCOUNTS, &params![limit]).await?.get::<u32>("accounts")? as usize)
    }

    async fn expire_account(&mut self, account: &str, unit: &str) -> Result<()> {
        self.sql().run(&EXPIRE_ACCOUNT, &params![account, unit]).await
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

//! PostgreSQL's own operations, which call the SQL functions in `schema/`.
//!
//! Those that run in a user's own transaction use only the public functions, since its role may call no others.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::de::value::{Error as Unreadable, StrDeserializer};
use sqlx::{PgConnection, Postgres};

use super::connection;
use crate::error::{Error, Result};
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::ledger::{Movement, NewEntry, Posted, Recomputed, Reversed, Total};
use crate::model::time::Time;
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{NewMark, Operations};
use crate::store::sql::connection::{Connection, in_time};
use crate::store::sql::effect_rows::new_row;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, Value, column, joined, params};
use crate::store::sql::{events, keys};
use crate::store::sqlx_driver::Classify;

statements!("operations.sql": CLAIM_AND_COMPLETE, RECEIVE_ALL, POST, POST_ALL, REVERSE, RECOMPUTE);
statements!("operations.sql": LOCK_ORDERING_KEYS, ENQUEUE, ENQUEUE_WITH_LOCK_TIMEOUT);

const NO_BLOB: Value<'static> = Value::Blob(None);

#[async_trait]
impl Operations for PgConnection {
    fn sql(&mut self) -> &mut dyn Connection {
        self
    }

    async fn claim_and_complete(&mut self, writes: &[KeyWrite]) -> Result<HashSet<Token>> {
        claim_and_complete(self, writes, None).await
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
        let NewEntry { kind, event_id, movement: Movement { account, unit, amount } } = entry;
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
        let call = sqlx::query_scalar::<_, Option<String>>(connection::text(&POST_ALL))
            .bind(Vec::from_iter(balances.iter().map(|(account, _)| *account)))
            .bind(Vec::from_iter(balances.iter().map(|(_, unit)| *unit)))
            .bind(group_starts)
            .bind(Vec::from_iter(entries.iter().map(|entry| &*entry.kind)))
            .bind(Vec::from_iter(entries.iter().map(|entry| &*entry.event_id)))
            .bind(Vec::from_iter(entries.iter().map(slot)))
            .bind(Vec::from_iter(entries.iter().map(|entry| entry.movement.amount)));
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
        let ordering_keys =
            BTreeSet::from_iter(effects.iter().filter_map(|effect| effect.ordering_key.as_ref()));
        if ordering_keys.len() > 1 {
            // In sorted order, so that two batches cannot deadlock.
            self.sql().batch(&LOCK_ORDERING_KEYS, ordering_keys.into_iter().map(|key| params![key])).await?;
        }
        let rows = self.sql().batch(&ENQUEUE, effects.iter().map(|effect| new_row(effect))).await?;
        rows.iter().map(result).collect()
    }
}

/// The function fails if it has not written the claims by `void_after`.
pub(super) async fn claim_and_complete(
    db: &mut dyn Connection,
    writes: &[KeyWrite],
    void_after: Option<Time>,
) -> Result<HashSet<Token>> {
    // Claims and completions share one table of arguments, in which a claim is a row with no answer.
    let claims = keys::claim_rows(writes).map(|claim| joined::<17>(&[&claim, &params![NO_BLOB, void_after]]));
    let completions = keys::completion_rows(writes).map(|[key, scope, caller, token, answer]| {
        joined(&[
            &params![key, scope, caller, token, NO_BLOB, false, NO_BLOB, NO_BLOB, false],
            &params![NO_BLOB, false, "", 0_i64, 0_i64, 0_i64, answer, None::<Time>],
        ])
    });
    column(&db.batch(&CLAIM_AND_COMPLETE, claims.chain(completions)).await?, "token")
}

pub(super) async fn enqueue_with_lock_timeout(
    db: &mut dyn Connection,
    effect: &NewEffect,
) -> Result<Enqueued> {
    result(&db.one(&ENQUEUE_WITH_LOCK_TIMEOUT, &new_row(effect)).await?)
}

/// What a SQL function returned.
fn result<T: DeserializeOwned>(row: &Row) -> Result<T> {
    parsed(&row.get::<String>("result")?)
}

fn parsed<T: DeserializeOwned>(word: &str) -> Result<T> {
    T::deserialize(StrDeserializer::<Unreadable>::new(word)).map_err(Error::store)
}

//! PostgreSQL's own operations. Each is one call of a SQL function.
//!
//! A batch of one goes through the public function, because an application's role may call no other.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::de::value::{Error as Unreadable, StrDeserializer};
use sqlx::PgConnection;

use crate::error::{Error, Result};
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::ledger::{Movement, NewEntry, Posted, Recomputed, Refusals, Reversed, Total};
use crate::model::time::Time;
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{NewMark, Operations};
use crate::store::sql::connection::Connection;
use crate::store::sql::effect_rows::new_row;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, Value, column, joined, params};
use crate::store::sql::{events, keys};

statements!("operations.sql": CLAIM_AND_COMPLETE, RECEIVE_ALL, POST, POST_ALL, REVERSE, RECOMPUTE);
statements!("operations.sql": ENQUEUE, ENQUEUE_WITH_LOCK_TIMEOUT, ENQUEUE_ALL);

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

    async fn post(&mut self, groups: &[&[NewEntry]], refusals: Refusals) -> Result<Vec<Option<Posted>>> {
        let keep_refusals = refusals == Refusals::Keep;
        if let ([[entry]], true) = (groups, keep_refusals) {
            let NewEntry { kind, event_id, movement: Movement { account, unit, amount } } = entry;
            let row = self.sql().one(&POST, &params![kind, event_id, account, *amount, unit]).await?;
            return Ok(vec![Some(result(&row)?)]);
        }
        let mut rows = Vec::new();
        for group in groups {
            let start = rows.len() + 1;
            rows.extend(group.iter().map(
                |NewEntry { kind, event_id, movement: Movement { account, unit, amount } }| {
                    params![start, kind, event_id, account, unit, *amount, keep_refusals]
                },
            ));
        }
        let results = self.sql().batch(&POST_ALL, rows).await?;
        results.iter().map(|row| row.maybe::<String>("result")?.as_deref().map(parsed).transpose()).collect()
    }

    async fn reverse(&mut self, kind: &str, event_id: &str) -> Result<Reversed> {
        result(&self.sql().one(&REVERSE, &params![kind, event_id]).await?)
    }

    async fn recompute(&mut self, total: &Total) -> Result<Recomputed> {
        let Total { account, unit, subject, run } = total;
        result(&self.sql().one(&RECOMPUTE, &params![account, subject, run.number, run.total, unit]).await?)
    }

    async fn enqueue(&mut self, effects: &[&NewEffect]) -> Result<Vec<Enqueued>> {
        let rows = match effects {
            [effect] => self.sql().all(&ENQUEUE, &new_row(effect)).await?,
            _ => {
                let rows =
                    effects.iter().map(|effect| joined::<9>(&[&new_row(effect), &params![&effect.key]]));
                self.sql().batch(&ENQUEUE_ALL, rows).await?
            }
        };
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

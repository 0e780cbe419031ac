//! MySQL's own operations.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use sqlx::MySqlConnection;

use super::ledger;
use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::ledger::Posted;
use crate::model::ledger::plain::PlainEntry;
use crate::model::records::counters::{Amounts, DUPLICATE_EVENTS};
use crate::model::request::{Claim, RequestId};
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{NewMark, Operations};
use crate::store::sql::connection::Connection;
use crate::store::sql::events::mark_row;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, column};
use crate::store::sql::{counters, keys};

statements!("keys.sql": COMPLETE);
statements!("operations.sql": HOLDERS, CLAIM, RECEIVE, RECEIVE_AGAIN);

#[async_trait]
impl Operations for MySqlConnection {
    fn sql(&mut self) -> &mut dyn Connection {
        self
    }

    async fn claim_and_complete(&mut self, writes: &[KeyWrite]) -> Result<HashSet<Token>> {
        let claims = unopposed(self, keys::sorted_claims(writes)).await?;
        let mut rows = self.sql().batch(&CLAIM, claims.into_iter().map(keys::claim_row)).await?;
        rows.extend(self.sql().batch(&COMPLETE, keys::completion_rows(writes)).await?);
        column(&rows, "token")
    }

    async fn receive(
        &mut self,
        consumer: &str,
        window: Option<Duration>,
        marks: &[NewMark<'_>],
    ) -> Result<Vec<bool>> {
        // Each id's first mark, in sorted order, so that two batches cannot deadlock.
        let firsts = BTreeMap::from_iter(
            marks.iter().rev().map(|mark| (mark.event_id, mark_row(consumer, window, mark))),
        );
        let (mut new, mut expired) = (HashSet::new(), Vec::new());
        for row in self.sql().batch(&RECEIVE, firsts.values().copied()).await? {
            let event_id: String = row.get("event_id")?;
            if row.get::<i64>("deliveries")? == 0 {
                expired.push(firsts[&*event_id]);
            }
            new.insert(event_id);
        }
        self.sql().batch(&RECEIVE_AGAIN, expired).await?;
        let duplicates = (marks.len() - new.len()) as i64;
        counters::add(self, &Amounts::from([((DUPLICATE_EVENTS, consumer), duplicates)])).await?;
        Ok(marks.iter().map(|mark| new.remove(mark.event_id)).collect())
    }

    async fn post_plain(&mut self, groups: &[Vec<PlainEntry<'_>>]) -> Result<Option<Vec<Option<Posted>>>> {
        ledger::post_plain(self, groups).await
    }
}

/// The claims whose key has no record, under its caller or an alias. An insert would lock the record that it met, so
/// two nodes that each retried a key of the other's would deadlock.
async fn unopposed<'a>(db: &mut dyn Connection, mut claims: Vec<&'a Claim>) -> Result<Vec<&'a Claim>> {
    let id = |row: &Row| Ok((row.get("key")?, row.get("scope")?, row.get("caller")?));
    let rows = db.batch(&HOLDERS, claims.iter().map(|claim| keys::rival_columns(claim))).await?;
    let taken: Vec<(String, String, Digest)> = rows.iter().map(id).collect::<Result<_>>()?;
    let taken = HashSet::<_>::from_iter(taken.iter().map(|(key, scope, caller)| (key, scope, caller)));
    claims.retain(|Claim { id: RequestId { key, scope, caller }, aliases, .. }| {
        let mut callers =
            [Some(caller), aliases.redirected.as_ref(), aliases.v1_caller.as_ref()].into_iter().flatten();
        !callers.any(|caller| taken.contains(&(key, scope, caller)))
    });
    Ok(claims)
}

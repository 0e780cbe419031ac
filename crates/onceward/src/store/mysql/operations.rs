//! MySQL's own operations.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use sqlx::MySqlConnection;

use super::connection::count_changes;
use super::{keys, ledger};
use crate::error::Result;
use crate::model::ledger::Posted;
use crate::model::ledger::plain::PlainEntry;
use crate::model::records::counters::{Amounts, DUPLICATE_EVENTS};
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{NewMark, Operations};
use crate::store::sql::connection::Connection;
use crate::store::sql::counters;
use crate::store::sql::events::mark_row;
use crate::store::sql::statement::statements;

statements!("operations.sql": REQUIRE_TRANSACTION, RECEIVE, NEW_MARKS, RECEIVE_AGAIN);

#[async_trait]
impl Operations for MySqlConnection {
    fn sql(&mut self) -> &mut dyn Connection {
        self
    }

    async fn require_open_transaction(&mut self) -> Result<()> {
        self.sql().run(&REQUIRE_TRANSACTION, &[]).await
    }

    async fn claim_and_complete(&mut self, writes: &[KeyWrite]) -> Result<HashSet<Token>> {
        keys::write(self, writes).await
    }

    async fn receive(
        &mut self,
        consumer: &str,
        window: Option<Duration>,
        marks: &[NewMark<'_>],
    ) -> Result<Vec<bool>> {
        if marks.is_empty() {
            return Ok(Vec::new());
        }
        // Each id's first mark, in sorted order, so that two batches cannot deadlock.
        let firsts = BTreeMap::from_iter(
            marks.iter().rev().map(|mark| (mark.event_id, mark_row(consumer, window, mark))),
        );
        let cells = Vec::from_iter(firsts.values().copied().flatten());
        let affected = count_changes(self, &RECEIVE, &cells).await?;
        let are_all_new = firsts.len() == marks.len() && affected == marks.len() as u64;
        if are_all_new {
            return Ok(vec![true; marks.len()]);
        }
        let (mut new, mut expired) = (HashSet::new(), Vec::new());
        for row in self.sql().batch(&NEW_MARKS, firsts.values().copied()).await? {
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

//! SQLite's own operations.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;

use super::connection::Driver;
use super::ledger::account::Account;
use super::ledger::plain::{self, Refusals};
use super::ledger::{calls, undoing};
use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::ledger::plain::PlainEntry;
use crate::model::ledger::{NewEntry, Posted, Recomputed, Reversed, Total};
use crate::model::records::counters::{Amounts, DUPLICATE_EFFECTS, DUPLICATE_EVENTS};
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{IfMissing, NewMark, Operations};
use crate::store::sql::connection::Connection;
use crate::store::sql::effect_rows::new_row;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{column, joined, params};
use crate::store::sql::{counters, events, keys};

statements!("keys.sql": COMPLETE);
statements!("operations.sql": CLAIM, RECEIVE, ADD_EFFECTS, STORED_DIGEST);

#[async_trait]
impl<D: Driver> Operations for D {
    fn sql(&mut self) -> &mut dyn Connection {
        self
    }

    async fn claim_and_complete(&mut self, writes: &[KeyWrite]) -> Result<HashSet<Token>> {
        let claims = keys::sorted_claims(writes).into_iter().map(keys::claim_row);
        let mut rows = self.sql().batch(&CLAIM, claims).await?;
        rows.extend(self.sql().batch(&COMPLETE, keys::completion_rows(writes)).await?);
        column(&rows, "token")
    }

    async fn receive(
        &mut self,
        consumer: &str,
        window: Option<Duration>,
        marks: &[NewMark<'_>],
    ) -> Result<Vec<bool>> {
        let is_new = events::receive_by(&RECEIVE, self, consumer, window, marks).await?;
        let duplicates = is_new.iter().filter(|is_new| !**is_new).count() as i64;
        counters::add(self, &Amounts::from([((DUPLICATE_EVENTS, consumer), duplicates)])).await?;
        Ok(is_new)
    }

    async fn post(&mut self, entry: &NewEntry) -> Result<Posted> {
        if let Some(entry) = PlainEntry::of(entry)
            && let Some([Some(result)]) = plain::post(self, &[vec![entry]], Refusals::Store).await?.as_deref()
        {
            return Ok(*result);
        }
        calls::post(self, entry).await
    }

    async fn post_plain(&mut self, groups: &[Vec<PlainEntry<'_>>]) -> Result<Option<Vec<Option<Posted>>>> {
        plain::post(self, groups, Refusals::Drop).await
    }

    async fn reverse(&mut self, kind: &str, event_id: &str, if_missing: IfMissing) -> Result<Reversed> {
        undoing::reverse(self, kind, event_id, if_missing).await
    }

    async fn recompute(&mut self, total: &Total) -> Result<Recomputed> {
        calls::recompute(self, total).await
    }

    async fn declare_unit(&mut self, unit: &str, decimals: u32) -> Result<()> {
        calls::declare_unit(self, unit, decimals).await
    }

    async fn expire_accounts(&mut self, limit: usize) -> Result<usize> {
        calls::expire_accounts(self, limit).await
    }

    async fn expire_account(&mut self, account: &str, unit: &str) -> Result<()> {
        Account::open(self, account, unit).await?.save(self).await
    }

    async fn enqueue(&mut self, effects: &[&NewEffect]) -> Result<Vec<Enqueued>> {
        let rows = effects
            .iter()
            .map(|effect| joined::<11>(&[&new_row(effect), &params![&effect.key, &effect.digest]]));
        let mut added: HashSet<String> = column(&self.sql().batch(&ADD_EFFECTS, rows).await?, "key")?;
        let (mut results, mut duplicates) = (Vec::with_capacity(effects.len()), Amounts::new());
        for NewEffect { key, kind, digest, .. } in effects {
            results.push(if added.remove(key) {
                Enqueued::Created
            } else if self.sql().one(&STORED_DIGEST, &params![key]).await?.get::<Digest>("payload_digest")?
                == *digest
            {
                *duplicates.entry((DUPLICATE_EFFECTS, kind.as_str())).or_default() += 1;
                Enqueued::Duplicate
            } else {
                Enqueued::Conflict
            });
        }
        counters::add(self, &duplicates).await.map(|()| results)
    }
}

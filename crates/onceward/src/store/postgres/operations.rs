//! PostgreSQL's own operations.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::PgConnection;

use super::{keys, ledger};
use crate::error::Result;
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::ledger::Posted;
use crate::model::ledger::plain::PlainEntry;
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::{NewMark, Operations};
use crate::store::sql::connection::Connection;
use crate::store::sql::effect_rows::new_row;
use crate::store::sql::events;
use crate::store::sql::routines::{parsed, result};
use crate::store::sql::statement::statements;

statements!("operations.sql": RECEIVE_ALL, ENQUEUE_WITH_LOCK_TIMEOUT);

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

    async fn post_plain(&mut self, groups: &[Vec<PlainEntry<'_>>]) -> Result<Option<Vec<Option<Posted>>>> {
        let words = ledger::post_plain(self, groups).await?;
        words
            .map(|words| words.iter().map(|word| word.as_deref().map(parsed).transpose()).collect())
            .transpose()
    }
}

pub(super) async fn enqueue_with_lock_timeout(
    db: &mut dyn Connection,
    effect: &NewEffect,
) -> Result<Enqueued> {
    result(&db.one(&ENQUEUE_WITH_LOCK_TIMEOUT, &new_row(effect)).await?)
}

//! What a database provides beside its [`Operations`]: its schema, and sessions to run operations in.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::keys::contract::KeyWrite;
use super::operations::Operations;
use crate::error::Result;
use crate::model::effect::{Enqueued, NewEffect};
use crate::model::time::Time;
use crate::model::token::Token;

/// What a session is for. An engine chooses the pool, the isolation level and the lock timeout by it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    /// Queries, outside a transaction.
    Read,
    /// Like `Read`, for one page of a list. The query follows an index in order, whatever the statistics say.
    List,
    /// A short transaction of Onceward's own.
    Write,
    /// Like `Write`, for a batch on the hot path. Open it only inside
    /// [`Database::batch_work`](super::database::Database::batch_work) or a group commit.
    Batch,
    /// Like `Batch`, but it fails rather than keep the batch's members waiting for a row lock.
    BatchWithLockTimeout,
    /// A transaction for a user's handler, with the database's own settings.
    Handler,
    /// A user's transaction that runs only Onceward's operations. It fails after a short wait for a row lock,
    /// so that [`Contention`](super::contention::Contention) can retry it.
    Short,
}

/// What does not change while a database is open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    /// The database's name, as in `Tx<Postgres>`.
    pub name: &'static str,
    /// The script of each migration, oldest first.
    pub migrations: &'static [&'static str],
    /// How many transactions the database can give to users' handlers at a time.
    pub max_handlers: u32,
    /// Whether two transactions can write at the same time.
    pub has_parallel_writers: bool,
    /// Whether a [`Purpose::Batch`] session blocks its caller's thread.
    pub batches_block: bool,
    /// Whether completions should have commits of their own, beside the claims'. That pays if rows cost more than commits.
    pub completes_keys_apart: bool,
}

/// The result of [`Engine::claim_and_complete_at_once`].
pub(crate) enum AtOnce {
    NotTried,
    /// The writes may have committed, but can no longer begin to commit. Repeat them in a transaction.
    Failed,
    /// As from [`Operations::claim_and_complete`], and committed.
    Written(HashSet<Token>),
}

#[async_trait]
pub(crate) trait Engine: Send + Sync {
    fn features(&self) -> Features;

    async fn open(&self, purpose: Purpose) -> Result<Box<dyn Session>>;

    /// A faster [`Operations::claim_and_complete`] that needs no transaction, if the database has one.
    async fn claim_and_complete_at_once(&self, _writes: &[KeyWrite]) -> Result<AtOnce> {
        Ok(AtOnce::NotTried)
    }

    /// Enqueues one effect in a commit of its own. It waits for a row lock as [`Purpose::Short`] does.
    async fn enqueue_alone(&self, effect: &NewEffect) -> Result<Enqueued> {
        let mut session = self.open(Purpose::Short).await?;
        let enqueued = session.enqueue_one(effect).await?;
        session.commit().await.map(|()| enqueued)
    }

    /// Gives back idle connections and spare disk space. It is called every few seconds.
    async fn shrink(&self) -> Result<()>;

    async fn close(&self);
}

/// A connection out of a pool, which dereferences to its [`Operations`]. Dropping it rolls its transaction back.
pub(crate) trait Session: Send {
    fn operations(&self) -> &dyn Operations;
    fn operations_mut(&mut self) -> &mut dyn Operations;
    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<()>>;

    /// The store's time when the transaction began, and an instant just before that, if beginning it read the clock.
    fn began_at(&self) -> Option<(Time, Instant)> {
        None
    }
}

impl Deref for dyn Session {
    type Target = dyn Operations;

    fn deref(&self) -> &dyn Operations {
        self.operations()
    }
}

impl DerefMut for dyn Session {
    fn deref_mut(&mut self) -> &mut dyn Operations {
        self.operations_mut()
    }
}

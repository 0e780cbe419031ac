//! A connection that is out of its pool.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::future::{BoxFuture, ready};
use tokio::runtime::Handle;
use tokio::time::{Instant, timeout};

use super::{ACQUIRE_LIMIT, Pool, Pooled, Server};
use crate::error::Result;
use crate::model::time::Time;
use crate::store::engine::Session;
use crate::store::operations::Operations;
use crate::store::sql::connection::in_time;
use crate::store::sqlx_driver::require_transaction;

const HELD: &str = "a session has its connection until it is dropped";

/// How a transaction begins and ends.
pub(in crate::store) struct Scripts {
    /// Empty if the transaction's first statement begins it.
    pub begin: Cow<'static, str>,
    pub commit: Cow<'static, str>,
    pub rollback: Cow<'static, str>,
}

impl Scripts {
    pub const fn new(begin: &'static str, commit: &'static str) -> Self {
        Self::with_rollback(begin, commit, "ROLLBACK")
    }

    pub const fn with_rollback(begin: &'static str, commit: &'static str, rollback: &'static str) -> Self {
        Self { begin: Cow::Borrowed(begin), commit: Cow::Borrowed(commit), rollback: Cow::Borrowed(rollback) }
    }
}

impl From<&'static str> for Scripts {
    fn from(begin: &'static str) -> Self {
        Self::new(begin, "COMMIT")
    }
}

pub(in crate::store) struct Lent<DB: Server> {
    pool: Arc<Pool<DB>>,
    pooled: Option<Pooled<DB>>,
    state: State,
    began_at: Option<(Time, Instant)>,
}

enum State {
    /// A statement may have failed, or may still be running.
    Unchecked,
    InTransaction {
        commit: Cow<'static, str>,
        rollback: Cow<'static, str>,
    },
    Committed,
}

impl<DB: Server> Lent<DB> {
    pub async fn open(pool: &Arc<Pool<DB>>) -> Result<Self> {
        let pooled = Some(pool.take().await?);
        Ok(Self { pool: Arc::clone(pool), pooled, state: State::Unchecked, began_at: None })
    }

    pub async fn begin(mut self, scripts: impl Into<Scripts>) -> Result<Self> {
        let Scripts { begin, commit, rollback } = scripts.into();
        self.state = State::InTransaction { commit, rollback };
        if begin.is_empty() {
            return Ok(self);
        }
        let asked_at = Instant::now();
        let now = in_time(async { DB::run(self.connection(), &begin).await.map_err(DB::classify) }).await?;
        self.began_at = now.map(|now| (now, asked_at));
        Ok(self)
    }

    pub fn connection(&mut self) -> &mut DB::Connection {
        &mut self.pooled.as_mut().expect(HELD).connection
    }

    /// Ends a session whose last statement has committed, and so needs no check.
    pub fn end_committed(mut self) {
        self.state = State::Committed;
    }
}

impl<DB: Server> Session for Lent<DB> {
    fn operations(&self) -> &dyn Operations {
        &self.pooled.as_ref().expect(HELD).connection
    }

    fn operations_mut(&mut self) -> &mut dyn Operations {
        self.connection()
    }

    fn began_at(&self) -> Option<(Time, Instant)> {
        self.began_at
    }

    fn commit(mut self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        let State::InTransaction { commit, .. } = &self.state else { return Box::pin(ready(Ok(()))) };
        let commit = commit.clone();
        Box::pin(in_time(async move {
            require_transaction(self.connection())?;
            DB::run(self.connection(), &commit).await.map_err(DB::classify)?;
            self.end_committed();
            Ok(())
        }))
    }
}

impl<DB: Server> Drop for Lent<DB> {
    fn drop(&mut self) {
        let (Some(mut pooled), Ok(runtime)) = (self.pooled.take(), Handle::try_current()) else { return };
        let rollback = match &self.state {
            State::Committed => return self.pool.put_back(pooled),
            State::InTransaction { rollback, .. } => Some(rollback.clone()),
            State::Unchecked => None,
        };
        let pool = Arc::clone(&self.pool);
        runtime.spawn(async move {
            let checking = async {
                let is_ended = match rollback {
                    Some(script) => DB::run(&mut pooled.connection, &script).await.is_ok(),
                    None => true,
                };
                is_ended && DB::is_worth_keeping(&mut pooled.connection).await
            };
            if timeout(ACQUIRE_LIMIT, checking).await == Ok(true) {
                pool.put_back(pooled);
            }
        });
    }
}

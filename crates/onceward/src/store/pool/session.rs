//! A connection that is out of its pool.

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

/// How a transaction begins and commits.
#[derive(Clone, Copy)]
pub(in crate::store) struct Scripts {
    pub begin: &'static str,
    pub commit: &'static str,
}

impl From<&'static str> for Scripts {
    fn from(begin: &'static str) -> Self {
        Self { begin, commit: "COMMIT" }
    }
}

pub(in crate::store) struct Lent<DB: Server> {
    pool: Arc<Pool<DB>>,
    pooled: Option<Pooled<DB>>,
    state: State,
    began_at: Option<(Time, Instant)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// A statement may have failed, or may still be running.
    Unchecked,
    InTransaction {
        commit: &'static str,
    },
    Committed,
}

impl<DB: Server> Lent<DB> {
    pub async fn open(pool: &Arc<Pool<DB>>) -> Result<Self> {
        let pooled = Some(pool.take().await?);
        Ok(Self { pool: Arc::clone(pool), pooled, state: State::Unchecked, began_at: None })
    }

    pub async fn begin(mut self, scripts: impl Into<Scripts>) -> Result<Self> {
        let Scripts { begin, commit } = scripts.into();
        self.state = State::InTransaction { commit };
        let asked_at = Instant::now();
        let now = in_time(async { DB::run(self.connection(), begin).await.map_err(DB::classify) }).await?;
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
        let State::InTransaction { commit } = self.state else { return Box::pin(ready(Ok(()))) };
        Box::pin(in_time(async move {
            require_transaction(self.connection())?;
            DB::run(self.connection(), commit).await.map_err(DB::classify)?;
            self.end_committed();
            Ok(())
        }))
    }
}

impl<DB: Server> Drop for Lent<DB> {
    fn drop(&mut self) {
        let (Some(mut pooled), Ok(runtime)) = (self.pooled.take(), Handle::try_current()) else { return };
        if self.state == State::Committed {
            return self.pool.put_back(pooled);
        }
        let (pool, state) = (Arc::clone(&self.pool), self.state);
        runtime.spawn(async move {
            let checking = async {
                let is_ended =
                    state == State::Unchecked || DB::run(&mut pooled.connection, "ROLLBACK").await.is_ok();
                is_ended && DB::is_worth_keeping(&mut pooled.connection).await
            };
            if timeout(ACQUIRE_LIMIT, checking).await == Ok(true) {
                pool.put_back(pooled);
            }
        });
    }
}

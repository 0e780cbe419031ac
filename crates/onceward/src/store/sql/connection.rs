//! What the SQL store needs from a driver.

use std::any::Any;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::statement::Statement;
use super::value::{Row, Value};
use crate::error::{Error, Result};

/// The longest wait for one statement or commit. A link can die without a word.
pub(crate) const STATEMENT_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Dialect {
    Postgres,
    Sqlite,
}

impl Dialect {
    /// Whether a session for [`Purpose::Group`] does its work on the caller's thread.
    pub fn blocks_in_groups(self) -> bool {
        self == Self::Sqlite
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    /// Statements that change nothing, outside a transaction.
    Read,
    /// Like `Read`, for a page of a list: it follows an index in order, whatever the statistics say.
    List,
    /// Writes that each commit by themselves. Only for PostgreSQL.
    Autocommit,
    /// A short transaction of our own.
    Write,
    /// Like `Write`, for a group commit or a worker's turn. See [`Dialect::blocks_in_groups`].
    Group,
    /// Like `Group`, but it gives up rather than keep its members waiting for a row lock.
    ImpatientGroup,
    /// A transaction for a user's handler.
    Lend,
    /// A transaction for a user that runs only our statements. It gives up on a row lock as
    /// `ImpatientGroup` does, for [`Contention`](crate::store::contention::Contention) to try again.
    Short,
    /// Like `Short`, for one statement. On PostgreSQL it commits by itself, and must set its own `lock_timeout`.
    Alone,
}

pub(crate) trait Backend: Send + Sync {
    fn dialect(&self) -> Dialect;
    /// How many transactions it can lend at a time.
    fn lendable(&self) -> u32;
    fn open(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Session>>>;
    /// Gives back what a busy time has left behind. Called every few seconds.
    fn shrink(&self) -> BoxFuture<'_, Result<()>>;
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// A connection out of a pool. Dropping it rolls its transaction back.
pub(crate) trait Session: Send {
    fn connection(&mut self) -> &mut dyn Connection;
    fn as_any(&self) -> &dyn Any;
    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<()>>;
}

pub(crate) trait Connection: Any + Send {
    fn dialect(&self) -> Dialect;

    fn fetch<'a>(
        &'a mut self,
        statement: &'static Statement,
        params: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>>;

    /// Runs a batch statement over `cells`, which hold one or more rows, one after another.
    fn fetch_batch<'a>(
        &'a mut self,
        statement: &'static Statement,
        cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>>;

    /// Runs statements that take no parameters.
    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>>;
}

impl dyn Connection {
    pub(super) async fn all(
        &mut self,
        statement: &'static Statement,
        params: &[Value<'_>],
    ) -> Result<Vec<Row>> {
        in_time(self.fetch(statement, params)).await
    }

    pub(super) async fn first(
        &mut self,
        statement: &'static Statement,
        params: &[Value<'_>],
    ) -> Result<Option<Row>> {
        Ok(self.all(statement, params).await?.into_iter().next())
    }

    pub(super) async fn one(&mut self, statement: &'static Statement, params: &[Value<'_>]) -> Result<Row> {
        self.first(statement, params).await?.ok_or_else(|| Error::store("a statement returned no row"))
    }

    pub(super) async fn run(&mut self, statement: &'static Statement, params: &[Value<'_>]) -> Result<()> {
        self.all(statement, params).await.map(drop)
    }

    /// Runs a statement that reads from the table `batch`, with `rows` as that table.
    pub(super) fn batch<'a, const COLUMNS: usize, Rows: IntoIterator<Item = [Value<'a>; COLUMNS]>>(
        &'a mut self,
        statement: &'static Statement,
        rows: Rows,
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        let cells: Vec<Value<'a>> = rows.into_iter().flatten().collect();
        Box::pin(async move {
            if cells.is_empty() {
                return Ok(Vec::new());
            }
            debug_assert_eq!(COLUMNS, statement.batch_columns(self.dialect()));
            in_time(self.fetch_batch(statement, &cells)).await
        })
    }
}

pub(super) async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(STATEMENT_LIMIT, work).await.unwrap_or_else(|_| {
        Err(Error::unavailable(format_args!("the database did not answer in {STATEMENT_LIMIT:?}")))
    })
}

//! What a database's driver provides: running a named statement.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::statement::Statement;
use super::value::{Row, Value};
use crate::error::{Error, Result};

/// The longest wait for one statement or commit, since a connection can die silently.
pub(crate) const STATEMENT_LIMIT: Duration = Duration::from_secs(15);

pub(crate) trait Connection: Send + 'static {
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
    pub(in crate::store) async fn all(
        &mut self,
        statement: &'static Statement,
        params: &[Value<'_>],
    ) -> Result<Vec<Row>> {
        in_time(self.fetch(statement, params)).await
    }

    pub(in crate::store) async fn first(
        &mut self,
        statement: &'static Statement,
        params: &[Value<'_>],
    ) -> Result<Option<Row>> {
        Ok(self.all(statement, params).await?.into_iter().next())
    }

    pub(in crate::store) async fn one(
        &mut self,
        statement: &'static Statement,
        params: &[Value<'_>],
    ) -> Result<Row> {
        self.first(statement, params).await?.ok_or_else(|| Error::store("a statement returned no row"))
    }

    pub(in crate::store) async fn run(
        &mut self,
        statement: &'static Statement,
        params: &[Value<'_>],
    ) -> Result<()> {
        self.all(statement, params).await.map(drop)
    }

    /// Runs a statement that reads from the table `batch`, with `rows` as that table.
    pub(in crate::store) fn batch<
        'a,
        const COLUMNS: usize,
        Rows: IntoIterator<Item = [Value<'a>; COLUMNS]>,
    >(
        &'a mut self,
        statement: &'static Statement,
        rows: Rows,
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        let cells: Vec<Value<'a>> = rows.into_iter().flatten().collect();
        Box::pin(async move {
            if cells.is_empty() {
                return Ok(Vec::new());
            }
            in_time(self.fetch_batch(statement, &cells)).await
        })
    }
}

pub(in crate::store) async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(STATEMENT_LIMIT, work).await.unwrap_or_else(|_| {
        Err(Error::unavailable(format_args!("the database did not answer in {STATEMENT_LIMIT:?}")))
    })
}

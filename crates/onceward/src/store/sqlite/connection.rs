//! Running named statements on SQLite.

use std::collections::HashMap;
use std::sync::LazyLock;

use futures_util::future::BoxFuture;
use sqlx::sqlite::SqliteRow;
use sqlx::{Executor, Sqlite, SqliteConnection};

use crate::error::Result;
use crate::store::sql::connection::Connection;
use crate::store::sql::statement::{self, Files, Source, Statement, statement_files};
use crate::store::sql::value::{Row, Value};
use crate::store::sqlx_driver::{Classify, rows_of};

/// A batch is run in chunks of 1, 2, 4 … 64 rows, so that few statements have to be prepared.
const CHUNK_SIZES: usize = 7;

pub(in crate::store) static FILES: Files = statement_files!();
static TEXTS: LazyLock<HashMap<Statement, Text>> = LazyLock::new(|| {
    statement::parse(&FILES).into_iter().map(|(name, source)| (name, Text::new(source))).collect()
});

/// A connection of either driver: sqlx, or the direct one.
pub(super) trait Driver: Connection {}

impl Driver for SqliteConnection {}

struct Text {
    /// A batch statement has one text for each size of chunk.
    sql: Vec<String>,
    batch_width: usize,
}

impl Text {
    fn new(Source { batch_columns, text }: Source) -> Self {
        let (columns, batch_width) = (batch_columns.join(", "), batch_columns.len());
        let row = format!("({})", vec!["?"; batch_width].join(", "));
        let chunk = |size: usize| {
            format!("WITH batch({columns}) AS (VALUES {}) {text}", vec![&*row; 1 << size].join(", "))
        };
        Self {
            sql: if batch_width == 0 { vec![text] } else { (0..CHUNK_SIZES).map(chunk).collect() },
            batch_width,
        }
    }
}

pub(super) fn text(statement: &Statement) -> &'static str {
    &TEXTS[statement].sql[0]
}

/// Divides a batch's cells into chunks, each with the text for that number of rows.
pub(super) fn chunks<'a, 'v>(
    statement: &Statement,
    mut cells: &'a [Value<'v>],
) -> impl Iterator<Item = (&'static str, &'a [Value<'v>])> + use<'a, 'v> {
    let Text { sql, batch_width } = &TEXTS[statement];
    std::iter::from_fn(move || {
        let size = ((cells.len() / batch_width).checked_ilog2()? as usize).min(CHUNK_SIZES - 1);
        Some((sql[size].as_str(), cells.split_off(..batch_width << size)?))
    })
}

rows_of!(Sqlite, SqliteRow);

impl Connection for SqliteConnection {
    fn fetch<'a>(
        &'a mut self,
        statement: &'static Statement,
        params: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(rows(bound(text(statement), params), self))
    }

    fn fetch_batch<'a>(
        &'a mut self,
        statement: &'static Statement,
        cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(async move {
            let mut returned = Vec::new();
            for (sql, cells) in chunks(statement, cells) {
                returned.extend(rows(bound(sql, cells), self).await?);
            }
            Ok(returned)
        })
    }

    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move { self.execute(script).await.map(drop).map_err(Sqlite::classify) })
    }
}

//! Running named statements on MySQL.

use std::collections::HashMap;
use std::sync::LazyLock;

use futures_util::TryStreamExt;
use futures_util::future::{BoxFuture, ready};
use sqlx::mysql::MySqlRow;
use sqlx::{AssertSqlSafe, Column, Executor, MySql, MySqlConnection, Row as _, Type};

use super::template::{self, Step, bytes_of};
use crate::error::{Error, Result};
use crate::store::sql::connection::{Connection, in_time};
use crate::store::sql::statement::{self, Files, Statement, statement_files};
use crate::store::sql::value::{Cells, Row, Value};
use crate::store::sqlx_driver::Classify;

/// A batch is sent in parts, since MySQL tests each row against every branch of an OR, and limits a packet's size.
const MAX_ROWS: usize = 128;
const MAX_BYTES: usize = 1024 * 1024;

pub(in crate::store) static FILES: Files = statement_files!();
static STEPS: LazyLock<HashMap<Statement, Vec<Step>>> = LazyLock::new(|| {
    let sources = statement::parse(&FILES).into_iter();
    sources.map(|(name, source)| (name, template::parse(&source.text, &source.batch_columns))).collect()
});

impl Connection for MySqlConnection {
    fn fetch<'a>(
        &'a mut self,
        statement: &'static Statement,
        params: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(run(self, statement, params, &[]))
    }

    fn fetch_batch<'a>(
        &'a mut self,
        statement: &'static Statement,
        cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        Box::pin(run(self, statement, &[], cells))
    }

    /// Migrations are written for the `mysql` client and Flyway. The server itself needs no other delimiter.
    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>> {
        let lines = script.lines().filter(|line| !line.starts_with("DELIMITER "));
        let script = String::from_iter(lines.flat_map(|line| match line.strip_suffix("//") {
            Some(statement) => [statement, ";\n"],
            None => [line, "\n"],
        }));
        Box::pin(async move { self.execute(AssertSqlSafe(script)).await.map(drop).map_err(MySql::classify) })
    }
}

async fn run(
    db: &mut MySqlConnection,
    statement: &Statement,
    params: &[Value<'_>],
    cells: &[Value<'_>],
) -> Result<Vec<Row>> {
    let (first, later) = STEPS[statement].split_first().expect("a statement has a step");
    let mut rows = run_in_parts(db, first, params, cells).await?;
    for step in later {
        if rows.is_empty() {
            break;
        }
        let found = rows.iter().flat_map(|row| step.columns.iter().map(move |column| value(row, column)));
        let found = found.collect::<Result<Vec<_>>>()?;
        if step.only_writes {
            run_in_parts(db, step, params, &found).await?;
        } else {
            // Whole, since its ORDER BY and LIMIT are for all the rows.
            rows = send(db, step.render(params, &found)).await?;
        }
    }
    Ok(rows.into_iter().map(|row| Row(Box::new(row))).collect())
}

async fn run_in_parts(
    db: &mut MySqlConnection,
    step: &Step,
    params: &[Value<'_>],
    cells: &[Value<'_>],
) -> Result<Vec<MySqlRow>> {
    let mut rows = Vec::new();
    for part in parts(cells, step.columns.len()) {
        rows.extend(send(db, step.render(params, part)).await?);
    }
    Ok(rows)
}

/// Runs a batch statement of one step that changes every row that it finds. Returns how many rows it affected.
pub(super) async fn count_changes(
    db: &mut MySqlConnection,
    statement: &Statement,
    cells: &[Value<'_>],
) -> Result<u64> {
    let mut changed = 0;
    for part in parts(cells, STEPS[statement][0].columns.len()) {
        let running = db.execute(AssertSqlSafe(STEPS[statement][0].render(&[], part)));
        changed += in_time(async { running.await.map_err(MySql::classify) }).await?.rows_affected();
    }
    Ok(changed)
}

/// Sends a batch statement that is a whole transaction, as one text.
pub(super) async fn execute_transaction(
    db: &mut MySqlConnection,
    statement: &Statement,
    cells: &[Value<'_>],
) -> Result<()> {
    let sql = STEPS[statement][0].render(&[], cells);
    let mut before_commit = sql.matches(';').count();
    let running = db.execute_many(AssertSqlSafe(sql)).map_err(MySql::classify).try_for_each(|_| {
        before_commit = before_commit.saturating_sub(1);
        ready(Ok(()))
    });
    // The server stops at a statement that it refuses.
    let ran = in_time(running).await;
    ran.map_err(|error| if before_commit > 0 && !error.may_still_run() { error.unwritten() } else { error })
}

async fn send(db: &mut MySqlConnection, sql: String) -> Result<Vec<MySqlRow>> {
    db.fetch_all(AssertSqlSafe(sql)).await.map_err(MySql::classify)
}

/// A statement with no batch has one empty part.
fn parts<'a, 'v>(mut cells: &'a [Value<'v>], width: usize) -> Vec<&'a [Value<'v>]> {
    let mut parts = Vec::new();
    while parts.is_empty() || !cells.is_empty() {
        let part;
        (part, cells) = cells.split_at(next_part(cells, width));
        parts.push(part);
    }
    parts
}

/// How many cells to send next. A row that is too large goes alone.
fn next_part(cells: &[Value<'_>], width: usize) -> usize {
    let mut bytes = 0;
    let fitting = cells.chunks(width.max(1)).take(MAX_ROWS).take_while(|row| {
        bytes += row.iter().filter_map(|cell| bytes_of(*cell)).map(<[u8]>::len).sum::<usize>();
        bytes <= MAX_BYTES
    });
    (fitting.count().max(1) * width).min(cells.len())
}

fn value<'a>(row: &'a MySqlRow, column: &str) -> Result<Value<'a>> {
    match <i64 as Type<MySql>>::compatible(row.try_column(column).map_err(MySql::classify)?.type_info()) {
        true => row.int(column).map(Value::Int),
        false => bytes(row, column).map(Value::Blob),
    }
}

/// Every cell arrives as text, whatever type MySQL has given its expression.
fn bytes<'a>(row: &'a MySqlRow, column: &str) -> Result<Option<&'a [u8]>> {
    row.try_get_unchecked(column).map_err(MySql::classify)
}

fn text<'a>(row: &'a MySqlRow, column: &str) -> Result<Option<&'a str>> {
    bytes(row, column)?.map(str::from_utf8).transpose().map_err(Error::store)
}

impl Cells for MySqlRow {
    fn int(&self, column: &str) -> Result<Option<i64>> {
        text(self, column)?.map(str::parse).transpose().map_err(Error::store)
    }

    fn bool(&self, column: &str) -> Result<Option<bool>> {
        Ok(self.int(column)?.map(|number| number != 0))
    }

    fn text(&self, column: &str) -> Result<Option<String>> {
        Ok(text(self, column)?.map(str::to_owned))
    }

    fn blob(&self, column: &str) -> Result<Option<Vec<u8>>> {
        Ok(bytes(self, column)?.map(Vec::from))
    }
}

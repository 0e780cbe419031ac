//! A connection that works on its caller's thread, for group commits and workers' turns.
//!
//! sqlx passes every statement and row between threads, which for a small batch costs more than the
//! batch. Over this connection a whole commit, and the next, stay on one thread that may block.

use std::any::Any;
use std::future::ready;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use rusqlite::OpenFlags;
use rusqlite::types::{FromSql, Value as Cell, ValueRef};
use tokio::sync::{OwnedMappedMutexGuard, OwnedMutexGuard};

use super::writer::Turn;
use super::{BEGIN, BUSY_LIMIT, BUSY_POLL, PRAGMAS, PREPARED_STATEMENTS};
use crate::error::{Error, Result};
use crate::store::sql::connection::{Connection, Dialect, Session};
use crate::store::sql::driver::is_sqlite_outage;
use crate::store::sql::statement::Statement;
use crate::store::sql::value::{Cells, Row, Value};

pub(super) struct Direct(rusqlite::Connection);

pub(super) fn begin(mut turn: OwnedMutexGuard<Turn>, file: &Path) -> Result<Box<dyn Session>> {
    let direct = turn.direct.take().map_or_else(|| Direct::open(file), Ok).map_err(classify)?;
    let mut direct = OwnedMutexGuard::map(turn, |turn| turn.direct.insert(direct));
    direct.run(BEGIN, &[], &mut Vec::new()).map_err(classify)?;
    Ok(Box::new(Transaction(direct)))
}

impl Direct {
    fn open(file: &Path) -> rusqlite::Result<Self> {
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        let mut connection = rusqlite::Connection::open_with_flags(file, flags)?;
        connection.busy_handler(Some(|waits: i32| {
            std::thread::sleep(BUSY_POLL);
            BUSY_POLL * waits.unsigned_abs() < BUSY_LIMIT
        }))?;
        connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
        for (name, value) in PRAGMAS {
            connection.pragma_update(None, name, value)?;
        }
        // A statement of many rows keeps a journal of its own, which would spill to a file. Batches are bounded.
        connection.pragma_update(None, "temp_store", "MEMORY")?;
        Ok(Self(connection))
    }

    fn run(&mut self, sql: &str, params: &[Value<'_>], returned: &mut Vec<Row>) -> rusqlite::Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        for index in 1..=statement.parameter_count() {
            // SQLite numbers `$n` in order of appearance.
            let named = statement.parameter_name(index).and_then(|name| name[1..].parse::<usize>().ok());
            let cell = match params[named.unwrap_or(index) - 1] {
                Value::Int(number) => number.map(ValueRef::Integer),
                Value::Bool(flag) => Some(ValueRef::Integer(flag.into())),
                Value::Text(text) => text.map(ValueRef::from),
                Value::Blob(blob) => blob.map(ValueRef::Blob),
            };
            statement.raw_bind_parameter(
                index,
                rusqlite::types::ToSqlOutput::Borrowed(cell.unwrap_or(ValueRef::Null)),
            )?;
        }
        let columns: Arc<[String]> = statement.column_names().map(str::to_owned).collect();
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let cells = (0..columns.len()).map(|index| row.get(index)).collect::<rusqlite::Result<_>>()?;
            returned.push(Row(Box::new(Copied { columns: Arc::clone(&columns), cells })));
        }
        Ok(())
    }
}

impl Connection for Direct {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn fetch<'a>(
        &'a mut self,
        statement: &'static Statement,
        params: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        let mut rows = Vec::new();
        Box::pin(ready(self.run(statement.sqlite(1), params, &mut rows).map(|()| rows).map_err(classify)))
    }

    fn fetch_batch<'a>(
        &'a mut self,
        statement: &'static Statement,
        cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        let mut rows = Vec::new();
        let ran = statement.sqlite_runs(cells).try_for_each(|(sql, cells)| self.run(sql, cells, &mut rows));
        Box::pin(ready(ran.map(|()| rows).map_err(classify)))
    }

    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>> {
        Box::pin(ready(self.0.execute_batch(script).map_err(classify)))
    }
}

struct Transaction(OwnedMappedMutexGuard<Turn, Direct>);

impl Session for Transaction {
    fn connection(&mut self) -> &mut dyn Connection {
        &mut *self.0
    }

    fn as_any(&self) -> &dyn Any {
        &*self.0
    }

    fn commit(mut self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::pin(ready(self.0.run("COMMIT", &[], &mut Vec::new()).map_err(classify)))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let Direct(connection) = &*self.0;
        if !connection.is_autocommit()
            && let Err(error) = connection.execute_batch("ROLLBACK")
        {
            tracing::error!(%error, "cannot roll back");
        }
    }
}

struct Copied {
    columns: Arc<[String]>,
    cells: Vec<Cell>,
}

impl Copied {
    fn get<T: FromSql>(&self, column: &str) -> Result<Option<T>> {
        let index = self.columns.iter().position(|name| name == column);
        let index = index.ok_or_else(|| Error::store(format_args!("there is no column {column}")))?;
        Option::column_result((&self.cells[index]).into()).map_err(Error::store)
    }
}

impl Cells for Copied {
    fn int(&self, column: &str) -> Result<Option<i64>> {
        self.get(column)
    }

    fn bool(&self, column: &str) -> Result<Option<bool>> {
        self.get(column)
    }

    fn text(&self, column: &str) -> Result<Option<String>> {
        self.get(column)
    }

    fn blob(&self, column: &str) -> Result<Option<Vec<u8>>> {
        self.get(column)
    }
}

fn classify(error: rusqlite::Error) -> Error {
    match error.sqlite_error() {
        Some(cause) if is_sqlite_outage(cause.extended_code) => Error::unavailable(error),
        _ => Error::store(error),
    }
}

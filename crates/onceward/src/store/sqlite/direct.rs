//! A connection that works on its caller's thread, for batches on the hot path.
//!
//! sqlx passes every statement and row between threads, which for a small batch costs more than the batch itself.
//! Over this connection a whole commit, and the next one, stay on one thread that may block.

use std::future::ready;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use rusqlite::OpenFlags;
use rusqlite::types::{FromSql, Value as Cell, ValueRef};

use super::connection::{Driver, chunks, text};
use super::errors::classify_direct;
use super::settings::{BUSY_LIMIT, BUSY_POLL, PRAGMAS, PREPARED_STATEMENTS};
use crate::error::{Error, Result};
use crate::store::sql::connection::Connection;
use crate::store::sql::statement::Statement;
use crate::store::sql::value::{Cells, Row, Value};

/// The file that a URL names, and the URL's parameters that change how it is opened.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Location {
    file: PathBuf,
    vfs: Option<String>,
    is_read_only: bool,
}

impl Location {
    /// `query` has been checked by sqlx.
    pub fn new(file: &Path, query: &str) -> Self {
        let mut location = Self { file: file.to_owned(), ..Self::default() };
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match (&*name, &*value) {
                ("vfs", vfs) => location.vfs = Some(vfs.to_owned()),
                ("mode", "ro") | ("immutable", "true" | "1") => location.is_read_only = true,
                _ => {}
            }
        }
        location
    }
}

pub(super) struct Direct(rusqlite::Connection);

impl Driver for Direct {}

impl Direct {
    pub fn open(location: &Location) -> Result<Self> {
        Self::connect(location).map_err(classify_direct)
    }

    /// For `BEGIN` and `COMMIT`.
    pub fn execute(&mut self, sql: &str) -> Result<()> {
        self.run(sql, &[], &mut Vec::new()).map_err(classify_direct)
    }

    pub fn roll_back_if_open(&mut self) {
        if !self.0.is_autocommit()
            && let Err(error) = self.0.execute_batch("ROLLBACK")
        {
            tracing::error!(%error, "cannot roll back");
        }
    }

    fn connect(Location { file, vfs, is_read_only }: &Location) -> rusqlite::Result<Self> {
        let access =
            if *is_read_only { OpenFlags::SQLITE_OPEN_READ_ONLY } else { OpenFlags::SQLITE_OPEN_READ_WRITE };
        let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
        let mut connection = match vfs {
            Some(vfs) => rusqlite::Connection::open_with_flags_and_vfs(file, flags, vfs.as_str())?,
            None => rusqlite::Connection::open_with_flags(file, flags)?,
        };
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
    fn fetch<'a>(
        &'a mut self,
        statement: &'static Statement,
        params: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        let mut rows = Vec::new();
        Box::pin(ready(self.run(text(statement), params, &mut rows).map(|()| rows).map_err(classify_direct)))
    }

    fn fetch_batch<'a>(
        &'a mut self,
        statement: &'static Statement,
        cells: &'a [Value<'a>],
    ) -> BoxFuture<'a, Result<Vec<Row>>> {
        let mut rows = Vec::new();
        let ran = chunks(statement, cells).try_for_each(|(sql, cells)| self.run(sql, cells, &mut rows));
        Box::pin(ready(ran.map(|()| rows).map_err(classify_direct)))
    }

    fn script(&mut self, script: &'static str) -> BoxFuture<'_, Result<()>> {
        Box::pin(ready(self.0.execute_batch(script).map_err(classify_direct)))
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

//! Statements, read from the files in `statements/`.
//!
//! A statement starts at `-- name: NAME`, or at `-- name: NAME (postgres)` and `… (sqlite)` where
//! the dialects differ. A shared one is written for PostgreSQL, and [`FOR_SQLITE`] translates it.
//!
//! One whose first line is `-- batch: a, b` works on many rows at once. It reads them from a table
//! `batch(a, b)`, which each driver supplies in its own way.
//!
//! `@FILTER` stands for the file's section of that name, which its list statements share.

use std::sync::OnceLock;

use super::connection::Dialect;

/// SQLite has no schemas, another clock, and one writer, which needs no row locks.
///
/// `a = ANY (ARRAY[b])` is `a = b`, spelt so that PostgreSQL can only look `a` up in an index. With a
/// plain `=`, a plan cached while the table was tiny reads all of it, however large it becomes.
const FOR_SQLITE: [(&str, &str); 8] = [
    ("ANY (ARRAY[", "("),
    ("])", ")"),
    ("onceward.now_ms()", "CAST(round(unixepoch('subsec') * 1000) AS INTEGER)"),
    ("onceward.", "onceward_"),
    ("FOR UPDATE OF q", ""),
    ("FOR UPDATE", ""),
    ("SKIP LOCKED", ""),
    ("::text", ""),
];

/// SQLite takes a batch in runs of 1, 2, 4 … 64 rows, so that it prepares few statements.
const SQLITE_RUNS: usize = 7;

pub(crate) struct Statement {
    file: &'static str,
    name: &'static str,
    batch_columns: OnceLock<usize>,
    postgres: OnceLock<String>,
    sqlite: [OnceLock<String>; SQLITE_RUNS],
}

/// Declares a static for each named statement of a file.
macro_rules! statements {
    ($file:literal: $($name:ident),+ $(,)?) => {$(
        static $name: $crate::store::sql::statement::Statement =
            $crate::store::sql::statement::Statement::new(
                include_str!(concat!("statements/", $file)),
                stringify!($name),
            );
    )+};
}
pub(super) use statements;

impl Statement {
    pub(super) const fn new(file: &'static str, name: &'static str) -> Self {
        Self {
            file,
            name,
            batch_columns: OnceLock::new(),
            postgres: OnceLock::new(),
            sqlite: [const { OnceLock::new() }; SQLITE_RUNS],
        }
    }

    /// A batch arrives as one array for each column.
    pub(super) fn postgres(&'static self) -> &'static str {
        self.postgres.get_or_init(|| match self.source(Dialect::Postgres) {
            (None, body) => body,
            (Some(columns), body) => {
                let arrays: Vec<_> =
                    (1..=self.batch_columns(Dialect::Postgres)).map(|n| format!("${n}")).collect();
                format!("WITH batch({columns}) AS (SELECT * FROM unnest({})) {body}", arrays.join(", "))
            }
        })
    }

    /// A batch arrives as `rows` rows of values, a power of two.
    pub(super) fn sqlite(&'static self, rows: usize) -> &'static str {
        self.sqlite[rows.ilog2() as usize].get_or_init(|| {
            let (columns, body) = self.source(Dialect::Sqlite);
            let body = FOR_SQLITE.iter().fold(body, |body, (from, to)| body.replace(from, to));
            let Some(columns) = columns else { return body };
            let row = format!("({})", vec!["?"; self.batch_columns(Dialect::Sqlite)].join(", "));
            format!("WITH batch({columns}) AS (VALUES {}) {body}", vec![row; rows].join(", "))
        })
    }

    /// Divides a batch's cells into runs, each with its text.
    pub(super) fn sqlite_runs<'a, T>(
        &'static self,
        mut cells: &'a [T],
    ) -> impl Iterator<Item = (&'static str, &'a [T])> {
        let width = self.batch_columns(Dialect::Sqlite);
        std::iter::from_fn(move || {
            let rows = 1 << ((cells.len() / width).checked_ilog2()? as usize).min(SQLITE_RUNS - 1);
            Some((self.sqlite(rows), cells.split_off(..rows * width)?))
        })
    }

    pub(super) fn batch_columns(&self, dialect: Dialect) -> usize {
        let count = |columns: &str| columns.split(',').count();
        *self.batch_columns.get_or_init(|| self.source(dialect).0.map_or(0, count))
    }

    /// The batch's columns, if any, and the text.
    fn source(&self, dialect: Dialect) -> (Option<&'static str>, String) {
        let mut body = self.section(self.name, dialect);
        let batch = body.strip_prefix("-- batch: ").and_then(|rest| rest.split_once('\n'));
        body = batch.map_or(body, |(_, body)| body);
        let filter = if body.contains("@FILTER") { self.section("FILTER", dialect) } else { "" };
        (batch.map(|(columns, _)| columns), body.replace("@FILTER", filter))
    }

    fn section(&self, name: &str, dialect: Dialect) -> &'static str {
        let own = match dialect {
            Dialect::Postgres => " (postgres)",
            Dialect::Sqlite => " (sqlite)",
        };
        let body = self.file.split("-- name: ").find_map(|section| {
            let (title, body) = section.split_once('\n')?;
            let only_for = title.trim_end().strip_prefix(name)?;
            (only_for.is_empty() || only_for == own).then_some(body.trim())
        });
        body.unwrap_or_else(|| panic!("{name} is not written for {dialect:?}"))
    }
}

//! Named statements. Each database keeps their text in its own `statements/` folder.
//!
//! A statement starts at `-- name: NAME`. If its next line is `-- batch: a, b`, it works on many rows at once,
//! and reads them from a table `batch(a, b)`, which the driver supplies. A section that starts at
//! `-- fragment: NAME` is not a statement: its text replaces `@NAME` wherever that stands.

const STATEMENT: &str = "-- name: ";
const FRAGMENT: &str = "-- fragment: ";

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Statement {
    pub file: &'static str,
    pub name: &'static str,
}

/// Declares a constant for each named statement of a file.
macro_rules! statements {
    ($file:literal: $($name:ident),+ $(,)?) => {$(
        const $name: $crate::store::sql::statement::Statement =
            $crate::store::sql::statement::Statement { file: $file, name: stringify!($name) };
    )+};
}
pub(in crate::store) use statements;

/// The name and text of each file in the calling module's `statements/` folder.
pub(crate) type Files = [(&'static str, &'static str); 15];

/// Includes a database's [`Files`]. `operations.sql` is the database's own. Each of the others must have the
/// same statements in every database, which the conformance suite checks.
macro_rules! statement_files {
    () => {
        statement_files!(
            "core.sql", "audit.sql", "clearing.sql", "counters.sql", "effect_records.sql", "effects.sql",
            "events.sql", "jobs.sql", "keys.sql", "ledger.sql", "names.sql", "operations.sql", "overview.sql", "queue.sql",
            "remote.sql"
        )
    };
    ($($file:literal),+) => { [$(($file, include_str!(concat!("statements/", $file)))),+] };
}
pub(in crate::store) use statement_files;

pub(crate) struct Source {
    /// Empty unless it is a batch statement.
    pub batch_columns: Vec<&'static str>,
    pub text: String,
}

pub(crate) fn parse(files: &Files) -> Vec<(Statement, Source)> {
    let fragments = Vec::from_iter(files.iter().flat_map(|(_, text)| sections(text, FRAGMENT)));
    let mut statements = Vec::new();
    for (file, text) in files {
        for (name, body) in sections(text, STATEMENT) {
            let batch = body.strip_prefix("-- batch: ").and_then(|rest| rest.split_once('\n'));
            let batch_columns =
                batch.map_or_else(Vec::new, |(columns, _)| columns.trim().split(", ").collect());
            let mut text = batch.map_or(body, |(_, body)| body).to_owned();
            // Backwards, so that a fragment may use an earlier one.
            for (name, fragment) in fragments.iter().rev() {
                text = text.replace(&format!("@{name}"), fragment);
            }
            statements.push((Statement { file, name }, Source { batch_columns, text }));
        }
    }
    statements
}

/// The name and body of each section that starts with `heading`.
fn sections(file: &'static str, heading: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    file.split(heading).skip(1).filter_map(|rest| {
        let end = [STATEMENT, FRAGMENT].iter().filter_map(|next| rest.find(next)).min().unwrap_or(rest.len());
        rest[..end].split_once('\n').map(|(name, body)| (name.trim(), body.trim()))
    })
}

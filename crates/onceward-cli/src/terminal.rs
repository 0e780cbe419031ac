//! Output for people and for scripts. Control characters in users' text are escaped before they reach a terminal.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;

/// The longest cell of a list, in characters. `show` and `--json` give the whole text.
const MAX_CELL: usize = 120;

/// The reader of standard output has closed it, as `head` does. This is not a failure.
#[derive(Debug)]
pub struct Closed;

impl Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the output was closed")
    }
}

impl std::error::Error for Closed {}

pub fn write(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Closed.into(),
        _ => error.into(),
    })
}

/// Prints text, which may have several lines.
pub fn say(text: impl Display) -> Result<()> {
    write(format!("{}\n", escape_lines(&text.to_string())).as_bytes())
}

/// Prints `level: text` on standard error.
pub fn eprint(level: &str, text: &str) {
    let _ = writeln!(io::stderr(), "{level}: {}", escape_lines(text));
}

pub fn json(value: &impl Serialize) -> Result<()> {
    write(format!("{}\n", serde_json::to_string(value)?).as_bytes())
}

/// Prints rows under their titles. The first column is never cut, because other commands take it as an argument.
pub fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let cut = |(column, cell): (usize, &String)| match cell.char_indices().nth(MAX_CELL) {
        Some((end, _)) if column > 0 => format!("{}…", escape(&cell[..end])),
        _ => escape(cell),
    };
    let mut table = Table::new();
    table
        .set_header(titles)
        .add_rows(rows.into_iter().map(|row| Vec::from_iter(row.iter().enumerate().map(cut))));
    print(table)
}

/// Prints one record as names and values, leaving out what is empty.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> Result<()> {
    let mut table = Table::new();
    let shown = fields.into_iter().filter(|(_, value)| !value.is_empty());
    table.add_rows(shown.map(|(name, value)| [name.to_owned(), escape(&value)]));
    print(table)
}

/// A value as a cell, or an empty one.
pub fn cell(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn print(mut table: Table) -> Result<()> {
    table.load_style(presets::NOTHING);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    say(table.trim_fmt())
}

pub fn escape_lines(text: &str) -> String {
    text.split('\n').map(escape).collect::<Vec<_>>().join("\n")
}

fn escape(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::new(), |mut shown, c| {
        if c.is_control() || reorders(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
        shown
    })
}

/// Ends the process with this status. All that there is to say has been said.
#[derive(Debug)]
pub struct Exit(pub u8);

impl Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the exit status is {}", self.0)
    }
}

impl std::error::Error for Exit {}

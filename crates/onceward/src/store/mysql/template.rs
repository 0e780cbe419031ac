//! Statements as text, with their values written in.
//!
//! MySQL has no arrays and no RETURNING, and prepares one statement at a time. Text lets a whole batch, and the query
//! that reads its result, go in one round trip. A value is only ever written as a number, as hex or as base64, so no
//! value can be read as SQL, whatever the `sql_mode`.
//!
//! | In a statement | Means |
//! |---|---|
//! | `$1` | A parameter |
//! | `$name` | A column of the batch: of the current row inside braces, and otherwise of the first |
//! | `{a}`, `{a \| OR}` | `a` for each row, joined by commas or by what follows the bar |
//! | `-- then read` | The rows so far are the batch of what follows, whose own rows replace them |
//! | `-- then write` | The same, but the rows so far stay the result |

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::store::sql::value::Value;

const THEN: &str = "-- then ";
/// Longer values are sent as base64, so that an 8 MiB answer fits in MariaDB's usual packet of 16 MiB.
const MAX_HEX: usize = 4096;

/// What is sent at one time.
pub(super) struct Step {
    pieces: Vec<Piece>,
    /// The columns that it takes from its batch.
    pub columns: Vec<String>,
    pub only_writes: bool,
}

enum Piece {
    Text(String),
    Parameter(usize),
    Column(usize),
    EachRow { pieces: Vec<Piece>, separator: String },
}

pub(super) fn parse(text: &str, batch_columns: &[&str]) -> Vec<Step> {
    let step = |(place, text): (usize, &str)| {
        let (heading, text) = if place == 0 { ("", text) } else { text.split_once('\n').unwrap_or_default() };
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("--"));
        let mut columns =
            Vec::from_iter(batch_columns.iter().filter(|_| place == 0).map(ToString::to_string));
        let pieces = pieces(&Vec::from_iter(lines).join(" "), &mut columns);
        Step { pieces, columns, only_writes: heading.trim() == "write" }
    };
    text.split(THEN).enumerate().map(step).collect()
}

fn pieces(mut text: &str, columns: &mut Vec<String>) -> Vec<Piece> {
    let mut found = Vec::new();
    while let Some(start) = text.find(['$', '{']) {
        found.push(Piece::Text(text[..start].to_owned()));
        let (is_group, rest) = (text[start..].starts_with('{'), &text[start + 1..]);
        if is_group {
            let (group, after) = rest.split_once('}').expect("a statement closes its braces");
            let (row, separator) = group.rsplit_once('|').unwrap_or((group, ","));
            found.push(Piece::EachRow { pieces: pieces(row, columns), separator: format!(" {separator} ") });
            text = after;
        } else {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
            found.push(placeholder(&rest[..end], columns));
            text = &rest[end..];
        }
    }
    found.push(Piece::Text(text.to_owned()));
    found
}

fn placeholder(name: &str, columns: &mut Vec<String>) -> Piece {
    if let Ok(number) = name.parse::<usize>() {
        return Piece::Parameter(number - 1);
    }
    Piece::Column(columns.iter().position(|column| column == name).unwrap_or_else(|| {
        columns.push(name.to_owned());
        columns.len() - 1
    }))
}

impl Step {
    /// `cells` hold the batch's rows, one after another.
    pub fn render(&self, params: &[Value<'_>], cells: &[Value<'_>]) -> String {
        let mut sql = String::new();
        self.write(&mut sql, &self.pieces, params, cells);
        sql
    }

    fn write(&self, sql: &mut String, pieces: &[Piece], params: &[Value<'_>], cells: &[Value<'_>]) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => sql.push_str(text),
                Piece::Parameter(place) => write_value(sql, params[*place]),
                Piece::Column(place) => write_value(sql, cells[*place]),
                Piece::EachRow { pieces, separator } => {
                    for (place, row) in cells.chunks(self.columns.len()).enumerate() {
                        sql.push_str(if place == 0 { "" } else { separator });
                        self.write(sql, pieces, params, row);
                    }
                }
            }
        }
    }
}

pub(super) fn bytes_of<'a>(value: Value<'a>) -> Option<&'a [u8]> {
    match value {
        Value::Text(text) => text.map(str::as_bytes),
        Value::Blob(blob) => blob,
        Value::Int(_) | Value::Bool(_) => None,
    }
}

fn write_value(sql: &mut String, value: Value<'_>) {
    let _infallible = match (value, bytes_of(value)) {
        (Value::Int(Some(number)), _) => write!(sql, "{number}"),
        (Value::Bool(flag), _) => write!(sql, "{flag}"),
        (_, Some(bytes)) if bytes.len() > MAX_HEX => write!(sql, "FROM_BASE64('{}')", STANDARD.encode(bytes)),
        // Without `_binary`, hex would be a number wherever a number could stand.
        (_, Some(bytes)) => write!(sql, "_binary x'{}'", hex::encode(bytes)),
        (_, None) => write!(sql, "NULL"),
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::sql::value::params;

    #[test]
    fn a_batch_is_written_row_by_row_and_no_value_is_text() {
        let steps = parse("-- $9 {\nINSERT {($b, $a)} WHERE {a = $a | OR} AND $b", &["a", "b"]);
        assert_eq!(
            steps[0].render(&[], &params![1_i64, "'", -2_i64, None::<&str>]),
            "INSERT (_binary x'27', 1) , (NULL, -2) WHERE a = 1   OR a = -2  AND _binary x'27'"
        );
    }

    #[test]
    fn a_later_step_names_the_columns_that_it_needs() {
        let steps = parse("SELECT $2\n-- then write\nDELETE $1 {$id}", &[]);
        assert_eq!((steps[1].columns.as_slice(), steps[1].only_writes), (["id".to_owned()].as_slice(), true));
        assert_eq!(steps[1].render(&params![true], &params![7_i64, 8_i64]), "DELETE true 7 , 8");
    }
}

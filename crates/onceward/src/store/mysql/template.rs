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
//! | `$ROWS(a, b)` | A condition: the table's `a` and `b` are those of one of the batch's rows. Write `a AS c` if the batch calls it `c` |
//! | `$BY(id, a)` | The batch's `a` in the row that has the table's `id` |
//! | `-- then read` | The rows so far are the batch of what follows, whose own rows replace them |
//! | `-- then write` | The same, but the rows so far stay the result |
//!
//! Parsing and planning a value costs the server about as much as storing it. So `$ROWS` and `$BY` write a value only
//! once if every row has it.

use std::collections::BTreeSet;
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
    Rows(Vec<Named>),
    By { key: Named, column: usize },
}

/// A column that the table and the batch both have.
struct Named {
    sql: String,
    place: usize,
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
        } else if let Some((names, after)) = arguments_of("ROWS", rest) {
            found.push(Piece::Rows(names.split(',').map(|name| named(name, columns)).collect()));
            text = after;
        } else if let Some((names, after)) = arguments_of("BY", rest) {
            let (key, column) = names.split_once(',').expect("$BY names two columns");
            found.push(Piece::By { key: named(key, columns), column: place_of(column.trim(), columns) });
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

/// The arguments, and the text after them.
fn arguments_of<'a>(function: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    text.strip_prefix(function)?.strip_prefix('(')?.split_once(')')
}

fn placeholder(name: &str, columns: &mut Vec<String>) -> Piece {
    match name.parse::<usize>() {
        Ok(number) => Piece::Parameter(number - 1),
        Err(_) => Piece::Column(place_of(name, columns)),
    }
}

fn named(sql: &str, columns: &mut Vec<String>) -> Named {
    let (sql, name) = sql.split_once(" AS ").unwrap_or((sql, sql));
    Named { sql: sql.trim().to_owned(), place: place_of(name.trim_matches([' ', '`']), columns) }
}

fn place_of(name: &str, columns: &mut Vec<String>) -> usize {
    columns.iter().position(|column| column == name).unwrap_or_else(|| {
        columns.push(name.to_owned());
        columns.len() - 1
    })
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
                    self.write_each(sql, cells, separator, |sql, row| self.write(sql, pieces, params, row));
                }
                Piece::Rows(columns) => self.write_rows(sql, columns, cells),
                Piece::By { column, .. } if self.is_constant(*column, cells) => {
                    write_value(sql, cells[*column])
                }
                Piece::By { key, column } => {
                    sql.extend(["CASE ", &key.sql]);
                    self.write_each(sql, cells, "", |sql, row| {
                        sql.push_str(" WHEN ");
                        write_value(sql, row[key.place]);
                        sql.push_str(" THEN ");
                        write_value(sql, row[*column]);
                    });
                    sql.push_str(" END");
                }
            }
        }
    }

    fn write_rows(&self, sql: &mut String, columns: &[Named], cells: &[Value<'_>]) {
        let (constant, varying): (Vec<_>, Vec<_>) =
            columns.iter().partition(|column| self.is_constant(column.place, cells));
        sql.push('(');
        write_equalities(sql, &constant, cells);
        sql.push_str(if constant.is_empty() || varying.is_empty() { "" } else { " AND " });
        match varying[..] {
            [] => return sql.push(')'),
            [only] if let Some(ids) = self.numbers(only.place, cells) => write_runs(sql, &only.sql, &ids),
            [only] => {
                sql.extend([&only.sql, " IN ("]);
                self.write_each(sql, cells, ", ", |sql, row| write_value(sql, row[only.place]));
            }
            _ => {
                sql.push('(');
                self.write_each(sql, cells, " OR ", |sql, row| write_equalities(sql, &varying, row));
            }
        }
        sql.push_str("))");
    }

    fn write_each(
        &self,
        sql: &mut String,
        cells: &[Value<'_>],
        separator: &str,
        write_row: impl Fn(&mut String, &[Value<'_>]),
    ) {
        for (place, row) in cells.chunks(self.columns.len()).enumerate() {
            sql.push_str(if place == 0 { "" } else { separator });
            write_row(sql, row);
        }
    }

    /// In order, if the column holds only numbers.
    fn numbers(&self, column: usize, cells: &[Value<'_>]) -> Option<Vec<i64>> {
        let number = |row: &[Value<'_>]| if let Value::Int(number) = row[column] { number } else { None };
        cells.chunks(self.columns.len()).map(number).collect::<Option<BTreeSet<_>>>().map(Vec::from_iter)
    }

    fn is_constant(&self, column: usize, cells: &[Value<'_>]) -> bool {
        cells.chunks(self.columns.len()).all(|row| row[column] == cells[column])
    }
}

/// A backlog's ids follow each other, and a range takes one search of the index for them all. MariaDB also locks the
/// row after a range, so each run's last number stays in the list.
fn write_runs(sql: &mut String, column: &str, numbers: &[i64]) {
    let mut listed = Vec::new();
    sql.push('(');
    for run in numbers.chunk_by(|one, next| one + 1 == *next) {
        if let [first, .., end, last] = run {
            let _infallible = write!(sql, "{column} BETWEEN {first} AND {end} OR ");
            listed.push(last.to_string());
        } else {
            listed.extend(run.iter().map(i64::to_string));
        }
    }
    sql.extend([column, " IN (", &listed.join(", "), ")"]);
}

fn write_equalities(sql: &mut String, columns: &[&Named], row: &[Value<'_>]) {
    for (place, column) in columns.iter().enumerate() {
        sql.extend([if place == 0 { "" } else { " AND " }, &column.sql, " = "]);
        write_value(sql, row[column.place]);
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
        (_, Some(bytes)) => write!(sql, "_binary x'{}'", to_hex(bytes)),
        (_, None) => write!(sql, "NULL"),
    };
}

/// Several times as fast as `hex::encode`, which builds its string a character at a time.
fn to_hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; bytes.len() * 2];
    hex::encode_to_slice(bytes, &mut digits).expect("there are two digits for each byte");
    String::from_utf8(digits).expect("hex is ASCII")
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
    fn a_value_that_every_row_has_is_written_once() {
        let steps = parse("SET c = $BY(a, c) WHERE $ROWS(a, `b`)", &["a", "b", "c"]);
        let render =
            |cells: &[i64]| steps[0].render(&[], &Vec::from_iter(cells.iter().map(|n| Value::from(*n))));
        assert_eq!(render(&[1, 2, 3]), "SET c = 3 WHERE (a = 1 AND `b` = 2)");
        assert_eq!(render(&[1, 2, 3, 4, 2, 3]), "SET c = 3 WHERE (`b` = 2 AND (a IN (1, 4)))");
        assert_eq!(
            render(&[1, 2, 3, 4, 5, 6]),
            "SET c = CASE a WHEN 1 THEN 3 WHEN 4 THEN 6 END WHERE ((a = 1 AND `b` = 2 OR a = 4 AND `b` = 5))"
        );
    }

    #[test]
    fn numbers_that_follow_each_other_are_a_range_and_their_last() {
        let cells = [9_i64, 3, 1, 2, 4, 2, 7, 6, 11, 12, 13].map(Value::from);
        assert_eq!(
            parse("$ROWS(q.id AS id)", &["id"])[0].render(&[], &cells),
            "((q.id BETWEEN 1 AND 3 OR q.id BETWEEN 11 AND 12 OR q.id IN (4, 6, 7, 9, 13)))"
        );
    }

    #[test]
    fn a_later_step_names_the_columns_that_it_needs() {
        let steps = parse("SELECT $2\n-- then write\nDELETE $1 {$id}", &[]);
        assert_eq!((steps[1].columns.as_slice(), steps[1].only_writes), (["id".to_owned()].as_slice(), true));
        assert_eq!(steps[1].render(&params![true], &params![7_i64, 8_i64]), "DELETE true 7 , 8");
    }
}

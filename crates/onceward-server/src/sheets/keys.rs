//! Finding the keys in a list, or in a provider's export with many columns.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::columns::bare;
use super::statuses;
use super::table::{DELIMITERS, reader};

/// What a cell is, by the caller's knowledge.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    /// It can only mean the record with this key.
    Certain(&'a str),
    /// It has the form of a key, but names none of the records in question.
    OtherKey,
    /// It is an id of the record with this key. Other columns may hold the same text by chance.
    Possible(&'a str),
    Other,
}

/// The column that has the keys.
#[derive(Debug)]
pub struct Column {
    /// `None` if it has no header.
    pub name: Option<String>,
    /// Whether there are other columns.
    pub is_in_table: bool,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub struct Row {
    pub text: String,
    /// The key of the record that it names.
    pub key: Option<String>,
    /// What a column such as `Status` says about it.
    pub status: Option<String>,
}

type Table = Vec<Vec<String>>;

/// The lines of a list, as a spreadsheet may have saved them.
pub fn lines(text: &str) -> Vec<String> {
    text.split(['\r', '\n']).map(unquoted).filter(|line| !line.is_empty()).collect()
}

/// Quotes are taken off only as a pair, since a key may itself end in one.
fn unquoted(line: &str) -> String {
    let line = bare(line);
    let quoted = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.map_or_else(|| line.to_owned(), |key| key.replace("\"\"", "\""))
}

/// The column with the header `wanted`, or else the one that names the most records. Fails if that is a guess.
pub fn find<'a>(text: &str, wanted: Option<&str>, judge: impl Fn(&str) -> Cell<'a>) -> Result<Column> {
    ensure!(!text.starts_with("PK\x03\x04"), "it is a workbook or an archive; save it as CSV");
    let mut tables = vec![Table::from_iter(lines(text).into_iter().map(|line| vec![line]))];
    for delimiter in DELIMITERS.into_iter().filter(|delimiter| text.as_bytes().contains(delimiter)) {
        let records = reader(text, delimiter).into_records().map_while(Result::ok);
        tables.push(
            records.map(|record| record.iter().map(|cell| cleaned(cell).to_owned()).collect()).collect(),
        );
    }
    if let Some(wanted) = wanted {
        let place_in =
            |row: &Vec<String>| row.iter().position(|name| name.to_lowercase() == wanted.to_lowercase());
        let found = tables.iter().find_map(|table| {
            table.iter().enumerate().find_map(|(header, row)| Some((table, place_in(row)?, header)))
        });
        let (table, place, header) = found.with_context(|| format!("it has no column named {wanted:?}"))?;
        return column(table, place, Some(header), &judge);
    }

    let scored = tables.iter().flat_map(|table| {
        scores(table, &judge).into_iter().enumerate().map(move |(place, score)| (score, table, place))
    });
    // Reversed, so that the first of equals wins.
    let Some(([certain, keys, _], table, place)) =
        Vec::from_iter(scored).into_iter().rev().max_by_key(|(score, ..)| *score)
    else {
        return column(&tables[0], 0, None, &judge);
    };
    let header = header_of(table, place, &judge);
    let found = column(table, place, header, &judge)?;
    let named = BTreeSet::from_iter(found.rows.iter().filter_map(|row| row.key.as_deref()));
    // A record that is missed here may later be resolved as not applied, and sent again.
    for word in text.split(|c: char| !c.is_ascii_alphanumeric() && !"._@%:~-".contains(c)) {
        if matches!(judge(word), Cell::Certain(key) if !named.contains(key)) {
            bail!(
                "{word} is outside the column of keys, or its row has an unclosed quote; mend it, or name the column"
            );
        }
    }
    let is_rival = |other: usize| {
        let mut cells = table.iter().filter_map(|row| row.get(other));
        cells.any(|cell| matches!(judge(cell), Cell::Possible(key) if !named.contains(key)))
    };
    let width = table.iter().map(Vec::len).max().unwrap_or(0);
    if let Some(rival) = (0..width).filter(|_| certain + keys == 0).find(|other| is_rival(*other)) {
        let name = |place: usize| {
            header.and_then(|header| table[header].get(place).cloned()).unwrap_or((place + 1).to_string())
        };
        bail!(
            "the columns {} and {} could both hold the event ids; name the column",
            name(place),
            name(rival)
        );
    }
    let is_number = |row: &Row| row.key.is_some() && super::number::is_digits(&row.text);
    ensure!(
        !(found.is_in_table && found.rows.iter().any(is_number)),
        "its numbers may be event ids, or match them by chance; name the column"
    );
    Ok(found)
}

/// Without what spreadsheets add to keep a value as text.
fn cleaned(cell: &str) -> &str {
    bare(cell).trim_start_matches("=\"").trim_matches(['"', '\''])
}

/// For each column, how many of its cells are certain, other keys, and possible.
fn scores<'a>(table: &Table, judge: &impl Fn(&str) -> Cell<'a>) -> Vec<[usize; 3]> {
    let mut scores = vec![[0; 3]; table.iter().map(Vec::len).max().unwrap_or(0)];
    for (place, cell) in table.iter().flat_map(|row| row.iter().enumerate()) {
        match judge(cell) {
            Cell::Certain(_) => scores[place][0] += 1,
            Cell::OtherKey => scores[place][1] += 1,
            Cell::Possible(_) => scores[place][2] += 1,
            Cell::Other => {}
        }
    }
    scores
}

/// Of the rows above the first key that are as wide as its row, the one that names a status, or else the first.
fn header_of<'a>(table: &Table, place: usize, judge: &impl Fn(&str) -> Cell<'a>) -> Option<usize> {
    let first_key = table
        .iter()
        .position(|row| row.get(place).is_some_and(|cell| !matches!(judge(cell), Cell::Other)))?;
    let width = table[first_key].iter().rposition(|cell| !cell.is_empty()).filter(|last| *last > 0)?;
    let above = || (0..first_key).filter(|row| table[*row].len() > width && !table[*row][place].is_empty());
    above().find(|row| !statuses::named_columns(&table[*row]).is_empty()).or_else(|| above().next())
}

fn column<'a>(
    table: &Table,
    place: usize,
    header: Option<usize>,
    judge: &impl Fn(&str) -> Cell<'a>,
) -> Result<Column> {
    let names = header.map_or(&[][..], |header| &table[header]);
    let body = &table[header.map_or(0, |header| header + 1)..];
    ensure!(
        !names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)),
        "its header is not UTF-8, so a column of statuses could be missed; save it as UTF-8"
    );
    let mut statuses = statuses::columns(names, body);
    statuses.retain(|other| *other != place);
    let is_in_table = body.iter().any(|row| row.iter().filter(|cell| !cell.is_empty()).count() > 1);
    // Another column may mark failures in words that we do not know, so the operator must choose these rows too.
    let unrecognised = is_in_table.then(|| "unrecognised".to_owned());
    let rows = body.iter().filter_map(|row| {
        let text = row.get(place).filter(|cell| !cell.is_empty())?.clone();
        let key = match judge(&text) {
            Cell::Certain(key) | Cell::Possible(key) => Some(key.to_owned()),
            Cell::OtherKey | Cell::Other => None,
        };
        let status = statuses
            .iter()
            .map(|other| row.get(*other).filter(|cell| !cell.is_empty()).map_or("(blank)", String::as_str));
        Some(Row {
            text,
            key,
            status: (!statuses.is_empty())
                .then(|| Vec::from_iter(status).join(", "))
                .or_else(|| unrecognised.clone()),
        })
    });
    Ok(Column { name: names.get(place).cloned(), is_in_table, rows: rows.collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(cell: &str) -> Cell<'static> {
        let named = |names: [&str; 2]| {
            names.iter().position(|name| *name == cell).map(|place| ["sms:1", "sms:2"][place])
        };
        match (named(["sms:1", "sms:2"]), named(["1", "2"]).or(named(["evt-1", "evt-2"]))) {
            (Some(key), _) => Cell::Certain(key),
            (_, Some(key)) => Cell::Possible(key),
            _ if cell.starts_with("sms:") && !cell.contains([',', ';', '\t']) => Cell::OtherKey,
            _ => Cell::Other,
        }
    }

    fn keys(text: &str, wanted: Option<&str>) -> Result<String, String> {
        let rows = find(text, wanted, judge).map_err(|error| error.to_string())?.rows;
        Ok(Vec::from_iter(rows.into_iter().filter_map(|row| row.key)).join(" "))
    }

    #[test]
    fn a_line_loses_only_what_a_spreadsheet_adds() {
        assert_eq!(lines(" a \r\"a\"\r\n\" a\"\n\na\"\n\"a\"\"\""), ["a", "a", " a", "a\"", "a\""]);
    }

    #[test]
    fn the_column_is_found_whatever_surrounds_it() {
        for text in [
            "sms:2",
            "\"sms:2\",\r\n",
            "n,Key,note\n1,sms:2,\"a, b\"\n2,sms:9,c",
            "Export of today\n\nn;Key\r\n1;=\"sms:2\"",
            "name\tid\nana\tevt-2\nbo\tevt-77",
        ] {
            assert_eq!(keys(text, None).as_deref(), Ok("sms:2"), "{text}");
        }
        assert_eq!(keys("n,Key\n1,sms:9", None).as_deref(), Ok(""));
    }

    #[test]
    fn a_guess_is_an_error_until_the_column_is_named() {
        for (text, complaint) in [
            ("n,id\n1,2", "the columns n and id could both"),
            ("replaces,id\nsms:1,sms:2", "sms:2 is outside the column"),
        ] {
            assert!(keys(text, None).unwrap_err().contains(complaint), "{text}");
            assert_eq!(keys(text, Some("ID")).as_deref(), Ok("sms:2"));
        }
        assert!(keys("id,note\nsms:1,\"open\nsms:2,b", None).unwrap_err().contains("unclosed quote"));
    }
}

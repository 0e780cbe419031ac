//! Finding the cells in CSV or JSON Lines.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::columns::{COLUMNS, Columns, MAX_TITLE_LINES, Places, bare};
use crate::template::number::Id;

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// A sentinel line that is appended after the last row, to detect an unclosed quote. No file has it.
const END: &str = "\u{ffff}";

/// A row's line number, and its cells in the order of [`COLUMNS`].
pub type Line = (usize, Result<[String; 4]>);

#[derive(Debug)]
pub struct Table {
    pub lines: Vec<Line>,
    /// Where the decimal mark is a comma, spreadsheets put something else between cells.
    pub is_comma_separated: bool,
}

pub fn read(text: &str, columns: &Columns) -> Result<Table> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    if text.trim_start().starts_with('{') {
        let filled = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let lines = filled.map(|(number, line)| (number, json_cells(line, columns))).collect();
        return Ok(Table { lines, is_comma_separated: false });
    }
    let mut start = 0;
    for (titles, line) in text.split_inclusive('\n').enumerate().take(MAX_TITLE_LINES) {
        for delimiter in DELIMITERS {
            let Some(Ok(header)) = reader(line, delimiter).into_records().next() else { continue };
            if let Some(places) =
                columns.places(&Vec::from_iter(&header)).with_context(|| format!("line {}", titles + 1))?
            {
                let layout = Layout { places, width: header.len(), header };
                let lines = layout.read(&text[start + line.len()..], delimiter, titles + 2)?;
                return Ok(Table { lines, is_comma_separated: delimiter == b',' });
            }
        }
        start += line.len();
    }
    ensure!(!text.trim_start().starts_with('['), "it is a JSON list; write one object on each line instead");
    bail!(
        "none of its first {MAX_TITLE_LINES} lines is a CSV header with {columns}, and it is not JSON Lines; \
         name its columns with --column"
    )
}

pub(super) fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

struct Layout {
    header: csv::StringRecord,
    places: Places,
    width: usize,
}

impl Layout {
    fn read(&self, text: &str, delimiter: u8, first_line: usize) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        // A quote that is still open at the end swallows this line too.
        let ended = format!("{text}\n{END}");
        let mut records = reader(&ended, delimiter).into_records().collect::<Result<Vec<_>, _>>()?;
        records.pop_if(|last| last.iter().eq([END]));
        records.retain(|record| record.iter().any(|cell| !bare(cell).is_empty()) && *record != self.header);
        let narrowest = records.iter().map(csv::StringRecord::len).fold(self.width, usize::min);
        for record in records {
            // The reader places a record before the blank lines that lead up to it.
            let (byte, line) =
                record.position().map_or((0, 1), |at| (at.byte() as usize, at.line() as usize));
            let blank = text[byte..].bytes().take_while(|byte| *byte == b'\n').count();
            lines.push((first_line + line - 1 + blank, self.cells(&record, narrowest)));
        }
        Ok(lines)
    }

    fn cells(&self, record: &csv::StringRecord, narrowest: usize) -> Result<[String; 4]> {
        // An unquoted 1,200 would otherwise be read as 1.
        let is_unnamed = |place| self.header.get(place).is_none_or(|name| bare(name).is_empty());
        let after_total = self.places[2].map_or(0, |place| place + 1);
        let spills =
            is_unnamed(after_total) && record.get(after_total).is_some_and(|cell| !bare(cell).is_empty());
        let overflows = record.iter().skip(self.width).any(|cell| !bare(cell).is_empty());
        let is_split = record.len() > narrowest && record.get(after_total).is_some_and(is_digit_group);
        ensure!(
            !(spills || overflows || is_split),
            "it has more cells than the header names; put a value such as 1,200 in quotes"
        );
        ensure!(
            !record.iter().any(|cell| cell.ends_with(END)),
            "a quoted cell runs to the end of the file; close its quote"
        );
        // An unclosed quote would otherwise swallow the rows after it.
        let swallows = |cell: &str| {
            cell.lines()
                .skip(1)
                .any(|line| DELIMITERS.iter().any(|mark| line.split(char::from(*mark)).count() >= self.width))
        };
        ensure!(!record.iter().any(swallows), "a quoted cell runs over the rows after it; close its quote");
        Ok(self
            .places
            .map(|place| bare(place.and_then(|place| record.get(place)).unwrap_or_default()).to_owned()))
    }
}

/// The end of a number such as 1,200 or 1,200.00.
pub fn is_digit_group(cell: &str) -> bool {
    let (group, fraction) = cell.split_once('.').unwrap_or((cell, "0"));
    group.len() == 3 && [group, fraction].into_iter().all(super::number::is_digits)
}

fn json_cells(line: &str, columns: &Columns) -> Result<[String; 4]> {
    /// A struct, because serde then reports a member that is given twice.
    #[derive(Deserialize)]
    #[allow(dead_code)]
    struct Once<'a> {
        #[serde(borrow)]
        account: Option<&'a RawValue>,
        subject: Option<&'a RawValue>,
        total: Option<&'a RawValue>,
        unit: Option<&'a RawValue>,
    }

    let unreadable = |error: serde_json::Error| {
        anyhow::anyhow!("it is not one JSON object: {}", error.to_string().replace("line 1 ", ""))
    };
    let members: BTreeMap<String, Option<Box<RawValue>>> = serde_json::from_str(line).map_err(unreadable)?;
    serde_json::from_str::<Once<'_>>(line).map_err(unreadable)?;
    let (names, values): (Vec<_>, Vec<_>) =
        members.iter().map(|(name, value)| (name.as_str(), value)).unzip();
    let places = columns.places(&names)?.with_context(|| format!("it needs {columns}"))?;
    let mut cells = <[String; 4]>::default();
    for (column, place) in places.into_iter().enumerate() {
        let Some(value) = place.and_then(|place| values[place].clone()) else { continue };
        let is_number = !value.get().starts_with('"');
        let text = Id::try_from(value)
            .ok()
            .with_context(|| format!("the {} must be text or a number", COLUMNS[column]))?;
        // In JSON the point is never a mark between thousands.
        let is_total = is_number && COLUMNS[column] == "total";
        cells[column] =
            if is_total { super::number::unmistakable(&text.0) } else { bare(&text.0).to_owned() };
    }
    Ok(cells)
}

//! Finding the cells in an `.xlsx` workbook.

use std::collections::BTreeMap;
use std::io::Cursor;

use anyhow::{Context, Result, bail};
use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};

use super::columns::{COLUMNS, Columns, MAX_TITLE_LINES, Places, bare};
use super::number;
use super::table::{Line, Table};

/// A spreadsheet keeps this many digits of a number, and shows no more.
const DIGITS: usize = 15;

/// The filled cells, by row number and column. A sheet's size says nothing about how many those are.
type Rows = BTreeMap<usize, BTreeMap<usize, Data>>;

/// Reads the sheet named `wanted`, or else the one visible sheet that has the columns.
pub(super) fn read(bytes: &[u8], wanted: Option<&str>, columns: &Columns) -> Result<Table> {
    let mut workbook =
        Xlsx::new(Cursor::new(bytes)).context("it is no .xlsx workbook; save it as one, or as CSV")?;
    let (sheets, mut found) = (workbook.sheets_metadata().to_vec(), Vec::new());
    for sheet in sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        if wanted.map_or(sheet.visible == SheetVisible::Visible, |wanted| sheet.name == wanted) {
            let (mut cells, mut rows) = (workbook.worksheet_cells_reader(&sheet.name)?, Rows::new());
            while let Some(cell) = cells.next_cell()? {
                let ((row, column), value) = (cell.get_position(), Data::from(cell.get_value().clone()));
                if !bare(&value.to_string()).is_empty() {
                    rows.entry(row as usize + 1).or_default().insert(column as usize, value);
                }
            }
            let lines = lines(&rows, columns).with_context(|| format!("the sheet {}", sheet.name))?;
            found.extend(lines.map(|lines| (&*sheet.name, lines)));
        }
    }
    let names = |names: Vec<&str>| names.join(", ");
    match found.len() {
        1 => Ok(Table { lines: found.remove(0).1, is_comma_separated: false }),
        0 => bail!(
            "{} a header with {columns} in its first {MAX_TITLE_LINES} rows; name the columns with --column. The sheets are {}",
            wanted.map_or("no visible sheet has".to_owned(), |name| format!("no sheet named {name} has")),
            names(sheets.iter().map(|sheet| &*sheet.name).collect())
        ),
        _ => bail!(
            "the sheets {} all have the columns; choose with --sheet",
            names(found.iter().map(|(name, _)| *name).collect())
        ),
    }
}

/// `None` if there is no header.
fn lines(rows: &Rows, columns: &Columns) -> Result<Option<Vec<Line>>> {
    for (number, header) in rows.range(..=MAX_TITLE_LINES) {
        let names = Vec::from_iter(header.values().map(Data::to_string));
        if let Some(places) = columns.places(&Vec::from_iter(names.iter().map(String::as_str)))? {
            let places = places.map(|place| header.keys().nth(place?).copied());
            let body = rows.range(number + 1..).filter(|(_, row)| *row != header);
            return Ok(Some(body.map(|(number, row)| (*number, cells(row, places))).collect()));
        }
    }
    Ok(None)
}

fn cells(row: &BTreeMap<usize, Data>, places: Places) -> Result<[String; 4]> {
    let mut cells = <[String; 4]>::default();
    for (column, (cell, place)) in COLUMNS.into_iter().zip(cells.iter_mut().zip(places)) {
        *cell = match place.and_then(|place| row.get(&place)) {
            None => String::new(),
            Some(Data::Float(value)) if value.abs() >= 10_f64.powi(DIGITS as i32) => {
                bail!(
                    "the {column} has more than {DIGITS} digits, so a spreadsheet may have rounded it; format the column as text"
                )
            }
            Some(Data::Float(value)) => {
                let shown = format!("{value:.*e}", DIGITS - 1).parse::<f64>()?.to_string();
                if column == "total" { number::unmistakable(&shown) } else { shown }
            }
            Some(Data::DateTime(_) | Data::DateTimeIso(_) | Data::DurationIso(_)) => {
                bail!("the {column} is a date or a time; format the column as text or as a number")
            }
            Some(other) => bare(&other.to_string()).to_owned(),
        };
    }
    Ok(cells)
}

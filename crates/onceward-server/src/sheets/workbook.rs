//! Finding the cells in an `.xlsx` workbook.

use std::collections::{BTreeMap, HashSet};
use std::io::Cursor;

use anyhow::{Context, Result, bail};
use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};

use super::columns::{COLUMNS, Columns, MAX_TITLE_LINES, Places, bare};
use super::number;
use super::table::{Line, Table};

/// A spreadsheet keeps this many digits of a number, and shows no more.
const DIGITS: usize = 15;

/// The filled cells, by row number and column. A sheet's size says nothing about how many those are.
type Rows = BTreeMap<usize, BTreeMap<usize, Cell>>;

#[derive(Clone)]
enum Cell {
    Value(Data),
    /// It is merged with the cell above it that has this value.
    Merged(Data),
    /// A program wrote the formula, and no spreadsheet has computed it.
    UnsavedFormula,
}

impl Cell {
    fn text(&self) -> String {
        match self {
            Self::Value(value) | Self::Merged(value) => bare(&value.to_string()).to_owned(),
            Self::UnsavedFormula => String::new(),
        }
    }
}

/// Reads the sheet named `wanted`, or else the one visible sheet that has the columns.
pub(super) fn read(bytes: &[u8], wanted: Option<&str>, columns: &Columns) -> Result<Table> {
    let mut workbook =
        Xlsx::new(Cursor::new(bytes)).context("it is no .xlsx workbook; save it as one, or as CSV")?;
    let (sheets, mut found) = (workbook.sheets_metadata().to_vec(), Vec::new());
    for sheet in sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        if wanted.map_or(sheet.visible == SheetVisible::Visible, |wanted| sheet.name == wanted) {
            let rows = rows(&mut workbook, &sheet.name)?;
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

fn rows(workbook: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> Result<Rows> {
    let (mut rows, mut blanks) = (Rows::new(), HashSet::new());
    let mut values = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = values.next_cell()? {
        let (row, column) = cell.get_position();
        match Cell::Value(cell.get_value().clone().into()) {
            Cell::Value(Data::Empty) => {}
            blank if blank.text().is_empty() => _ = blanks.insert((row, column)),
            filled => _ = rows.entry(row as usize + 1).or_default().insert(column as usize, filled),
        }
    }
    drop(values);
    let mut formulas = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = formulas.next_formula()? {
        let (row, column) = cell.get_position();
        if !cell.get_value().is_empty() && !blanks.contains(&(row, column)) {
            rows.entry(row as usize + 1).or_default().entry(column as usize).or_insert(Cell::UnsavedFormula);
        }
    }
    drop(formulas);
    for merged in workbook.merge_cells_by_sheet_name(sheet)? {
        let (top, column, bottom) =
            (merged.start.0 as usize + 1, merged.start.1 as usize, merged.end.0 as usize + 1);
        if let Some(Cell::Value(value)) = rows.get(&top).and_then(|row| row.get(&column)).cloned() {
            for (_, row) in rows.range_mut(top..=bottom.max(top)).skip(1) {
                row.insert(column, Cell::Merged(value.clone()));
            }
        }
    }
    Ok(rows)
}

/// `None` if there is no header.
fn lines(rows: &Rows, columns: &Columns) -> Result<Option<Vec<Line>>> {
    for (number, header) in rows.range(..=MAX_TITLE_LINES) {
        let names = Vec::from_iter(header.values().map(Cell::text));
        if let Some(places) = columns.places(&Vec::from_iter(names.iter().map(String::as_str)))? {
            let places = places.map(|place| header.keys().nth(place?).copied());
            // A header may be repeated, or merged over several rows.
            let named = |row: &BTreeMap<usize, Cell>| places.map(|place| row.get(&place?).map(Cell::text));
            let body = rows.range(number + 1..).filter(|(_, row)| named(row) != named(header));
            return Ok(Some(body.map(|(number, row)| (*number, cells(row, places))).collect()));
        }
    }
    Ok(None)
}

fn cells(row: &BTreeMap<usize, Cell>, places: Places) -> Result<[String; 4]> {
    let mut cells = <[String; 4]>::default();
    for (column, (cell, place)) in COLUMNS.into_iter().zip(cells.iter_mut().zip(places)) {
        let value = match place.and_then(|place| row.get(&place)) {
            None => continue,
            Some(Cell::UnsavedFormula) => {
                bail!("the {column} is a formula with no saved result; save the file in a spreadsheet")
            }
            Some(Cell::Merged(_)) if column == "total" => {
                bail!("the total is merged with the row above; give each row its own")
            }
            Some(Cell::Value(value) | Cell::Merged(value)) => value,
        };
        *cell = match value {
            Data::Error(_) | Data::Bool(_) => bail!("the {column} is {value}"),
            Data::Float(value) if value.abs() >= 10_f64.powi(DIGITS as i32) => {
                bail!(
                    "the {column} has more than {DIGITS} digits, so a spreadsheet may have rounded it; format the column as text"
                )
            }
            Data::Float(value) => {
                let shown = format!("{value:.*e}", DIGITS - 1).parse::<f64>()?.to_string();
                if column == "total" { number::unmistakable(&shown) } else { shown }
            }
            Data::DateTime(_) | Data::DateTimeIso(_) | Data::DurationIso(_) => {
                bail!("the {column} is a date or a time; format the column as text or as a number")
            }
            other => bare(&other.to_string()).to_owned(),
        };
    }
    Ok(cells)
}

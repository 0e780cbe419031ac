//! A file of totals. Every row is checked before any is used.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8};
use onceward::ledger::{Amount, DEFAULT_UNIT, Total};
use serde::Serialize;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::columns::Columns;
use super::number::{self, Decimal};
use super::table::{self, Table};
use super::workbook;

const MAX_PROBLEMS_SHOWN: usize = 20;
const SUM_LABELS: [&str; 9] =
    ["total", "subtotal", "grandtotal", "sum", "계", "합계", "소계", "총계", "총합계"];

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub line: usize,
    pub account: String,
    pub unit: String,
    pub subject: String,
    pub total: Amount,
    /// False if its unit is the default.
    #[serde(skip)]
    pub names_unit: bool,
}

impl Row {
    pub fn as_of(&self, run: i64) -> Total {
        Total::new(&self.account, &self.subject, run, self.total).unit(&self.unit)
    }
}

/// What the operator has said about the file.
#[derive(Debug, Default)]
pub struct Reading<'a> {
    pub encoding: Option<&'static Encoding>,
    pub decimal: Option<Decimal>,
    pub sheet: Option<&'a str>,
    pub columns: Columns,
    /// For rows that name none.
    pub subject: Option<&'a str>,
    pub unit: Option<&'a str>,
    /// The decimal places of the units that have any.
    pub decimals: BTreeMap<String, u32>,
}

impl Reading<'_> {
    pub fn rows(&self, bytes: &[u8]) -> Result<Vec<Row>> {
        let (mut rows, mut problems, mut first_lines) = (Vec::new(), Vec::new(), HashMap::new());
        let table = match bytes.starts_with(b"PK\x03\x04") {
            true => workbook::read(bytes, self.sheet, &self.columns)?,
            false => table::read(&self.text(bytes)?, &self.columns)?,
        };
        let commas_group = commas_group(&table);
        for (line, cells) in table.lines {
            let row = cells.and_then(|cells| self.row(line, cells, commas_group)).and_then(|row| {
                let Row { account, unit, subject, .. } = row.clone();
                let first = *first_lines.entry((account, unit, subject)).or_insert(line);
                ensure!(first == line, "it repeats the account, unit and subject of line {first}");
                Ok(row)
            });
            match row {
                Ok(row) => rows.push(row),
                Err(error) => problems.push((line, format!("{error:#}"))),
            }
        }
        ensure!(problems.is_empty(), "fix these rows:{}", listed(problems.into_iter()));
        ensure!(!rows.is_empty(), "it has no rows");
        Ok(rows)
    }

    fn text<'b>(&self, bytes: &'b [u8]) -> Result<Cow<'b, str>> {
        ensure!(
            !bytes.starts_with(b"\xd0\xcf\x11\xe0"),
            "it is an .xls workbook, or has a password; save it as .xlsx with none"
        );
        let advice =
            "save the file as UTF-8, or say what it is, as with --encoding cp949 or --encoding windows-1252";
        let text = onceward_util::encoding::decode_as(bytes, self.encoding.unwrap_or(UTF_8));
        let text = text.map_err(|error| anyhow!("{error}; {advice}"))?;
        ensure!(
            !text.contains('\0'),
            "it has NUL characters; if it is UTF-16, give --encoding utf-16le or utf-16be"
        );
        Ok(text)
    }

    fn row(
        &self,
        line: usize,
        [account, subject, total, unit]: [String; 4],
        commas_group: bool,
    ) -> Result<Row> {
        let subject = self.subject.filter(|_| subject.is_empty()).map_or(subject, str::to_owned);
        ensure!(
            !SUM_LABELS.contains(&&*account.replace([' ', ':', '[', ']', '(', ')'], "").to_lowercase()),
            "the account {account:?} is the sheet's sum; delete that row"
        );
        for (what, name) in [("account", &account), ("subject", &subject), ("unit", &unit)] {
            ensure!(!name.contains(char::is_control), "the {what} has a line break or a control character");
            ensure!(
                !name.starts_with(|c: char| c.general_category() == GeneralCategory::Format),
                "the {what} {name:?} starts with an invisible character, as where two files were joined"
            );
            ensure!(
                !is_damaged(name),
                "the {what} {name:?} was damaged by a spreadsheet; format the column as text"
            );
        }
        ensure!(!table::is_digit_group(&unit), "the unit is {unit:?}; put a total such as 1,200 in quotes");
        ensure!(!total.is_empty(), "the total is empty; write 0 if that is meant");
        let decimal = self.decimal.or((commas_group && !total.contains('.')).then_some(Decimal::Point));
        let total = number::amount(&total, decimal).context("the total")?;
        let names_unit = !unit.is_empty();
        let unit = if names_unit { unit } else { self.unit.unwrap_or(DEFAULT_UNIT).to_owned() };
        match self.decimals.get(&unit) {
            Some(places) => ensure!(
                total.fits(*places),
                "the total is {total}, but the decimal places of {unit} are {places}"
            ),
            None => ensure!(
                total.fits(0),
                "the total {total} is a fraction; give its unit decimal places first, with `onceward ledger declare-unit`"
            ),
        }
        let row = Row { line, account, unit, subject, total, names_unit };
        row.as_of(0).check()?;
        Ok(row)
    }
}

/// Whether the file shows that `15,000` is fifteen thousand. It must have commas between its cells or a total such as
/// `3.00`, and no total such as `3,00`.
fn commas_group(table: &Table) -> bool {
    let totals = || table.lines.iter().filter_map(|(_, cells)| Some(&cells.as_ref().ok()?[2]));
    let rules_out = |mark| {
        totals()
            .any(|total| number::amount(total, None).is_ok() && number::amount(total, Some(mark)).is_err())
    };
    (table.is_comma_separated || rules_out(Decimal::Comma)) && !rules_out(Decimal::Point)
}

/// What is wrong with rows, each on a line of its own.
pub fn listed(mut problems: impl Iterator<Item = (usize, String)>) -> String {
    let shown =
        problems.by_ref().take(MAX_PROBLEMS_SHOWN).map(|(line, what)| format!("\n  line {line}: {what}"));
    let shown = String::from_iter(shown);
    match problems.count() {
        0 => shown,
        more => format!("{shown}\n  and {more} more"),
    }
}

/// A long number shown as 1.23E+15, or a formula's error.
fn is_damaged(name: &str) -> bool {
    let is_rounded = name.contains("E+") && name.replace(',', ".").parse::<f64>().is_ok();
    is_rounded
        || ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"].contains(&name)
}

/// The encoding that a user names, such as `euc-kr`.
pub fn encoding(name: &str) -> Result<&'static Encoding> {
    onceward_util::encoding::named(name).context("there is no such encoding")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_be_read_two_ways_is_an_error() {
        for (text, cause) in [
            ("account;subject;total\na;s;1.200,00\nb;s;15,000", "line 3: the total: \"15,000\" could be"),
            ("account;subject;total\na;s;15,000", "--decimal"),
            ("account\tsubject\ttotal\na\ts\t15,000", "--decimal"),
            ("account,subject,total\na,s,\"3,00\"\nb,s,\"15,000\"", "--decimal"),
            (r#"{"account":"a","subject":"s","total":"15,000"}"#, "--decimal"),
            (r#"{"account":"a","subject":"s","total":1.500}"#, "fraction"),
            (
                "account,subject,total\na,s,1\n\u{feff}b,s,1",
                "line 3: the account \"\\u{feff}b\" starts with an invisible",
            ),
            (r#"[{"account":"a","subject":"s","total":1}]"#, "one object on each line"),
            ("a\0c\0c\0", "--encoding utf-16le"),
            ("account,subject,total,note\na,s,1,200\nb,s,5", "line 2: it has more cells"),
            ("account,subject,total,unit\na,s,1,200.00", "line 2"),
            ("account,subject,total\na,s,\"12", "line 2: a quoted cell"),
        ] {
            let reading = Reading::default();
            let error = reading.rows(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}

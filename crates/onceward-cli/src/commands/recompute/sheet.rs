//! A file of totals, checked from end to end before any is used.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{EUC_KR, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use onceward::ledger::Total;
use serde::Serialize;

use super::number::{self, Decimal};
use super::table;

const MAX_PROBLEMS_SHOWN: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub line: usize,
    pub account: String,
    pub unit: String,
    pub subject: String,
    pub total: i64,
}

impl Row {
    pub fn as_of(&self, run: i64) -> Total {
        Total::new(&self.account, &self.subject, run, self.total).unit(&self.unit)
    }
}

/// What the operator has said about the file.
#[derive(Debug)]
pub struct Reading<'a> {
    pub encoding: Option<&'static Encoding>,
    pub decimal: Option<Decimal>,
    pub unit: &'a str,
}

impl Reading<'_> {
    pub fn rows(&self, bytes: &[u8]) -> Result<Vec<Row>> {
        let (mut rows, mut problems, mut first_lines) = (Vec::new(), Vec::new(), HashMap::new());
        let lines = table::lines(&self.text(bytes)?)?;
        let with_comma = |total: &str| number::whole(total, Some(Decimal::Comma)).ok();
        let shows_comma =
            |total: &str| with_comma(total).is_some() && number::whole(total, Some(Decimal::Point)).is_err();
        let has_decimal_commas = self.decimal.is_none()
            && lines.iter().any(|(_, cells)| cells.as_ref().is_ok_and(|cells| shows_comma(&cells[2])));
        for (line, cells) in lines {
            let cells = cells.and_then(|cells| {
                let total = &cells[2];
                let agrees = !has_decimal_commas
                    || number::whole(total, None).is_err()
                    || number::whole(total, None).ok() == with_comma(total);
                ensure!(
                    agrees,
                    "other rows have a decimal comma, so {total:?} could be read two ways; give --decimal"
                );
                Ok(cells)
            });
            let row = cells.and_then(|cells| self.row(line, cells)).and_then(|row| {
                let Row { account, unit, subject, .. } = row.clone();
                let first = *first_lines.entry((account, unit, subject)).or_insert(line);
                ensure!(first == line, "it repeats the account, unit and subject of line {first}");
                Ok(row)
            });
            match row {
                Ok(row) => rows.push(row),
                Err(error) => problems.push(format!("\n  line {line}: {error:#}")),
            }
        }
        if problems.len() > MAX_PROBLEMS_SHOWN {
            let more = problems.split_off(MAX_PROBLEMS_SHOWN).len();
            problems.push(format!("\n  and {more} more"));
        }
        ensure!(problems.is_empty(), "fix these rows:{}", problems.concat());
        ensure!(!rows.is_empty(), "it has no rows");
        Ok(rows)
    }

    fn text(&self, bytes: &[u8]) -> Result<String> {
        ensure!(!bytes.starts_with(b"PK\x03\x04"), "it is a workbook or an archive; save the sheet as CSV");
        let encoding = self.encoding.unwrap_or(match bytes {
            [_, 0, ..] => UTF_16LE,
            [0, ..] => UTF_16BE,
            _ if str::from_utf8(bytes).is_ok() => UTF_8,
            _ => EUC_KR,
        });
        // A byte-order mark overrides the choice.
        let (text, used, malformed) = encoding.decode(bytes);
        // Accented Latin letters can pass for CP949, as rare syllables inside a word, or as no Hangul at all.
        let is_guess = self.encoding.is_none() && used == EUC_KR;
        let is_odd = |c: char| c == char::REPLACEMENT_CHARACTER || (is_guess && !is_common_in_korean(c));
        if let Some(line) = text.lines().position(|line| (malformed || is_guess) && line.contains(is_odd)) {
            bail!(
                "line {}: the encoding is unclear; save the file as UTF-8, or give --encoding, such as cp949 or windows-1252",
                line + 1
            );
        }
        Ok(text.into_owned())
    }

    fn row(&self, line: usize, [account, subject, total, unit]: [String; 4]) -> Result<Row> {
        for (what, name) in [("account", &account), ("subject", &subject), ("unit", &unit)] {
            ensure!(!name.contains(char::is_control), "the {what} has a line break or a control character");
            ensure!(
                !is_damaged(name),
                "the {what} {name:?} was damaged by a spreadsheet; format the column as text"
            );
        }
        ensure!(!table::is_digit_group(&unit), "the unit is {unit:?}; put a total such as 1,200 in quotes");
        ensure!(!total.is_empty(), "the total is empty; write 0 if that is meant");
        let unit = if unit.is_empty() { self.unit.to_owned() } else { unit };
        let row = Row {
            line,
            account,
            unit,
            subject,
            total: number::whole(&total, self.decimal).context("the total")?,
        };
        row.as_of(0).check()?;
        Ok(row)
    }
}

/// ASCII, or one of the symbols and 2,350 syllables of KS X 1001.
fn is_common_in_korean(c: char) -> bool {
    c.is_ascii() || matches!(*EUC_KR.encode(c.encode_utf8(&mut [0; 4])).0, [0xa1..=0xc8, 0xa1..=0xfe])
}

/// A long number shown as 1.23E+15, or a formula's error.
fn is_damaged(name: &str) -> bool {
    let is_rounded = name.contains("E+") && name.replace(',', ".").parse::<f64>().is_ok();
    is_rounded || ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"].contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_what_could_be_read_two_ways() {
        for (text, cause) in [
            ("account;subject;total\na;s;1.200,00\nb;s;15,000", "line 3: other rows have a decimal comma"),
            ("account,subject,total,note\na,s,1,200\nb,s,5", "line 2: it has more cells"),
            ("account,subject,total,unit\na,s,1,200.00", "line 2"),
            ("account,subject,total\na,s,\"12", "line 2: a quoted cell"),
        ] {
            let reading = Reading { encoding: None, decimal: None, unit: "points" };
            let error = reading.rows(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}

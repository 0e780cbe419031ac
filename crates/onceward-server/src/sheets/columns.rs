//! Which column of a file of totals is which.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

pub(super) const COLUMNS: [&str; 4] = ["account", "subject", "total", "unit"];
/// The header is looked for in this many lines.
pub(super) const MAX_TITLE_LINES: usize = 50;

/// Where each of [`COLUMNS`] is.
pub(super) type Places = [Option<usize>; 4];

/// The header of each of [`COLUMNS`], and whether the file must have it.
#[derive(Clone, Debug)]
pub struct Columns([(String, bool); 4]);

impl Default for Columns {
    fn default() -> Self {
        Self(COLUMNS.map(|name| (name.to_owned(), name != "unit")))
    }
}

impl Columns {
    /// Each of `names` is as in `account=사번`.
    pub fn new(names: &[String], has_default_subject: bool) -> Result<Self> {
        let mut columns = Self::default();
        columns.0[1].1 = !has_default_subject;
        for given in names {
            let (name, header) =
                given.split_once('=').filter(|(_, header)| !bare(header).is_empty()).unwrap_or_default();
            let place = COLUMNS.iter().position(|known| known.eq_ignore_ascii_case(name.trim()));
            let place = place.with_context(|| {
                format!("--column {given}: write account, subject, total or unit, then =HEADER")
            })?;
            columns.0[place] = (header.to_owned(), true);
        }
        Ok(columns)
    }

    /// `None` unless these cells are the header.
    pub(super) fn places(&self, cells: &[&str]) -> Result<Option<Places>> {
        let cells = Vec::from_iter(cells.iter().map(|cell| folded(cell)));
        let found = self.0.each_ref().map(|(header, _)| {
            let header = folded(header);
            Vec::from_iter((0..cells.len()).filter(|place| cells[*place] == header))
        });
        if found.iter().zip(&self.0).any(|(places, (_, is_needed))| *is_needed && places.is_empty()) {
            return Ok(None);
        }
        if let Some(twice) = found.iter().position(|places| places.len() > 1) {
            bail!("there are two columns named {}", self.0[twice].0);
        }
        // Ignoring a column named `units` would put every total in the default unit.
        let ignores_units =
            (0..cells.len()).any(|place| cells[place] == "units" && !found.concat().contains(&place));
        ensure!(!ignores_units, "rename the column units to unit");
        Ok(Some(found.map(|places| places.first().copied())))
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needed =
            Vec::from_iter(self.0.iter().filter(|(_, is_needed)| *is_needed).map(|(header, _)| &**header));
        let (last, others) = needed.split_last().ok_or(fmt::Error)?;
        write!(f, "{} and {last}", others.join(", "))
    }
}

/// A header may be wrapped over lines, and macOS types Korean in another Unicode form.
fn folded(header: &str) -> String {
    String::from_iter(bare(header).nfc().filter(|c| !c.is_whitespace())).to_lowercase()
}

pub(super) fn bare(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{200b}')
}

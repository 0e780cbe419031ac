//! Rows that would start a new total where an existing one was probably meant.
//!
//! The ledger compares names exactly, so `Leave:2026` would be added to `leave:2026` and not replace it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use onceward_server::sheets::totals::Row;
use unicode_normalization::UnicodeNormalization;

use super::likeness::{is_typo, numbers, outline, stem, unit_outline};

/// A file's rows, and the ledger's names that resemble the names in those rows.
pub struct NearMisses<'a> {
    rows: &'a [Row],
    accounts: Spellings,
    subjects: Spellings,
    units: Spellings,
    /// Each subject and unit in the ledger, by its account and the numbers in the subject.
    totals: HashMap<(&'a str, String), BTreeSet<(String, String)>>,
    /// The file's accounts. The keys of `totals` borrow from these.
    listed_accounts: HashSet<&'a str>,
    listed_totals: HashSet<[&'a str; 3]>,
    /// The units that the ledger, or a row that names its unit, uses for each subject, by the subject's [`stem`].
    counted_in: HashMap<String, BTreeSet<String>>,
}

impl<'a> NearMisses<'a> {
    pub fn among(rows: &'a [Row]) -> Self {
        let mut counted_in = HashMap::<_, BTreeSet<_>>::new();
        for row in rows {
            counted_in
                .entry(stem(&row.subject))
                .or_default()
                .extend(row.names_unit.then(|| row.unit.clone()));
        }
        Self {
            rows,
            accounts: Spellings::of(rows, |row| &row.account, outline),
            subjects: Spellings::of(rows, |row| &row.subject, outline),
            units: Spellings::of(rows, |row| &row.unit, unit_outline),
            totals: HashMap::new(),
            listed_accounts: rows.iter().map(|row| &*row.account).collect(),
            listed_totals: rows.iter().map(|row| [&*row.account, &row.subject, &row.unit]).collect(),
            counted_in,
        }
    }

    /// Records one of the ledger's balances, or a subject's total.
    pub fn learn(&mut self, account: &str, unit: &str, subject: Option<&str>) {
        // A balance comes before its subjects.
        let Some(subject) = subject else {
            self.accounts.learn(account);
            return self.units.learn(unit);
        };
        self.subjects.learn(subject);
        if let Some(units) = self.counted_in.get_mut(&stem(subject)) {
            units.insert(unit.to_owned());
        }
        if let Some(account) = self.listed_accounts.get(account) {
            let totals = self.totals.entry((account, numbers(subject))).or_default();
            totals.insert((subject.to_owned(), unit.to_owned()));
        }
    }

    /// Each near miss, with its line.
    pub fn found(&self) -> impl Iterator<Item = (usize, String)> {
        self.rows.iter().filter_map(|row| Some((row.line, self.of(row)?)))
    }

    fn of(&self, row: &'a Row) -> Option<String> {
        let Row { account, subject, unit, .. } = row;
        let held = self.totals.get(&(account, numbers(subject)));
        if held.is_some_and(|held| held.contains(&(subject.clone(), unit.clone()))) {
            return None;
        }
        let misspelled = [
            ("account", &self.accounts, account),
            ("subject", &self.subjects, subject),
            ("unit", &self.units, unit),
        ];
        let misspelled = misspelled.into_iter().find_map(|(what, spellings, name)| {
            Some(format!("the {what} {name:?} is new, but {}", spellings.other_than(name)?))
        });
        misspelled
            .or_else(|| held?.iter().find_map(|(subject, unit)| self.beside(row, subject, unit)))
            .or_else(|| self.lacks_unit(row))
    }

    /// Compares a new total with an existing total of the same account.
    fn beside(&self, row: &Row, subject: &str, unit: &str) -> Option<String> {
        let is_same_subject = outline(subject) == outline(&row.subject);
        let is_respelled = is_same_subject && unit_outline(unit) == unit_outline(&row.unit);
        // If the file lists both totals, they are meant to be separate.
        let is_replaced = || !self.listed_totals.contains(&[&*row.account, subject, unit]);
        (is_respelled || ((is_same_subject || is_typo(subject, &row.subject)) && is_replaced())).then(|| {
            format!(
                "{:?} in {} is new to {:?}, which has {subject:?} in {unit}",
                row.subject, row.unit, row.account
            )
        })
    }

    fn lacks_unit(&self, row: &Row) -> Option<String> {
        let units = self.counted_in.get(&stem(&row.subject)).filter(|units| !units.contains(&row.unit))?;
        let usual = units.first()?;
        Some(format!(
            "the row names no unit and would count {}, but subjects like {:?} are counted in {usual}",
            row.unit, row.subject
        ))
    }
}

/// How each of a column's names is spelled, by outline.
struct Spellings {
    outline: fn(&str) -> String,
    /// Each spelling, with where it was first seen.
    seen: HashMap<String, BTreeMap<String, Place>>,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Place {
    Ledger,
    Line(usize),
}

impl Spellings {
    fn of(rows: &[Row], column: fn(&Row) -> &String, outline: fn(&str) -> String) -> Self {
        let mut seen = HashMap::<_, BTreeMap<_, _>>::new();
        for row in rows {
            let name = column(row);
            seen.entry(outline(name)).or_default().entry(name.clone()).or_insert(Place::Line(row.line));
        }
        Self { outline, seen }
    }

    fn learn(&mut self, name: &str) {
        if let Some(spellings) = self.seen.get_mut(&(self.outline)(name)) {
            spellings.insert(name.to_owned(), Place::Ledger);
        }
    }

    /// Says where another spelling came first, unless the ledger has this spelling too.
    fn other_than(&self, name: &str) -> Option<String> {
        let spellings = self.seen.get(&(self.outline)(name))?;
        let (other, place) = spellings.iter().min_by_key(|(other, place)| (**place, *other != name))?;
        let unseen = if other.nfc().eq(name.nfc()) { " in another Unicode form" } else { "" };
        (other != name).then(|| match place {
            Place::Ledger => format!("the ledger has {other:?}{unseen}"),
            Place::Line(line) => format!("line {line} has {other:?}{unseen}"),
        })
    }
}

//! JSON text into template values, with no number rounded.

use anyhow::{Context, Result, ensure};
use minijinja::Value;
use onceward_util::json::Scanner;
use serde_json::value::RawValue;

use super::number;

pub(super) const MAX_DEPTH: usize = onceward_util::json::MAX_DEPTH;
/// An object or a list takes a hundred times the memory of its shortest text.
const MAX_CONTAINERS: usize = 100_000;

/// The value of JSON that has been checked already.
pub fn from_raw(json: &RawValue) -> Result<Value> {
    Parser { scanner: Scanner::new(json), containers: 0 }.value(0)
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    containers: usize,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Result<Value> {
        Ok(match self.scanner.peek().context("the JSON ends early")? {
            b'"' => self.scanner.string()?.into(),
            b'[' => {
                let mut items = Vec::new();
                self.open(depth)?;
                while !self.scanner.close() {
                    items.push(self.value(depth + 1)?);
                }
                items.into()
            }
            b'{' => {
                let mut members = Vec::new();
                self.open(depth)?;
                while !self.scanner.close() {
                    members.push((Value::from(self.scanner.string()?), self.value(depth + 1)?));
                }
                Value::from_pairs(members)
            }
            _ => match self.scanner.word() {
                "null" => Value::from(()),
                "true" => true.into(),
                "false" => false.into(),
                digits => number::value(digits),
            },
        })
    }

    fn open(&mut self, depth: usize) -> Result<()> {
        self.containers += 1;
        ensure!(depth < MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
        ensure!(self.containers <= MAX_CONTAINERS, "it has more than {MAX_CONTAINERS} objects and lists");
        self.scanner.open();
        Ok(())
    }
}

//! JSON text into template values.
//!
//! Serde's visitors would round numbers, so serde only checks the text, and one pass then builds the values.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use minijinja::Value;
use serde_json::value::RawValue;

use super::number;

pub(super) const MAX_DEPTH: usize = 64;
/// Each takes a hundred times the memory of its shortest text.
const MAX_CONTAINERS: usize = 100_000;

/// The value of JSON that has been checked already.
pub fn from_raw(json: &RawValue) -> Result<Value> {
    Scanner { rest: json.get(), containers: 0 }.value(0)
}

struct Scanner<'a> {
    /// What is left of some valid JSON.
    rest: &'a str,
    containers: usize,
}

impl<'a> Scanner<'a> {
    fn value(&mut self, depth: usize) -> Result<Value> {
        Ok(match self.peek()? {
            b'"' => self.string()?.into(),
            b'[' => {
                let mut items = Vec::new();
                self.enter(depth)?;
                while !self.leave()? {
                    items.push(self.value(depth + 1)?);
                }
                items.into()
            }
            b'{' => {
                let mut members = Vec::new();
                self.enter(depth)?;
                while !self.leave()? {
                    members.push((Value::from(self.string()?), self.value(depth + 1)?));
                }
                Value::from_pairs(members)
            }
            _ => match self.word() {
                "null" => Value::from(()),
                "true" => true.into(),
                "false" => false.into(),
                digits => number::value(digits),
            },
        })
    }

    fn enter(&mut self, depth: usize) -> Result<()> {
        self.containers += 1;
        ensure!(depth < MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
        ensure!(self.containers <= MAX_CONTAINERS, "it has more than {MAX_CONTAINERS} objects and lists");
        self.take(1);
        Ok(())
    }

    /// Passes a closing bracket, if one is next.
    fn leave(&mut self) -> Result<bool> {
        let is_end = matches!(self.peek()?, b']' | b'}');
        self.take(usize::from(is_end));
        Ok(is_end)
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        let plain = self.rest[1..].split('"').next().unwrap_or_default();
        if !plain.contains('\\') {
            self.take(plain.len() + 2);
            return Ok(plain.into());
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let unescaped = strings.next().context("it ends early")??;
        self.take(strings.byte_offset());
        Ok(unescaped.into())
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.bytes().position(|byte| is_separator(byte) || matches!(byte, b']' | b'}'));
        self.take(end.unwrap_or(self.rest.len()))
    }

    /// The first byte of the next token.
    fn peek(&mut self) -> Result<u8> {
        self.take(self.rest.bytes().take_while(|byte| is_separator(*byte)).count());
        self.rest.bytes().next().context("it ends early")
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest;
        taken
    }
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n')
}

//! One spelling for each JSON value.
//!
//! RFC 8785 would do, but it rounds numbers to doubles, which makes two 64-bit ids equal.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Bounds the stack, and how often a member is copied while its parents are sorted.
pub(crate) const MAX_DEPTH: usize = 64;

/// `text` with members sorted, white space dropped, strings re-escaped and numbers left as written.
/// `None` if it is not JSON or is nested deeper than [`MAX_DEPTH`].
pub(crate) fn canonical(text: &[u8]) -> Option<Vec<u8>> {
    respelt(text, |number| number)
}

/// Like [`canonical`], with the zeros that end a fraction dropped, so that `5.0` is `5`.
pub(crate) fn canonical_by_value(text: &[u8]) -> Option<Vec<u8>> {
    respelt(text, |number| match number.contains('.') && !number.contains(['e', 'E']) {
        true => number.trim_end_matches('0').trim_end_matches('.'),
        false => number,
    })
}

fn respelt(text: &[u8], spell_number: fn(&str) -> &str) -> Option<Vec<u8>> {
    let valid: &RawValue = serde_json::from_slice(text).ok()?;
    let mut out = Vec::with_capacity(text.len());
    Scanner(valid.get(), spell_number).write(MAX_DEPTH, &mut out)?;
    Some(out)
}

/// The rest of some JSON that is known to be valid, and how to spell its numbers, which serde would round.
struct Scanner<'a>(&'a str, fn(&str) -> &str);

impl<'a> Scanner<'a> {
    fn write(&mut self, depth_left: usize, out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        let bracket = match self.peek()? {
            b'"' => return self.write_string(out),
            bracket @ (b'[' | b'{') => bracket,
            _ => {
                let len = self.0.find([',', ']', '}', ' ', '\t', '\r', '\n']).unwrap_or(self.0.len());
                let word = self.take(len);
                out.extend_from_slice(self.1(word).as_bytes());
                return Some(());
            }
        };
        let depth_left = depth_left.checked_sub(1)?;
        out.extend_from_slice(self.take(1).as_bytes());
        // Where each member's name starts and ends, and where its value ends.
        let mut members = Vec::with_capacity(if bracket == b'{' { 16 } else { 0 });
        while !matches!(self.peek()?, b']' | b'}') {
            let name_start = out.len();
            if bracket == b'{' {
                self.write_string(out)?;
                out.push(b':');
            }
            let name_end = out.len();
            self.write(depth_left, out)?;
            out.push(b',');
            members.extend((bracket == b'{').then_some((name_start, name_end, out.len())));
        }
        // Stable, because parsers disagree on which of two equal names counts.
        members.sort_by_key(|(start, name_end, _)| &out[*start..*name_end]);
        if !members.is_sorted() {
            let sorted = Vec::from_iter(members.iter().map(|(start, _, end)| &out[*start..*end])).concat();
            out[start + 1..].copy_from_slice(&sorted);
        }
        out.pop_if(|last| *last == b',');
        out.extend_from_slice(self.take(1).as_bytes());
        Some(())
    }

    fn write_string(&mut self, out: &mut Vec<u8>) -> Option<()> {
        // A string with no escapes has only one spelling.
        let end = self.0[1..].find(['"', '\\'])? + 1;
        if self.0.as_bytes()[end] == b'"' {
            out.extend_from_slice(self.take(end + 1).as_bytes());
            return Some(());
        }
        let mut strings = serde_json::Deserializer::from_str(self.0).into_iter::<String>();
        serde_json::to_writer(out, &strings.next()?.ok()?).ok()?;
        self.take(strings.byte_offset());
        Some(())
    }

    /// The first byte of the next token that is not a separator.
    fn peek(&mut self) -> Option<u8> {
        self.0 = self.0.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
        self.0.bytes().next()
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(len);
        self.0 = rest;
        taken
    }
}

/// The value at an RFC 6901 pointer, as written.
pub(crate) fn at_pointer<'a>(text: &'a [u8], pointer: &str) -> Option<&'a RawValue> {
    let root: &RawValue = serde_json::from_slice(text).ok()?;
    pointer.split('/').skip(1).try_fold(root, |value, step| {
        if value.get().starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
            return items.get(step.parse::<usize>().ok()?).copied();
        }
        let wanted = step.replace("~1", "/").replace("~0", "~");
        let Members(members) = serde_json::from_str(value.get()).ok()?;
        members.into_iter().rfind(|(name, _)| *name == wanted).map(|(_, member)| member)
    })
}

/// A string's contents or a number's digits.
pub(crate) fn scalar_text(value: &RawValue) -> Option<String> {
    match value.get().as_bytes().first()? {
        b'-' | b'0'..=b'9' => Some(value.get().to_owned()),
        _ => serde_json::from_str(value.get()).ok(),
    }
}

/// An object's members in order, repeats included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_each_value_one_way() {
        for (text, expected) in [
            (r#" { "b" : [ 1 , {} , [] ] , "a" : "\u0041\/," } "#, r#"{"a":"A/,","b":[1,{},[]]}"#),
            ("[9007199254740993, 1.10, 1e2]", "[9007199254740993,1.10,1e2]"),
            (r#"{"a":2,"a":1}"#, r#"{"a":2,"a":1}"#),
        ] {
            assert_eq!(canonical(text.as_bytes()).unwrap(), expected.as_bytes());
        }
    }

    #[test]
    fn by_value_drops_only_zeros_that_say_nothing() {
        let spelt = canonical_by_value(br#"[50, 5.0, 0.50, 1.0e10, "5.0"]"#).unwrap();
        assert_eq!(spelt, br#"[50,5,0.5,1.0e10,"5.0"]"#);
    }

    #[test]
    fn gives_up_past_the_depth_limit() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(canonical(nested(MAX_DEPTH).as_bytes()).is_some());
        assert!(canonical(nested(MAX_DEPTH + 1).as_bytes()).is_none());
    }

    #[test]
    fn follows_pointers() {
        let text = br#"{"a/b":[{"id":123456789012345678901234567890}]}"#;
        let id = at_pointer(text, "/a~1b/0/id").and_then(scalar_text);
        assert_eq!(id.unwrap(), "123456789012345678901234567890");
        assert!(at_pointer(text, "/a~1b/1").is_none());
    }
}

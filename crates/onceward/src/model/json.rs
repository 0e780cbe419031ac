//! One spelling for each JSON value.
//!
//! RFC 8785 would do, but it rounds numbers to doubles, which makes two 64-bit ids equal.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Each level is scanned once more, so this bounds both the stack and the work.
pub(crate) const MAX_DEPTH: usize = 64;

/// `text` with members sorted, white space dropped, strings re-escaped and numbers left as written.
/// `None` if it is not JSON or is nested deeper than [`MAX_DEPTH`].
pub(crate) fn canonical(text: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(text.len());
    write(serde_json::from_slice(text).ok()?, MAX_DEPTH, &mut out)?;
    Some(out)
}

fn write(value: &RawValue, depth_left: usize, out: &mut Vec<u8>) -> Option<()> {
    let text = value.get();
    match text.as_bytes().first()? {
        b'{' => {
            let depth_left = depth_left.checked_sub(1)?;
            let Members(mut members) = serde_json::from_str(text).ok()?;
            // Stable, because parsers disagree on which of two equal names counts.
            members.sort_by(|a, b| a.0.cmp(&b.0));
            out.push(b'{');
            for (name, member) in members {
                serde_json::to_writer(&mut *out, &name).ok()?;
                out.push(b':');
                write(member, depth_left, out)?;
                out.push(b',');
            }
            close(out, b'}');
        }
        b'[' => {
            let depth_left = depth_left.checked_sub(1)?;
            out.push(b'[');
            for item in serde_json::from_str::<Vec<&RawValue>>(text).ok()? {
                write(item, depth_left, out)?;
                out.push(b',');
            }
            close(out, b']');
        }
        b'"' if text.contains('\\') => {
            serde_json::to_writer(out, &serde_json::from_str::<String>(text).ok()?).ok()?;
        }
        _ => out.extend_from_slice(text.as_bytes()),
    }
    Some(())
}

fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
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

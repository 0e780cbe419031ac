//! Canonical JSON: one way to write each value.
//!
//! RFC 8785 would do, but it rounds numbers to doubles, which makes two 64-bit ids equal.

use std::borrow::Cow;

use super::scanner::Scanner;

/// Bounds the stack, and how often a member is copied while its parents are sorted.
pub const MAX_DEPTH: usize = 64;

/// `text` with members sorted, white space dropped, strings re-escaped and numbers left as written.
/// `None` if it is not JSON or is nested deeper than [`MAX_DEPTH`].
pub fn canonical(text: &[u8]) -> Option<Vec<u8>> {
    canonical_with(text, |number| number)
}

/// Like [`canonical`], with a fraction's trailing zeros dropped, so that `5.0` is `5`.
pub fn canonical_by_value(text: &[u8]) -> Option<Vec<u8>> {
    canonical_with(text, |number| match number.contains('.') && !number.contains(['e', 'E']) {
        true => number.trim_end_matches('0').trim_end_matches('.'),
        false => number,
    })
}

fn canonical_with(text: &[u8], spell_number: fn(&str) -> &str) -> Option<Vec<u8>> {
    let scanner = Scanner::new(serde_json::from_slice(text).ok()?);
    let mut writer = Writer { scanner, spell_number, out: Vec::with_capacity(text.len()) };
    writer.value(MAX_DEPTH)?;
    Some(writer.out)
}

struct Writer<'a> {
    scanner: Scanner<'a>,
    spell_number: fn(&str) -> &str,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn value(&mut self, depth_left: usize) -> Option<()> {
        match self.scanner.peek()? {
            b'"' => return self.string(),
            b'[' => self.container(*b"[]", depth_left.checked_sub(1)?)?,
            b'{' => self.container(*b"{}", depth_left.checked_sub(1)?)?,
            _ => self.out.extend_from_slice((self.spell_number)(self.scanner.word()).as_bytes()),
        }
        Some(())
    }

    fn container(&mut self, [opening, closing]: [u8; 2], depth_left: usize) -> Option<()> {
        let is_object = opening == b'{';
        self.scanner.open();
        self.out.push(opening);
        let start = self.out.len();
        // Where each member's name starts and ends, and where its value ends.
        let mut members = Vec::with_capacity(if is_object { 16 } else { 0 });
        while !self.scanner.close() {
            let name_start = self.out.len();
            if is_object {
                self.string()?;
                self.out.push(b':');
            }
            let name_end = self.out.len();
            self.value(depth_left)?;
            self.out.push(b',');
            members.extend(is_object.then_some((name_start, name_end, self.out.len())));
        }
        let out = &mut self.out;
        // The sort is stable, because parsers disagree on which of two members with the same name wins.
        members.sort_by_key(|(start, name_end, _)| &out[*start..*name_end]);
        if !members.is_sorted() {
            let sorted = Vec::from_iter(members.iter().map(|(start, _, end)| &out[*start..*end])).concat();
            out[start..].copy_from_slice(&sorted);
        }
        out.pop_if(|last| *last == b',');
        out.push(closing);
        Some(())
    }

    fn string(&mut self) -> Option<()> {
        match self.scanner.string().ok()? {
            // A string with no escapes has only one spelling.
            Cow::Borrowed(plain) => {
                ["\"", plain, "\""].iter().for_each(|part| self.out.extend_from_slice(part.as_bytes()))
            }
            Cow::Owned(unescaped) => serde_json::to_writer(&mut self.out, &unescaped).ok()?,
        }
        Some(())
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
        let written = canonical_by_value(br#"[50, 5.0, 0.50, 1.0e10, "5.0"]"#).unwrap();
        assert_eq!(written, br#"[50,5,0.5,1.0e10,"5.0"]"#);
    }

    #[test]
    fn gives_up_past_the_depth_limit() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(canonical(nested(MAX_DEPTH).as_bytes()).is_some());
        assert!(canonical(nested(MAX_DEPTH + 1).as_bytes()).is_none());
    }
}

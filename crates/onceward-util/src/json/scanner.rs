//! Walking through valid JSON, one token at a time.

use std::borrow::Cow;

use serde_json::value::RawValue;

/// A tokenizer that leaves the grammar to its caller: [`peek`](Self::peek) says which kind of token is next, and
/// another method takes it. Commas and colons are skipped like white space, since the JSON is known to be valid.
#[derive(Debug)]
pub struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(json: &'a RawValue) -> Self {
        Self { rest: json.get() }
    }

    /// The first byte of the next token. `None` at the end.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.take(self.rest.bytes().take_while(|byte| is_separator(*byte)).count());
        self.rest.bytes().next()
    }

    /// Takes an opening bracket or brace.
    #[inline]
    pub fn open(&mut self) {
        self.take(1);
    }

    /// Takes a closing bracket or brace, if one is next.
    #[inline]
    pub fn close(&mut self) -> bool {
        let next = self.peek();
        let is_closing = matches!(next, Some(b']' | b'}'));
        self.take(is_closing.into());
        is_closing || next.is_none()
    }

    /// Takes a string, and unescapes it. The result is borrowed only if it has no escapes. Half a surrogate pair is an
    /// error.
    #[inline]
    pub fn string(&mut self) -> serde_json::Result<Cow<'a, str>> {
        let len = self.rest.bytes().skip(1).take_while(|byte| !matches!(byte, b'"' | b'\\')).count();
        if self.rest.as_bytes().get(len + 1) == Some(&b'"') {
            return Ok(self.take(len + 2)[1..len + 1].into());
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let unescaped = strings.next().transpose()?.unwrap_or_default();
        self.take(strings.byte_offset());
        Ok(unescaped.into())
    }

    /// Takes a number, `true`, `false` or `null`, as it is written.
    #[inline]
    pub fn word(&mut self) -> &'a str {
        self.take(
            self.rest.bytes().take_while(|byte| !is_separator(*byte) && !matches!(byte, b']' | b'}')).count(),
        )
    }

    #[inline]
    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest;
        taken
    }
}

#[inline]
fn is_separator(byte: u8) -> bool {
    matches!(byte, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n')
}

//! Turning files and bodies into text. Nothing else decodes, and nothing guesses.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Encoding, UTF_8};

/// The bytes are not text in the encoding that was expected.
#[derive(Debug)]
pub struct NotText {
    line: usize,
    encoding: &'static Encoding,
}

impl fmt::Display for NotText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} is not {}", self.line, self.encoding.name())
    }
}

impl std::error::Error for NotText {}

/// UTF-8, or the UTF-16 that a byte-order mark announces, as a Windows shell writes. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    decode_as(bytes, UTF_8)
}

/// Like [`decode`], where bytes that have no mark are in the encoding `unmarked`.
pub fn decode_as<'a>(bytes: &'a [u8], unmarked: &'static Encoding) -> Result<Cow<'a, str>, NotText> {
    match unmarked.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, encoding, true) => {
            let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
            Err(NotText { line, encoding })
        }
    }
}

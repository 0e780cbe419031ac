//! Turning files and bodies into text.

use std::borrow::Cow;

use anyhow::{Result, ensure};

/// UTF-8, or the UTF-16 that a byte-order mark announces, as a Windows shell writes. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not {}", encoding.name());
    Ok(text)
}

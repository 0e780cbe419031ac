//! Looking for a person's data in stored bytes, however the format around it has escaped it.

use std::io::Read;

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use onceward_util::encoding;
use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};
use crate::model::text::{self, MAX_MESSAGE};

/// Shorter text is found nearly everywhere.
const SHORTEST: usize = 4;
/// How much of a compressed body is searched.
const MAX_INFLATED: u64 = 256 * 1024 * 1024;
/// JSON in a JSON string in a stored request is escaped this many times.
const MAX_ESCAPES: usize = 3;

/// Text to look for, in lower case.
pub(crate) struct Mention(String);

impl Mention {
    pub fn of(text: &str) -> Result<Self> {
        let text = text.trim();
        text::check("text to erase", text, MAX_MESSAGE)?;
        if text.len() < SHORTEST {
            return Err(Error::invalid(format_args!(
                "the text to erase must have at least {SHORTEST} bytes"
            )));
        }
        Ok(Self(text.to_lowercase()))
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        let mut inflated = Vec::new();
        // What was read before an error still counts.
        let _ = match bytes {
            [0x1f, 0x8b, ..] => MultiGzDecoder::new(bytes).take(MAX_INFLATED).read_to_end(&mut inflated),
            [0x78, ..] => ZlibDecoder::new(bytes).take(MAX_INFLATED).read_to_end(&mut inflated),
            _ => Ok(0),
        };
        [bytes, &inflated].into_iter().any(|bytes| {
            // Without its NULs, UTF-16 that has no byte-order mark shows its digits and Latin letters.
            let text =
                encoding::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes)).replace('\0', "");
            let unescapings =
                std::iter::successors(Some(text), |text| text.contains('\\').then(|| unescaped(text)));
            unescapings.take(1 + MAX_ESCAPES).any(|text| self.is_in_text(&text))
        })
    }

    fn is_in_text(&self, text: &str) -> bool {
        let has = |text: &str| text.to_lowercase().contains(&self.0);
        let has_encoded = |text: &str| has(&percent_decode_str(text).decode_utf8_lossy());
        has(text)
            || (text.contains('%') && has_encoded(text))
            || (text.contains('+') && has_encoded(&text.replace('+', " ")))
    }
}

/// `text` with JSON's escapes decoded.
fn unescaped(mut text: &str) -> String {
    let mut units = Vec::new();
    while let Some((before, after)) = text.split_once('\\') {
        units.extend(before.encode_utf16());
        let digits =
            after.strip_prefix('u').and_then(|digits| u16::from_str_radix(digits.get(..4)?, 16).ok());
        let letter = "\\nrt".find(after.get(..1).unwrap_or("?")).map(|place| u16::from(b"\\\n\r\t"[place]));
        units.extend(digits.or(letter));
        text = &after[digits.map_or(usize::from(letter.is_some()), |_| 5)..];
    }
    units.extend(text.encode_utf16());
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::GzEncoder;

    use super::*;

    #[test]
    fn a_line_break_is_found_in_json() {
        assert!(Mention::of("Main St\nApt 4").unwrap().is_in(br#""{\"to\":\"12 Main St\\nApt 4\"}""#));
    }

    #[test]
    fn text_is_found_under_each_usual_encoding() {
        let mention = Mention::of(" 김민아 +82/10 Ana@X ").unwrap();
        let plain = "to 김민아 +82/10 ana@x.";
        let utf16 =
            Vec::from_iter([0xfeff].into_iter().chain(plain.encode_utf16()).flat_map(u16::to_le_bytes));
        let mut gzip = Vec::new();
        GzEncoder::new(plain.as_bytes(), Compression::fast()).read_to_end(&mut gzip).unwrap();
        for bytes in [
            plain.as_bytes(),
            br#""\uae40\ubbfc\uc544 \u002B82\/10 ANA@X""#,
            br#""\"\\uae40\\ubbfc\\uc544 +82\\/10 ana@x\"""#,
            b"to=%EA%B9%80%EB%AF%BC%EC%95%84+%2B82%2F10+ana%40x",
            &utf16,
            &gzip,
        ] {
            assert!(mention.is_in(bytes), "{}", String::from_utf8_lossy(bytes));
        }
        assert!(!mention.is_in("김민아 +82/11 ana@x \\u+ \\u12가 \\".as_bytes()));
        assert!(Mention::of(" 010 ").is_err());
    }
}

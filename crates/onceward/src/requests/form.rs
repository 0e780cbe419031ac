//! Forms and query strings, as bytes.
//!
//! The usual parsers decode to UTF-8 with replacement, which can make two different EUC-KR names equal.

use std::borrow::Cow;

use percent_encoding::percent_decode;

pub(super) const MEDIA_TYPE: &str = "application/x-www-form-urlencoded";

/// A name, and its value unless it has no `=`.
pub(super) type Pair<'a> = (Cow<'a, [u8]>, Option<Cow<'a, [u8]>>);

pub(super) fn pairs(form: &[u8]) -> impl Iterator<Item = Pair<'_>> {
    form.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()).map(|pair| {
        let mut halves = pair.splitn(2, |byte| *byte == b'=').map(decode);
        (halves.next().unwrap_or_default(), halves.next())
    })
}

fn decode(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'+') {
        return percent_decode(text).into();
    }
    let spaced: Vec<u8> = text.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
    percent_decode(&spaced).collect()
}

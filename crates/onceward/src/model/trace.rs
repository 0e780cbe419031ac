//! Just enough of W3C Trace Context to pass a `traceparent` on.

/// `text` if it is a version 00 `traceparent`. The standard says to ignore an invalid value.
pub(crate) fn traceparent(text: &str) -> Option<String> {
    let fields = Vec::from_iter(text.trim().split('-'));
    let is_hex = |field: &&str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let valid = fields.iter().map(|field| field.len()).eq([2, 32, 16, 2]) && fields.iter().all(is_hex);
    (valid && fields[0] == "00").then(|| fields.join("-"))
}

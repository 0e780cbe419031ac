//! Keeps secrets out of the journal, while still letting a test tell which one was used.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderValue};
use sha2::{Digest, Sha256};

/// A header holds a credential if its name has any of these in it.
const CREDENTIAL_WORDS: [&str; 9] =
    ["auth", "cookie", "api-key", "api_key", "apikey", "token", "secret", "password", "credential"];

/// The length of `AWS4-HMAC-SHA256`. A longer first word is more likely to be the secret itself.
const LONGEST_SCHEME: usize = 16;

/// The headers as text, with repeats joined by commas and credentials replaced by digests.
pub fn redact(headers: &HeaderMap) -> BTreeMap<String, String> {
    let redacted = headers.keys().map(|name| {
        let values: Vec<_> = headers.get_all(name).iter().map(|value| shown(name.as_str(), value)).collect();
        (name.to_string(), values.join(", "))
    });
    redacted.collect()
}

fn shown(name: &str, value: &HeaderValue) -> String {
    let text = String::from_utf8_lossy(value.as_bytes());
    if !CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) {
        return text.into_owned();
    }
    let digest = hex::encode(Sha256::digest(value.as_bytes()));
    match text.split_once(' ') {
        Some((scheme, _)) if name.ends_with("authorization") && scheme.len() <= LONGEST_SCHEME => {
            format!("{scheme} sha256:{digest}")
        }
        _ => format!("sha256:{digest}"),
    }
}

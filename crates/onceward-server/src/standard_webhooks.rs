//! The Standard Webhooks signature, which the intake verifies and `forward` and providers add.

use anyhow::{Context, Result};
use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

pub fn key(secret: &str) -> Result<Vec<u8>> {
    let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim().trim_end_matches('=');
    let key = BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|key| !key.is_empty());
    key.context("a Standard Webhooks secret is base64, usually after whsec_")
}

/// A dot separates the signed parts, so an id may not have one.
pub fn id(text: &str) -> String {
    text.replace('.', "%2E")
}

/// The signature, less its `v1,`.
pub fn proof(key: &[u8], id: &str, timestamp: &str, body: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    BASE64_STANDARD
        .encode(mac.chain_update(format!("{id}.{timestamp}.")).chain_update(body).finalize().into_bytes())
}

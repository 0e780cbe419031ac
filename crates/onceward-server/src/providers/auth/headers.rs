//! Header values that hold a credential.

use anyhow::{Context, Result};
use base64::prelude::*;
use http::HeaderValue;

pub(super) fn basic(username: &str, password: &str) -> String {
    BASE64_STANDARD.encode(format!("{username}:{password}"))
}

pub(super) fn sensitive(value: &str) -> Result<HeaderValue> {
    let value = HeaderValue::try_from(value).ok();
    let mut value = value.context("a credential has a line break or another control character")?;
    value.set_sensitive(true);
    Ok(value)
}

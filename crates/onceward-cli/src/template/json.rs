//! JSON into template values and back, with no number rounded on the way.

use std::fmt::Write;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::HeaderMap;
use minijinja::Value;
use minijinja::value::ValueKind;
use serde_json::value::RawValue;

use super::number::LongNumber;
use super::parse::MAX_DEPTH;
pub use super::parse::from_raw;
use super::{MAX_OUTPUT, TOO_LARGE, printable};
use crate::text;

/// Parses JSON text, with or without a byte-order mark.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    from_raw(serde_json::from_str(&text::decode(bytes)?).context("it is not JSON")?)
}

/// A body as templates see it: its JSON, or else its text.
pub fn body(bytes: &[u8]) -> Value {
    parse(bytes).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(bytes).into_owned()))
}

/// Headers as templates see them, by lower-case name.
pub fn headers(headers: &HeaderMap) -> Value {
    Value::from_pairs(headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))))
}

/// An answer as templates see it: `status`, `headers` and `body`.
pub fn response(response: &http::Response<bytes::Bytes>) -> Value {
    let status = response.status().as_u16();
    minijinja::context! { status, headers => headers(response.headers()), body => body(response.body()) }
}

/// A value as JSON.
pub fn to_raw(value: &Value) -> Result<Box<RawValue>> {
    let mut out = String::new();
    write(value, MAX_DEPTH, &mut out)?;
    Ok(RawValue::from_string(out)?)
}

fn write(value: &Value, depth_left: usize, out: &mut String) -> Result<()> {
    let kind = value.kind();
    match kind {
        ValueKind::Undefined => bail!("a value in it is not defined"),
        ValueKind::Map | ValueKind::Seq | ValueKind::Iterable => {
            ensure!(depth_left > 0, "it is nested more than {MAX_DEPTH} deep");
            let is_map = kind == ValueKind::Map;
            out.push(if is_map { '{' } else { '[' });
            for (index, mut item) in value.try_iter()?.enumerate() {
                if index > 0 {
                    out.push(',');
                }
                if is_map {
                    let name = printable(&item).map_err(|why| anyhow!("a name in it: {why}"))?;
                    write!(out, "{}:", serde_json::to_string(&name)?)?;
                    item = value.get_item(&item)?;
                }
                write(&item, depth_left - 1, out)?;
            }
            out.push(if is_map { '}' } else { ']' });
        }
        _ => match value.downcast_object_ref::<LongNumber>() {
            Some(number) => out.push_str(&number.0),
            None => {
                ensure!(value.as_str().is_none_or(|text| text.len() <= MAX_OUTPUT), TOO_LARGE);
                let json = serde_json::to_string(value)?;
                ensure!(
                    json != "null" || kind == ValueKind::None,
                    "{value} is not a number that JSON can hold"
                );
                out.push_str(&json);
            }
        },
    }
    // A range or a repeated list is made only as it is read, which the template's fuel does not pay for.
    ensure!(out.len() <= MAX_OUTPUT, TOO_LARGE);
    Ok(())
}

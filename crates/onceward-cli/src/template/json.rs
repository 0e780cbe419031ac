//! JSON into template values and back, with no number rounded on the way.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use http::HeaderMap;
use minijinja::Value;
use minijinja::value::{Object, ObjectRepr, ValueKind};
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 64;
/// A double keeps any decimal of this many digits.
const EXACT_DIGITS: usize = 15;

/// A number too long for any machine type. It prints and travels exactly, and cannot be computed with.
#[derive(Debug)]
struct LongNumber(String);

impl Object for LongNumber {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Parses JSON text, with or without a byte-order mark.
pub fn parse(text: &[u8]) -> Result<Value> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    to_value(serde_json::from_slice(text).context("it is not JSON")?, MAX_DEPTH)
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

fn to_value(json: &RawValue, depth_left: usize) -> Result<Value> {
    let text = json.get();
    let deeper = |inner: &RawValue| {
        to_value(
            inner,
            depth_left.checked_sub(1).with_context(|| format!("it is nested more than {MAX_DEPTH} deep"))?,
        )
    };
    Ok(match text.as_bytes()[0] {
        b'{' => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
            let members = members.into_iter().map(|(name, member)| Ok((name, deeper(member)?)));
            Value::from_pairs(members.collect::<Result<Vec<_>>>()?)
        }
        b'[' => serde_json::from_str::<Vec<&RawValue>>(text)?
            .into_iter()
            .map(deeper)
            .collect::<Result<Vec<_>>>()?
            .into(),
        b'"' => serde_json::from_str::<String>(text)?.into(),
        b'n' => Value::from(()),
        b't' | b'f' => Value::from(text == "true"),
        _ => number(text),
    })
}

fn number(text: &str) -> Value {
    if let Ok(whole) = text.parse::<i128>() {
        return i64::try_from(whole).map_or(Value::from(whole), Value::from);
    }
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count();
    let is_zero = mantissa.bytes().all(|byte| b"-0.".contains(&byte));
    match text.parse::<f64>() {
        Ok(float)
            if (float.is_normal() || is_zero) && (digits <= EXACT_DIGITS || float.to_string() == text) =>
        {
            float.into()
        }
        _ => Value::from_object(LongNumber(text.to_owned())),
    }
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
                    write!(out, "{}:", serde_json::to_string(&item.to_string())?)?;
                    item = value.get_item(&item)?;
                }
                write(&item, depth_left - 1, out)?;
            }
            out.push(if is_map { '}' } else { ']' });
        }
        _ => match value.downcast_object_ref::<LongNumber>() {
            Some(number) => out.push_str(&number.0),
            None => {
                let json = serde_json::to_string(value)?;
                ensure!(
                    json != "null" || kind == ValueKind::None,
                    "{value} is not a number that JSON can hold"
                );
                out.push_str(&json);
            }
        },
    }
    Ok(())
}

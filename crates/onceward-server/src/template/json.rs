//! JSON into template values and back, with no number rounded on the way.

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::HeaderMap;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Value, filters};
use onceward_util::encoding;
use serde_json::value::RawValue;

use super::limits::{MAX_OUTPUT, TOO_LARGE};
use super::number::LongNumber;
use super::parse::MAX_DEPTH;
pub use super::parse::from_raw;
use super::{print, printable};

/// Parses JSON text, with or without a byte-order mark.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    from_raw(serde_json::from_str(&encoding::decode(bytes)?).context("it is not JSON")?)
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
    Ok(RawValue::from_string(to_text(value, Layout::Compact)?)?)
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Layout {
    Compact,
    /// As Jinja's `tojson` has it: spaced or indented, and safe in HTML.
    InText {
        indent: Option<usize>,
        /// Stored ids are digests of this text, in which a long number is in quotes.
        is_in_id: bool,
    },
}

impl Layout {
    /// What follows a comma or a colon.
    fn space(self) -> &'static str {
        if matches!(self, Self::Compact) { "" } else { " " }
    }

    /// Starts a line at this depth, or else writes `otherwise`.
    fn break_line(self, depth: usize, otherwise: &str, out: &mut String) -> Result<()> {
        let Self::InText { indent: Some(indent), .. } = self else {
            out.push_str(otherwise);
            return Ok(());
        };
        ensure!(indent.saturating_mul(depth) <= MAX_OUTPUT, TOO_LARGE);
        out.push('\n');
        out.extend(std::iter::repeat_n(' ', indent * depth));
        Ok(())
    }

    fn scalar(self, value: &Value) -> Result<String> {
        if !value.is_none() {
            print::check(value).map_err(|why| anyhow!(why))?;
        }
        let json = match (value.downcast_object_ref::<LongNumber>(), self) {
            (Some(number), Self::Compact | Self::InText { is_in_id: false, .. }) => number.0.clone(),
            (None, Self::Compact) => serde_json::to_string(value)?,
            (_, Self::InText { .. }) => {
                filters::tojson(value, None, Kwargs::from_iter::<[(&str, Value); 0]>([]))?.to_string()
            }
        };
        ensure!(json != "null" || value.is_none(), "{value} is not a number that JSON can hold");
        Ok(json)
    }
}

pub(super) fn to_text(value: &Value, layout: Layout) -> Result<String> {
    let mut out = String::new();
    write(value, layout, 0, &mut out)?;
    Ok(out)
}

fn write(value: &Value, layout: Layout, depth: usize, out: &mut String) -> Result<()> {
    match value.kind() {
        ValueKind::Undefined => bail!("a value in it is not defined"),
        kind @ (ValueKind::Map | ValueKind::Seq | ValueKind::Iterable) => {
            ensure!(depth < MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
            let (is_map, mut is_empty) = (kind == ValueKind::Map, true);
            out.push(if is_map { '{' } else { '[' });
            for mut item in value.try_iter()? {
                out.push_str(if is_empty { "" } else { "," });
                layout.break_line(depth + 1, if is_empty { "" } else { layout.space() }, out)?;
                is_empty = false;
                if is_map {
                    let name = printable(&item).map_err(|why| anyhow!("a name in it: {why}"))?;
                    out.extend([&layout.scalar(&name.into())?, ":", layout.space()]);
                    item = value.get_item(&item)?;
                }
                write(&item, layout, depth + 1, out)?;
            }
            if !is_empty {
                layout.break_line(depth, "", out)?;
            }
            out.push(if is_map { '}' } else { ']' });
        }
        _ => out.push_str(&layout.scalar(value)?),
    }
    // A range yields its items lazily, at no cost in fuel, so the size is checked here.
    ensure!(out.len() <= MAX_OUTPUT, TOO_LARGE);
    Ok(())
}

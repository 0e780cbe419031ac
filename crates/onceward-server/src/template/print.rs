//! How a value is written into a template's text, which depends on where that text is used.

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, HtmlEscape, Output, State, Value};
use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::exact::{self, Endless};
use super::limits::{MAX_OUTPUT, TOO_LARGE};
use super::{ALL_BUT_UNRESERVED, number};

/// Stands for an empty value in a URL until we know whether it fell in the path or the query.
pub(super) const EMPTY: char = '\u{1}';

/// A template is loaded once under each of these names. The name tells [`escaped`] how to escape values.
pub(super) const TEXT: &str = "text";
pub(super) const ID: &str = "id";
pub(super) const URL: &str = "url";
pub(super) const HEADER: &str = "header";
pub(super) const HTML: &str = "page.html";

pub(super) fn escaped(out: &mut Output<'_>, state: &mut State<'_, '_>, value: &Value) -> Result<(), Error> {
    let text = printable(value).map_err(|why| error(value, why))?;
    Ok(match state.name() {
        ID if exact::is_number(value) => out.write_str(&number::as_id(text)),
        URL if text.is_empty() => write!(out, "{EMPTY}"),
        URL => write!(out, "{}", utf8_percent_encode(&text, ALL_BUT_UNRESERVED)),
        HEADER => write!(out, "{}", utf8_percent_encode(&text, CONTROLS)),
        HTML if !value.is_safe() => write!(out, "{}", HtmlEscape(&text)),
        _ => out.write_str(&text),
    }?)
}

pub fn printable(value: &Value) -> Result<String, &'static str> {
    check(value)?;
    Ok(if value.kind() == ValueKind::Bool { value.is_true().to_string() } else { value.to_string() })
}

/// Fails for a value that must not be printed. Null printed as "none" would give all events with a null id the same id.
pub(super) fn check(value: &Value) -> Result<(), &'static str> {
    match value.kind() {
        ValueKind::Undefined => Err("the value is not defined"),
        ValueKind::None => Err("the value is null"),
        ValueKind::Map | ValueKind::Seq | ValueKind::Iterable => {
            Err("the value is an object or a list; use `| tojson`")
        }
        _ if value.as_str().is_some_and(|text| text.len() > MAX_OUTPUT) => Err(TOO_LARGE),
        _ if value.downcast_object_ref::<Endless>().is_some() => {
            Err("a quotient has decimals that never end; round it with `| round(2)` or `| int`")
        }
        _ => Ok(()),
    }
}

pub(super) fn error(value: &Value, why: &'static str) -> Error {
    Error::new(
        if value.is_undefined() { ErrorKind::UndefinedError } else { ErrorKind::InvalidOperation },
        why,
    )
}

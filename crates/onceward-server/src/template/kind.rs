//! Errors about a value of the wrong kind. They name the kind and never the value, which may be a secret.

use std::borrow::Cow;

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Value};

use super::exact;

pub(super) const READ_AS_NUMBER: &str = "read decimal text with `| number`";

pub(super) fn invalid(why: impl Into<Cow<'static, str>>) -> Error {
    Error::new(ErrorKind::InvalidOperation, why)
}

/// `user` is an operator, a filter or a test.
pub(super) fn needs(user: &str, wanted: &str, given: &Value) -> Error {
    let advice = match (given.kind(), user) {
        (ValueKind::Undefined, _) => return ErrorKind::UndefinedError.into(),
        (ValueKind::String, "+") => format!("; {READ_AS_NUMBER}, or join text with `~`"),
        (ValueKind::String, _) if wanted.contains("number") => format!("; {READ_AS_NUMBER}"),
        _ => String::new(),
    };
    invalid(format!("`{user}` needs {wanted}, but was given {}{advice}", name(given)))
}

pub(super) fn name(value: &Value) -> &'static str {
    match value.kind() {
        _ if exact::is_number(value) => "a number",
        ValueKind::String => "text",
        ValueKind::Bool => "a boolean",
        ValueKind::None => "null",
        ValueKind::Map => "an object",
        _ if is_list(value) => "a list",
        _ => "something else",
    }
}

pub(super) fn is_list(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}

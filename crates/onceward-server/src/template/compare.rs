//! Equality, order and truth.
//!
//! Senders write numbers and booleans as text. So a comparison is an error if its result depends on whether the text is
//! read as a number or a boolean: the template must say which it means.

use std::cmp::Ordering;
use std::sync::Arc;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value};
use num_traits::{One, Zero};

use super::exact::{self, Exact};
use super::kind::{self, READ_AS_NUMBER, invalid, is_list, needs};
use super::operands;
use super::parse::MAX_DEPTH;

const BYTES_PER_STEP: u64 = 64;
const SAY_WHICH: &str =
    "read them with `| number`, or give `sort`, `min` or `max` order='number' or order='text'";

pub(super) fn install(environment: &mut Environment<'_>) {
    type OrderTest = fn(Ordering) -> bool;
    let orders: [(&[&str], OrderTest); 4] = [
        (&["<", "lt", "lessthan"], Ordering::is_lt),
        (&["<=", "le"], Ordering::is_le),
        (&[">", "gt", "greaterthan"], Ordering::is_gt),
        (&[">=", "ge"], Ordering::is_ge),
    ];
    for (names, holds) in orders {
        for name in names {
            environment.add_test(*name, move |state: &State<'_, '_>, a: &Value, b: &Value| {
                Key::of(state, a)?.order(&Key::of(state, b)?).map(holds)
            });
        }
    }
    for name in ["==", "eq", "equalto"] {
        environment.add_test(name, equal);
    }
    for name in ["!=", "ne"] {
        environment
            .add_test(name, |state: &State<'_, '_>, a: &Value, b: &Value| equal(state, a, b).map(|is| !is));
    }
    for (name, flag) in [("true", true), ("false", false)] {
        environment.add_test(name, move |state: &State<'_, '_>, value: &Value| {
            if value.is_undefined() { Ok(false) } else { equal(state, value, &flag.into()) }
        });
    }
    environment.add_filter("_item", item);
    environment.add_test("in", is_in);
    environment.add_test("_true", truth);
    environment.add_filter("bool", |state: &State<'_, '_>, value: &Value| {
        Key::of(state, value)?.as_boolean().ok_or_else(|| invalid("`bool` reads only true, false, 1 and 0"))
    });
}

/// The value of a condition. The text "false" is neither true nor false.
pub(super) fn truth(value: &Value) -> Result<bool, Error> {
    match value.kind() {
        ValueKind::Bool => Ok(value.is_true()),
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        _ => Err(invalid(format!(
            "a condition must be true or false, but this one is {}; compare it, as in `x == 'yes'`, or read it with `| bool`",
            kind::name(value)
        ))),
    }
}

fn equal(state: &State<'_, '_>, a: &Value, b: &Value) -> Result<bool, Error> {
    // So that `event == none` and `rows == []` need not read all that is inside.
    let size = |value: &Value| value.len().filter(|_| value.as_object().is_some());
    let is_told_by_size =
        (size(a).is_some() && size(b).is_some() && size(a) != size(b)) || (size(a).is_some() && b.is_none());
    if is_told_by_size {
        return Ok(false);
    }
    Key::of(state, a)?.is_among(&[Key::of(state, b)?])
}

/// `container[key]`. A `default` must not stand in for `rates["2"]` because the event said 2.
fn item(container: &Value, key: &Value) -> Result<Value, Error> {
    let found = container.get_item(key)?;
    let other_kind = match key.as_str() {
        Some(text) => text.parse::<i64>().ok().map(Value::from),
        None => key.as_i64().map(|number| number.to_string().into()),
    };
    let is_there = |key: Value| container.get_item(&key).is_ok_and(|found| !found.is_undefined());
    if found.is_undefined() && other_kind.is_some_and(is_there) {
        return Err(invalid("the item's key is of another kind; read the key with `| number` or `| string`"));
    }
    Ok(found)
}

fn is_in(state: &State<'_, '_>, wanted: &Value, within: &Value) -> Result<bool, Error> {
    if let Some(text) = within.as_str() {
        state.consume_fuel(text.len() as u64 / BYTES_PER_STEP)?;
        return Ok(text.contains(wanted.as_str().ok_or_else(|| needs("in", "text to find in text", wanted))?));
    }
    let items = operands::items(state, "in", within)?;
    let items = items.iter().map(|item| Key::of(state, item)).collect::<Result<Vec<_>, _>>()?;
    Key::of(state, wanted)?.is_among(&items)
}

/// A value as it is compared. The derived order sorts any two keys; [`Key::order`] fails if that order is meaningless.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Key {
    Null,
    Boolean(bool),
    Number(Exact),
    Text(Arc<str>),
    List(Vec<Key>),
    /// Each member's name, then its value.
    Object(Vec<Key>),
}

impl Key {
    pub(super) fn of(state: &State<'_, '_>, value: &Value) -> Result<Self, Error> {
        Self::within(state, value, MAX_DEPTH)
    }

    fn within(state: &State<'_, '_>, value: &Value, depth_left: usize) -> Result<Self, Error> {
        let inner = |value: &Value| match depth_left {
            0 => Err(invalid(format!("a value is nested more than {MAX_DEPTH} deep"))),
            _ => Self::within(state, value, depth_left - 1),
        };
        if let Some(text) = value.to_str() {
            state.consume_fuel(text.len() as u64 / BYTES_PER_STEP)?;
            return Ok(Self::Text(text));
        }
        Ok(match value.kind() {
            ValueKind::None => Self::Null,
            ValueKind::Bool => Self::Boolean(value.is_true()),
            ValueKind::Map => {
                let (mut names, mut members) = (operands::items(state, "==", value)?, Vec::new());
                names.sort();
                for name in names {
                    members.extend([inner(&name)?, inner(&value.get_item(&name)?)?]);
                }
                Self::Object(members)
            }
            _ if is_list(value) => {
                Self::List(operands::items(state, "==", value)?.iter().map(inner).collect::<Result<_, _>>()?)
            }
            _ => Self::Number(operands::operand(state, "==", value)?),
        })
    }

    pub(super) fn lowercase(self) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.to_lowercase().into()),
            other => other,
        }
    }

    /// Whether it is text, or a list of nothing else.
    pub(super) fn is_text(&self) -> bool {
        match self {
            Self::List(parts) => parts.iter().all(Self::is_text),
            other => matches!(other, Self::Text(_)),
        }
    }

    pub(super) fn order(&self, other: &Self) -> Result<Ordering, Error> {
        match (self, other) {
            (Self::Boolean(_), Self::Boolean(_)) | (Self::Number(_), Self::Number(_)) => Ok(self.cmp(other)),
            (Self::Text(a), Self::Text(b)) => match (exact::parse(a), exact::parse(b)) {
                (Ok(x), Ok(y)) if x.cmp(&y) != a.cmp(b) => {
                    Err(invalid(format!("two texts sort differently as text and as numbers; {SAY_WHICH}")))
                }
                (Ok(_), Err(_)) | (Err(_), Ok(_)) => {
                    Err(invalid(format!("of two texts, only one is a number; {SAY_WHICH}")))
                }
                _ => Ok(a.cmp(b)),
            },
            (Self::List(a), Self::List(b)) => match a.iter().zip(b).find(|(a, b)| a != b) {
                Some((a, b)) => a.order(b),
                None => Ok(a.len().cmp(&b.len())),
            },
            _ => {
                let has_text = matches!(self, Self::Text(_)) || matches!(other, Self::Text(_));
                let advice = if has_text { format!("; {READ_AS_NUMBER}") } else { String::new() };
                Err(invalid(format!("{} and {} have no order{advice}", self.kind(), other.kind())))
            }
        }
    }

    fn is_among(&self, others: &[Self]) -> Result<bool, Error> {
        if others.contains(self) {
            return Ok(true);
        }
        match others.iter().find(|other| self.may_mean(other)) {
            Some(other) => Err(invalid(format!(
                "{} and {} may mean the same; read them alike, with `| number`, `| bool` or `| string`",
                self.kind(),
                other.kind()
            ))),
            None => Ok(false),
        }
    }

    /// Whether the two are equal but for how they are written, as "500", "500.00" and 500 are.
    fn may_mean(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(text), Self::Number(number)) | (Self::Number(number), Self::Text(text)) => {
                exact::parse(text).is_ok_and(|spelled| spelled == *number)
            }
            // Not "007" and "7", which may well be two ids.
            (Self::Text(a), Self::Text(b)) if a != b && (a.contains('.') || b.contains('.')) => {
                exact::parse(a).is_ok_and(|a| exact::parse(b).is_ok_and(|b| a == b))
            }
            (Self::Boolean(flag), key) | (key, Self::Boolean(flag)) => key.as_boolean() == Some(*flag),
            (Self::List(a), Self::List(b)) | (Self::Object(a), Self::Object(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.may_mean(b))
            }
            _ => self == other,
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        match self {
            Self::Boolean(flag) => Some(*flag),
            Self::Number(number) => (number.is_one() || number.is_zero()).then(|| number.is_one()),
            Self::Text(text) if text.eq_ignore_ascii_case("true") || &**text == "1" => Some(true),
            Self::Text(text) if text.eq_ignore_ascii_case("false") || &**text == "0" => Some(false),
            _ => None,
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }
}

//! The operators, filters and tests that compute. They take only numbers, and round only when told to.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, State, Value};
use num_traits::{Signed, ToPrimitive, Zero};

use super::exact::{Exact, MAX_DIGITS, TOO_LONG};
use super::kind::{invalid, is_list, needs};
use super::operands::operand;
use super::{exact, operands};

type Operation = fn(Exact, Exact) -> Result<Exact, Error>;

pub(super) fn install(environment: &mut Environment<'_>) {
    let operators: [(&str, &str, Operation); 6] = [
        ("_subtract", "-", |a, b| Ok(a - b)),
        ("_multiply", "*", |a, b| Ok(a * b)),
        ("_divide", "/", |a, b| divide(&a, &b)),
        ("_floor_divide", "//", |a, b| Ok(divide(&a, &b)?.floor())),
        ("_remainder", "%", |a, b| Ok(&a - divide(&a, &b)?.floor() * b)),
        ("_power", "**", |a, b| power(&a, &b)),
    ];
    for (name, symbol, operation) in operators {
        environment.add_filter(name, move |state: &State<'_, '_>, a: &Value, b: &Value| {
            operands::value(operation(operand(state, symbol, a)?, operand(state, symbol, b)?)?)
        });
    }
    environment.add_filter("_add", add);
    environment
        .add_filter("_negate", |state: &State<'_, '_>, a: &Value| operands::value(-operand(state, "-", a)?));
    environment.add_filter("abs", |state: &State<'_, '_>, a: &Value| {
        operands::value(operand(state, "abs", a)?.abs())
    });
    environment
        .add_filter("number", |state: &State<'_, '_>, a: &Value| operands::value(read(state, "number", a)?));
    environment.add_filter("float", float);
    environment.add_filter("int", int);
    environment.add_filter("round", round);

    let is_whole =
        |value: &Value| exact::of(value).transpose().map(|n| n.map(|n| n.is_integer())).map_err(invalid);
    environment.add_test("number", exact::is_number);
    environment.add_test("integer", move |value: &Value| is_whole(value).map(|whole| whole == Some(true)));
    environment.add_test("int", move |value: &Value| is_whole(value).map(|whole| whole == Some(true)));
    environment.add_test("float", move |value: &Value| is_whole(value).map(|whole| whole == Some(false)));
    environment
        .add_test("even", |state: &State<'_, '_>, a: &Value| operand(state, "even", a).map(|a| is_even(&a)));
    environment.add_test("odd", |state: &State<'_, '_>, a: &Value| {
        operand(state, "odd", a).map(|a| a.is_integer() && !is_even(&a))
    });
    environment.add_test("divisibleby", |state: &State<'_, '_>, a: &Value, b: &Value| {
        divide(&operand(state, "divisibleby", a)?, &operand(state, "divisibleby", b)?).map(|n| n.is_integer())
    });
}

fn add(state: &State<'_, '_>, a: &Value, b: &Value) -> Result<Value, Error> {
    if is_list(a) && is_list(b) {
        return Ok([operands::items(state, "+", a)?, operands::items(state, "+", b)?].concat().into());
    }
    operands::value(operand(state, "+", a)? + operand(state, "+", b)?)
}

fn divide(a: &Exact, b: &Exact) -> Result<Exact, Error> {
    if b.is_zero() { Err(invalid("it divides by zero")) } else { Ok(a / b) }
}

fn power(base: &Exact, exponent: &Exact) -> Result<Exact, Error> {
    if !exponent.is_integer() {
        return Err(invalid("`**` needs a whole exponent, since a root may have no exact value"));
    }
    if base.is_zero() && exponent.is_negative() {
        return Err(invalid("it divides by zero"));
    }
    // A digit is under 4 bits, so this stops only what is surely too long, before it is computed.
    let bits = base.numer().bits().max(base.denom().bits()) - 1;
    let is_in_reach = |exponent: &i32| bits * u64::from(exponent.unsigned_abs()) <= 4 * MAX_DIGITS as u64;
    Ok(base.pow(exponent.to_integer().to_i32().filter(is_in_reach).ok_or_else(|| invalid(TOO_LONG))?))
}

fn is_even(number: &Exact) -> bool {
    number.is_integer() && !number.numer().bit(0)
}

/// A number, or the one that some text spells.
fn read(state: &State<'_, '_>, filter: &str, value: &Value) -> Result<Exact, Error> {
    match value.as_str() {
        Some(text) => exact::parse(text).map_err(|why| invalid(format!("`{filter}`: {why}"))),
        None => operand(state, filter, value),
    }
}

/// The default replaces null and values that are not numbers, but not a missing value or a number over the digit limit.
fn or_default(read: Result<Exact, Error>, value: &Value, default: Option<Value>) -> Result<Value, Error> {
    let is_too_long = |error: &Error| error.detail().is_some_and(|why| why.ends_with(TOO_LONG));
    match (read, default) {
        (Err(error), Some(default)) if !value.is_undefined() && !is_too_long(&error) => Ok(default),
        (read, _) => operands::value(read?),
    }
}

fn float(
    state: &State<'_, '_>,
    value: &Value,
    default: Option<Value>,
    named: Kwargs,
) -> Result<Value, Error> {
    let default = default.or(named.get("default")?);
    named.assert_all_used()?;
    or_default(read(state, "float", value), value, default)
}

/// Drops the fraction, so that an amount and its negative give opposite results.
fn int(
    state: &State<'_, '_>,
    value: &Value,
    default: Option<Value>,
    base: Option<u32>,
    named: Kwargs,
) -> Result<Value, Error> {
    let (default, base) = (default.or(named.get("default")?), base.or(named.get("base")?));
    named.assert_all_used()?;
    let whole = match (value.as_str(), base.filter(|base| *base != 10)) {
        (Some(text), Some(base)) => in_base(text, base)
            .ok_or_else(|| invalid(format!("`int`: the text is not a number in base {base}"))),
        _ => read(state, "int", value).map(|number| number.trunc()),
    };
    or_default(whole, value, default)
}

fn in_base(text: &str, base: u32) -> Option<Exact> {
    let prefix = match base {
        2 => "0b",
        8 => "0o",
        16 => "0x",
        3..=36 => "",
        _ => return None,
    };
    let text = text.to_ascii_lowercase();
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let whole =
        i128::from_str_radix(&format!("{sign}{}", digits.strip_prefix(prefix).unwrap_or(digits)), base);
    Some(Exact::from_integer(whole.ok()?.into()))
}

fn round(
    state: &State<'_, '_>,
    value: &Value,
    places: Option<Value>,
    method: Option<&str>,
    named: Kwargs,
) -> Result<Value, Error> {
    let (places, method) = (places.or(named.get("precision")?), method.or(named.get("method")?));
    named.assert_all_used()?;
    let places = match places {
        Some(places) if places.kind() == ValueKind::Number => i32::try_from(places)?,
        Some(places) => return Err(needs("round", "a whole number of places", &places)),
        None => 0,
    };
    operands::value(rounded(&operand(state, "round", value)?, places, method.unwrap_or("common"))?)
}

pub(super) fn rounded(number: &Exact, places: i32, method: &str) -> Result<Exact, Error> {
    if places.unsigned_abs() as usize > MAX_DIGITS {
        return Err(invalid(TOO_LONG));
    }
    let scale = exact::power_of_ten(places);
    let scaled = number * &scale;
    let is_half = *scaled.denom() == 2.into();
    let whole = match method {
        "common" if is_half && !is_even(&scaled.round()) => scaled.trunc(),
        "common" | "half-up" => scaled.round(),
        "floor" => scaled.floor(),
        "ceil" => scaled.ceil(),
        _ => return Err(invalid("the methods of `round` are common, half-up, floor and ceil")),
    };
    Ok(whole / scale)
}

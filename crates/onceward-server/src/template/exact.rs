//! Numbers as exact fractions, which is how templates compute with them.

use std::fmt;
use std::sync::{Arc, LazyLock};

use minijinja::Value;
use minijinja::value::{Object, ObjectRepr};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::number::LongNumber;

pub(super) type Exact = BigRational;

/// The most digits in a numerator or a denominator.
pub(super) const MAX_DIGITS: usize = 200;
pub(super) const TOO_LONG: &str = "a number is over the limit of 200 digits";
const NOT_DECIMAL: &str = "the text is not a decimal number such as 1200 or -19.99";

/// A quotient such as 10 / 3. It can be computed with, but must be rounded before it is written.
#[derive(Debug)]
pub(super) struct Endless(pub Exact);

impl Object for Endless {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}

pub(super) fn is_number(value: &Value) -> bool {
    value.is_number()
        || value.downcast_object_ref::<LongNumber>().is_some()
        || value.downcast_object_ref::<Endless>().is_some()
}

/// `None` if it is not a number. A double stands for the decimal that it prints as.
pub(super) fn of(value: &Value) -> Option<Result<Exact, &'static str>> {
    if let Some(whole) = value.as_i64().filter(|_| value.is_integer()) {
        return Some(Ok(Exact::from_integer(whole.into())));
    }
    match value.downcast_object_ref::<Endless>() {
        Some(quotient) => Some(Ok(quotient.0.clone())),
        None => is_number(value).then(|| parse(&value.to_string())),
    }
}

/// Digits, with an optional sign, point and exponent. A comma is an error: it could mark decimals or thousands.
pub(super) fn parse(text: &str) -> Result<Exact, &'static str> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let text = text.trim();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if !is_digits(&digits) || !is_digits(exponent.strip_prefix(['-', '+']).unwrap_or(exponent)) {
        return Err(NOT_DECIMAL);
    }
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Ok(Exact::zero());
    }
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = exponent.parse::<i64>().ok().and_then(|exponent| {
        i32::try_from(
            exponent.checked_add_unsigned(zeros as u64)?.checked_sub_unsigned(fraction.len() as u64)?,
        )
        .ok()
    });
    let Some(power) =
        power.filter(|power| significant.len().max(power.unsigned_abs() as usize) <= MAX_DIGITS)
    else {
        return Err(TOO_LONG);
    };
    let size = power_of_ten(power) * significant.parse::<BigInt>().map_err(|_| NOT_DECIMAL)?;
    within_limit(if text.starts_with('-') { -size } else { size })
}

pub(super) fn within_limit(number: Exact) -> Result<Exact, &'static str> {
    static LIMIT: LazyLock<BigInt> = LazyLock::new(|| num_traits::pow(BigInt::from(10), MAX_DIGITS));
    let fits = |part: &BigInt| part.magnitude() < LIMIT.magnitude();
    if fits(number.numer()) && fits(number.denom()) { Ok(number) } else { Err(TOO_LONG) }
}

pub(super) fn power_of_ten(power: i32) -> Exact {
    Exact::from_integer(10.into()).pow(power)
}

/// The number with this many digits after the point. Any more are cut off.
pub(super) fn fixed(number: &Exact, places: u16) -> String {
    let places = usize::from(places);
    let scaled = number.numer().abs() * num_traits::pow(BigInt::from(10), places) / number.denom();
    let digits = format!("{scaled:0width$}", width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let sign = if number.is_negative() { "-" } else { "" };
    format!("{sign}{whole}{}{fraction}", if places == 0 { "" } else { "." })
}

/// Whether a double keeps every digit of this decimal.
pub fn fits_a_double(text: &str) -> bool {
    text.parse::<f64>()
        .is_ok_and(|float| parse(text).is_ok_and(|number| parse(&float.to_string()) == Ok(number)))
}

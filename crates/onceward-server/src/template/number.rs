//! JSON's numbers, which have any number of digits.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Object, ObjectRepr};
use serde_json::value::RawValue;

/// A double keeps any decimal of this many digits.
const EXACT_DIGITS: usize = 15;
/// An exponent may add this many zeros to an id. Beyond that, the id stays as it was written.
const MAX_ZEROS: usize = 100;

/// A number too long for any machine type, as it was written.
#[derive(Debug)]
pub(super) struct LongNumber(pub String);

impl Object for LongNumber {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !is_zero(&self.0)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The value of a valid JSON number, never rounded. A double only carries its digits: nothing computes with it.
pub(super) fn value(text: &str) -> Value {
    if let Ok(whole) = text.parse::<i128>() {
        return i64::try_from(whole).map_or_else(|_| Value::from(whole), Value::from);
    }
    let digits = mantissa(text).bytes().filter(u8::is_ascii_digit).count();
    let is_kept = |float: f64| digits <= EXACT_DIGITS || float.to_string() == text;
    match text.parse::<f64>() {
        Ok(float) if (float.is_normal() || is_zero(text)) && is_kept(float) => float.into(),
        _ => Value::from_object(LongNumber(text.to_owned())),
    }
}

fn mantissa(number: &str) -> &str {
    number.split(['e', 'E']).next().unwrap_or(number)
}

fn is_zero(number: &str) -> bool {
    mantissa(number).bytes().all(|byte| b"-0.".contains(&byte))
}

/// A number as an id: a whole one is its plain digits, however it was spelled.
///
/// A sender that passes an event through Python or a spreadsheet turns `1` into `1.0`, and means the same.
pub fn as_id(number: String) -> String {
    if number.contains(['.', 'e', 'E']) { plain_digits(&number).unwrap_or(number) } else { number }
}

fn plain_digits(number: &str) -> Option<String> {
    let (sign, unsigned) = number.split_at(usize::from(number.starts_with('-')));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let digits = digits.trim_start_matches('0');
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some("0".to_owned());
    }
    let zeros = (digits.len() - significant.len()).checked_add_signed(exponent.parse().ok()?)?;
    let zeros = zeros.checked_sub(fraction.len()).filter(|zeros| *zeros <= MAX_ZEROS)?;
    Some(format!("{sign}{significant}{}", "0".repeat(zeros)))
}

/// An id given as a string or as a number, which is never rounded.
#[derive(Debug, serde::Deserialize)]
#[serde(try_from = "Box<RawValue>")]
pub struct Id(pub String);

impl TryFrom<Box<RawValue>> for Id {
    type Error = &'static str;

    fn try_from(json: Box<RawValue>) -> Result<Self, Self::Error> {
        match json.get().as_bytes()[0] {
            b'-' | b'0'..=b'9' => Ok(Self(as_id(json.get().to_owned()))),
            _ => serde_json::from_str(json.get()).map(Self).map_err(|_| "an id must be a string or a number"),
        }
    }
}

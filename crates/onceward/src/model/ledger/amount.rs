//! Exact decimal amounts.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::error::{Error, Result};

pub(crate) const MAX_DECIMALS: u32 = 9;

/// An exact amount, such as 120 or 15.5. A fraction needs a unit that has
/// [declared its decimal places](crate::ledger::declare_unit). In JSON it is a number with every digit.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(value_type = f64))]
pub struct Amount(i128);

const ONE: i128 = 10_i128.pow(MAX_DECIMALS);

impl Amount {
    /// The amount, if it is a whole number of 64 bits.
    pub fn whole(self) -> Option<i64> {
        self.in_steps(0, "", "").ok()
    }

    /// Whether a unit with so many decimal places can hold it.
    pub fn fits(self, decimals: u32) -> bool {
        self.in_steps(decimals, "", "").is_ok()
    }

    /// Whether it is below zero.
    pub fn is_negative(self) -> bool {
        self.0 < 0
    }

    /// With one decimal place, 15 steps are 1.5.
    pub(crate) fn of_steps(steps: i64, decimals: u32) -> Self {
        Self(i128::from(steps) * 10_i128.pow(MAX_DECIMALS.saturating_sub(decimals)))
    }

    /// `what` and `unit` are for the error.
    pub(crate) fn in_steps(self, decimals: u32, what: &str, unit: &str) -> Result<i64> {
        let step = 10_i128.pow(MAX_DECIMALS.saturating_sub(decimals));
        match (self.0 % step, decimals) {
            (0, _) => (self.0 / step).try_into().map_err(|_| too_large(what)),
            (_, 0) => Err(Error::invalid(format_args!(
                "the {what} is {self}, which is not a whole number; round it, or use a unit with decimal places"
            ))),
            _ => Err(Error::invalid(format_args!(
                "the {what} is {self}, but the decimal places of {unit} are {decimals}"
            ))),
        }
    }
}

pub(crate) fn check_room(amount: i64, balance: i64) -> Result<()> {
    balance.checked_add(amount).map(drop).ok_or_else(|| too_large("balance"))
}

pub(crate) fn too_large(what: &str) -> Error {
    Error::invalid(format_args!("the {what} would not fit in 64 bits"))
}

impl From<i64> for Amount {
    fn from(whole: i64) -> Self {
        Self::of_steps(whole, 0)
    }
}

impl PartialEq<i64> for Amount {
    fn eq(&self, whole: &i64) -> bool {
        *self == Self::from(*whole)
    }
}

/// Seventeen billion of the largest amounts can be added up.
impl std::ops::Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl std::ops::Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// Reads plain digits, with any sign and decimal point.
impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let is_digits = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole.strip_prefix(['-', '+']).unwrap_or(whole)) || !is_digits(fraction) {
            return Err(Error::invalid("an amount must be plain digits, such as 120 or -0.5"));
        }
        let (fraction, width) = (fraction.trim_end_matches('0'), MAX_DECIMALS as usize);
        if fraction.len() > width {
            return Err(Error::invalid(format_args!("an amount may have at most {width} decimal places")));
        }
        whole.parse::<i64>().map_err(|_| too_large("amount"))?;
        format!("{whole}{fraction:0<width$}").parse().map(Self).map_err(|_| too_large("amount"))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = format!("{}.{:09}", self.0.abs() / ONE, self.0.abs() % ONE);
        f.pad_integral(self.0 >= 0, "", digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.whole() {
            Some(whole) => serializer.serialize_i64(whole),
            None => {
                RawValue::from_string(self.to_string()).map_err(ser::Error::custom)?.serialize(serializer)
            }
        }
    }
}

/// From a JSON number, which is never taken for a float.
impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer)?.get().parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_digit_is_kept_or_it_is_an_error() {
        for text in
            ["0", "120", "-0.5", "0.000000001", "-9223372036854775808", "9223372036854775807.999999999"]
        {
            assert_eq!(serde_json::to_string(&serde_json::from_str::<Amount>(text).unwrap()).unwrap(), text);
        }
        for text in ["", ".5", "1.", "1e3", "1,5", "--1", "1.-5", "0.0000000001", "9223372036854775808"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
        let half: Amount = "15.50".parse().unwrap();
        assert_eq!(
            [0, 1, 2].map(|decimals| half.in_steps(decimals, "", "").ok()),
            [None, Some(155), Some(1550)]
        );
    }
}

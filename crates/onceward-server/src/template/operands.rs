//! Taking the operands of filters and operators, at a cost in fuel.

use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};
use num_traits::{One, Zero};

use super::exact::{Endless, Exact, fixed, of, within_limit};
use super::kind::{invalid, is_list, needs};
use super::number::{self, LongNumber};

/// A long number is slow to compute with, so it costs a step for every so many bits.
const BITS_PER_STEP: u64 = 16;

/// A list's items, or an object's names.
pub(super) fn items(state: &State<'_, '_>, user: &str, list: &Value) -> Result<Vec<Value>, Error> {
    if !is_list(list) && list.kind() != ValueKind::Map {
        return Err(needs(user, "a list", list));
    }
    list.try_iter()?.checked().map(|item| state.consume_fuel(1).and(item)).collect()
}

/// The number that a value is. `user` names the operator or filter in the error, if it is not one.
pub(super) fn operand(state: &State<'_, '_>, user: &str, value: &Value) -> Result<Exact, Error> {
    let number = of(value).ok_or_else(|| needs(user, "a number", value))?.map_err(invalid)?;
    state.consume_fuel(1 + (number.numer().bits() + number.denom().bits()) / BITS_PER_STEP)?;
    Ok(number)
}

/// A result as a template value. A whole result is an integer, however it was computed.
pub(super) fn value(number: Exact) -> Result<Value, Error> {
    let number = within_limit(number).map_err(invalid)?;
    Ok(match decimal_places(&number) {
        // As a double, it would be written with a point.
        Some(0) if number.numer().bits() >= i128::BITS.into() => {
            Value::from_object(LongNumber(fixed(&number, 0)))
        }
        Some(places) => number::value(&fixed(&number, places)),
        None => Value::from_object(Endless(number)),
    })
}

/// A decimal ends if its denominator is made of twos and fives.
fn decimal_places(number: &Exact) -> Option<u16> {
    let twos = number.denom().trailing_zeros()?;
    let (mut rest, mut fives) = (number.denom() >> twos, 0);
    while (&rest % 5u8).is_zero() {
        (rest, fives) = (rest / 5u8, fives + 1);
    }
    u16::try_from(twos.max(fives)).ok().filter(|_| rest.is_one())
}

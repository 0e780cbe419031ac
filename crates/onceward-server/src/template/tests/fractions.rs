//! Arithmetic, checked against an independent implementation that uses fractions of machine integers.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::seeded::seeded;

/// In lowest terms, with a positive denominator.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Fraction(i128, i128);

fn fraction(top: i128, bottom: i128) -> Option<Fraction> {
    let (mut a, mut b) = (top.abs(), bottom.abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    (bottom != 0).then(|| Fraction(top / a * bottom.signum(), bottom.abs() / a))
}

/// `None` for a division by zero. Terms stay small enough never to overflow.
fn apply(operator: &str, Fraction(a, b): Fraction, Fraction(c, d): Fraction) -> Option<Fraction> {
    let floor = || fraction(a * d, b * c).map(|Fraction(top, bottom)| top.div_euclid(bottom));
    match operator {
        "+" => fraction(a * d + c * b, b * d),
        "-" => fraction(a * d - c * b, b * d),
        "*" => fraction(a * c, b * d),
        "/" => fraction(a * d, b * c),
        "//" => fraction(floor()?, 1),
        _ => fraction(a * d - floor()? * c * b, b * d),
    }
}

/// A decimal's text and its value.
fn decimals() -> impl Strategy<Value = (String, Fraction)> {
    (prop_oneof![-30i128..30, -999_999i128..999_999], 0..4usize, select(&[0, 0, 20][..])).prop_map(
        |(units, places, zeros)| {
            let scale = 10i128.pow(places as u32);
            let sign = if units < 0 { "-" } else { "" };
            let (whole, rest) = (units.abs() / scale, units.abs() % scale);
            let text = match places {
                0 => units.to_string(),
                _ => format!("{sign}{whole}.{rest:0places$}{}", "0".repeat(zeros)),
            };
            (text, fraction(units, scale).unwrap())
        },
    )
}

/// Each way for a number to get into a template.
fn spelled(way: usize, name: &str, text: &str) -> String {
    match way {
        0 => format!("({text})"),
        1 => format!("event.{name}"),
        2 => format!("('{text}' | number)"),
        _ => format!("('{text}' | float)"),
    }
}

fn read(decimal: &str) -> Fraction {
    let places = decimal.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    fraction(decimal.replace('.', "").parse().unwrap(), 10i128.pow(places as u32)).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn arithmetic_is_that_of_fractions(
        numbers in [decimals(), decimals(), decimals()],
        ways in [0..4usize, 0..4usize, 0..4usize],
        [first, second] in prop::array::uniform2(select(&["+", "-", "*", "/", "//", "%"][..])),
    ) {
        let [(a, x), (b, y), (c, z)] = numbers;
        let event = json::parse(format!(r#"{{"a":{a},"b":{b},"c":{c}}}"#).as_bytes()).unwrap();
        let [a, b, c] = [spelled(ways[0], "a", &a), spelled(ways[1], "b", &b), spelled(ways[2], "c", &c)];
        let result = format!("(({a} {first} {b}) {second} {c})");
        let text = |expression: String| {
            format!("{{{{ {expression} }}}}").parse::<Template>().unwrap().text(&minijinja::context! { event => event.clone() })
        };
        let Some(expected @ Fraction(top, bottom)) = apply(first, x, y).and_then(|left| apply(second, left, z)) else {
            prop_assert!(text(result).unwrap_err().to_string().contains("divides by zero"));
            return Ok(());
        };
        let number = |expression| read(&text(expression).unwrap());

        prop_assert_eq!(text(format!("{result} * {bottom}")).unwrap(), top.to_string());
        let ends = (0..60).fold(1 % bottom, |power, _| power * 10 % bottom) == 0;
        prop_assert_eq!(text(result.clone()).is_ok(), ends);
        if 10i128.pow(12) % bottom == 0 {
            prop_assert_eq!(number(result.clone()), expected);
        }

        prop_assert_eq!(number(format!("{result} | int")), Fraction(top / bottom, 1));
        let (cents, rest) = ((top * 100).div_euclid(bottom), (top * 100).rem_euclid(bottom));
        let to_even = 2 * rest > bottom || (2 * rest == bottom && cents % 2 != 0);
        let away = 2 * rest > bottom || (2 * rest == bottom && top > 0);
        for (method, up) in [("floor", false), ("ceil", rest > 0), ("common", to_even), ("half-up", away)] {
            prop_assert_eq!(Some(number(format!("{result} | round(2, '{method}')"))), fraction(cents + i128::from(up), 100));
        }
        prop_assert_eq!(Some(number(format!("'%.2f' | format({result})"))), fraction(cents + i128::from(to_even), 100));

        let order = (top * z.1).cmp(&(z.0 * bottom));
        for (operator, holds) in [("<", order.is_lt()), ("==", order.is_eq()), (">=", order.is_ge())] {
            prop_assert_eq!(text(format!("{result} {operator} {c}")).unwrap(), holds.to_string());
        }
        prop_assert_eq!(Some(number(format!("[{a}, {b}, {c}] | sum"))), apply("+", apply("+", x, y).unwrap(), z));
        let largest = [x, y, z].into_iter().max_by(|p, q| (p.0 * q.1).cmp(&(q.0 * p.1)));
        prop_assert_eq!(Some(number(format!("[{a}, {b}, {c}] | max + 0"))), largest);
    }
}

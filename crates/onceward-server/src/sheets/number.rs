//! Numbers as spreadsheets write them.

use anyhow::{Context, Result, bail};
use onceward::ledger::Amount;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Decimal {
    /// 1,200.00
    #[value(alias = ".")]
    Point,
    /// 1.200,00
    #[value(alias = ",")]
    Comma,
}

/// Marks that only ever separate groups of digits.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub fn whole(text: &str, decimal: Option<Decimal>) -> Result<i64> {
    amount(text, decimal)?.whole().with_context(|| format!("{text:?} is a fraction"))
}

/// `1,200` and `1.200` are ambiguous, so they need `decimal`.
pub fn amount(text: &str, decimal: Option<Decimal>) -> Result<Amount> {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let (sign, unsigned) = match bracketed.or(text.strip_prefix(['-', '−'])) {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    if let Some(digits) = scientific(unsigned) {
        return format!("{sign}{}", digits?).parse().with_context(|| format!("{text:?}"));
    }
    let under = |group: char, point: char| {
        let (integer, fraction) = unsigned.split_once(point).unwrap_or((unsigned, "0"));
        let groups = Vec::from_iter(integer.split(|c| c == group || SPACERS.contains(&c)));
        let is_sound =
            is_digits(fraction) && groups.iter().all(|group| is_digits(group)) && is_grouped(&groups);
        is_sound.then(|| (groups.concat(), fraction))
    };
    let ambiguous = unsigned.contains(['.', ',']);
    let (integer, fraction) = match (decimal, under(',', '.'), under('.', ',')) {
        (None, Some(_), Some(_)) if ambiguous => {
            bail!("{text:?} could be a fraction or thousands; give --decimal point or --decimal comma")
        }
        (None | Some(Decimal::Point), Some(number), _) | (None | Some(Decimal::Comma), _, Some(number)) => {
            number
        }
        _ => bail!("{text:?} is not a number; write it as plain digits"),
    };
    format!("{sign}{integer}.{fraction}").parse().with_context(|| format!("{text:?}"))
}

/// A number that a program wrote, in a form that cannot be taken for thousands: `1.125` becomes `1.1250`.
pub(super) fn unmistakable(digits: &str) -> String {
    match digits.split_once('.') {
        Some((_, fraction)) if fraction.len() == 3 => format!("{digits}0"),
        _ => digits.to_owned(),
    }
}

/// For a number such as `1.234E+03`, its plain digits, if it shows them all.
fn scientific(text: &str) -> Option<Result<String>> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let (first, rest) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (digits, exponent) = ([first, rest].concat(), exponent.parse::<i8>().ok()?);
    let shift = usize::from(exponent.unsigned_abs());
    (first.len() == 1 && is_digits(&digits)).then(|| match rest.split_at_checked(shift) {
        _ if exponent < 0 => Ok(format!("0.{}{digits}", "0".repeat(shift - 1))),
        Some((shown, fraction)) => Ok(format!("{first}{shown}.{fraction}0")),
        None => bail!("{text:?} may have been rounded by a spreadsheet; write it as plain digits"),
    })
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// In threes, or in the Indian way: 12,34,567.
fn is_grouped(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return true };
    let all_of = |width| first.len() <= width && middle.iter().all(|group| group.len() == width);
    !first.starts_with('0') && last.len() == 3 && (all_of(3) || all_of(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_is_certain_and_names_the_rest() {
        for (text, number) in [
            ("1,200.00", 1200),
            ("1 200", 1200),
            ("1.200,00", 1200),
            ("(1,200.00)", -1200),
            ("1.200.000", 1_200_000),
            ("12,34,567", 1_234_567),
            ("15.0", 15),
            ("−7", -7),
            ("1.234567E+06", 1_234_567),
            ("-1,50e1", -15),
            ("-9223372036854775808", i64::MIN),
        ] {
            assert_eq!(whole(text, None).unwrap(), number, "{text}");
        }
        for (text, cause) in [
            ("1.200", "--decimal"),
            ("1.000", "--decimal"),
            ("15,000", "--decimal"),
            ("1,5", "fraction"),
            ("0,200", "fraction"),
            ("12.5", "fraction"),
            ("1.2E+11", "rounded"),
            ("1.25E+01", "fraction"),
            ("1.2E-03", "fraction"),
            ("1,20,0", "plain digits"),
            ("", "plain digits"),
            ("9223372036854775808", "64 bits"),
        ] {
            assert!(format!("{:#}", whole(text, None).unwrap_err()).contains(cause), "{text}");
        }
        assert_eq!(["5E-01", "1.55e1"].map(|text| amount(text, None).unwrap().to_string()), ["0.5", "15.5"]);
        assert_eq!(whole("1.200", Some(Decimal::Comma)).unwrap(), 1200);
        assert!(whole("1,200", Some(Decimal::Comma)).is_err());
    }
}

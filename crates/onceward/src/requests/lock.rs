//! A lock's names. Names are folded (normalised), so that spellings which a service may read as the same resource take
//! the same lock.
//!
//! Folding two resources into one only makes a request wait, so when unsure, the code folds.

use std::iter;

use crate::model::digest::Digest;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lock {
    folded: Digest,
    /// The name as it was given, if folding changed it. A node of release 0.1 on the same store locks only this name.
    as_given: Option<Digest>,
}

impl Lock {
    pub fn named(name: &str) -> Self {
        let digest = |name: &str| Digest::of("lock", &[name.as_bytes()]);
        let folded = fold(name);
        Self { folded: digest(&folded), as_given: (folded != name).then(|| digest(name)) }
    }

    /// The names in the order in which they are locked. The fence comes from the last name.
    pub fn names(self) -> impl DoubleEndedIterator<Item = Digest> + Send {
        self.as_given.into_iter().chain(iter::once(self.folded))
    }
}

/// This is a stored format.
fn fold(name: &str) -> String {
    let narrowed = name.chars().map(|wide| match wide {
        '！'..='～' => char::from_u32(u32::from(wide) - u32::from('！') + u32::from('!')).unwrap_or(wide),
        _ => wide,
    });
    let kept = narrowed.filter(|c| !c.is_whitespace() && *c != '+');
    let name = String::from_iter(kept.flat_map(char::to_lowercase));
    let parts = name.split([':', '/', '\\']).map(fold_part).filter(|part| !part.is_empty());
    Vec::from_iter(parts).join(":")
}

fn fold_part(part: &str) -> String {
    // Servlet containers drop a segment's parameters, and Rails drops its format suffix.
    let part = part.split(';').next().unwrap_or_default();
    let part = [".json", ".xml", ".html"].iter().find_map(|format| part.strip_suffix(format)).unwrap_or(part);
    let bare = part.replace(['-', '{', '}'], "");
    if bare.len() == 32 && bare.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        // Fold to a UUID's usual spelling, so that a UUID written that way locks one name and not two.
        return [&bare[..8], &bare[8..12], &bare[12..16], &bare[16..20], &bare[20..]].join("-");
    }
    let number = whole_number(part).or_else(|| number_before_a_word(part));
    number.map_or_else(|| without_leading_zeros(part), |number| number.to_string())
}

/// Rails reads `7-mina` and `7.csv` as 7.
fn number_before_a_word(text: &str) -> Option<i64> {
    let (digits, word) = text.split_once(['-', '.'])?;
    digits.parse().ok().filter(|_| word.starts_with(char::is_alphabetic))
}

/// As JavaScript's `Number` or Python's `int` would read it: `7.0`, `7e0`, `0x7`, `1_000`.
fn whole_number(text: &str) -> Option<i64> {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let text = text.replace('_', "");
    let mut radixes = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter();
    let in_radix =
        radixes.find_map(|(start, radix)| i64::from_str_radix(text.strip_prefix(start)?, radix).ok());
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < EXACT;
    in_radix.or_else(|| text.parse().ok().filter(is_whole).map(|number| number as i64))
}

/// Strips the zeros from every run of digits: `account-007` is `account-7`.
fn without_leading_zeros(text: &str) -> String {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(next) = rest.next() {
        let leads = next == '0' && !kept.ends_with(|last: char| last.is_ascii_digit());
        if !(leads && rest.peek().is_some_and(char::is_ascii_digit)) {
            kept.push(next);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::fold;

    #[test]
    fn spellings_of_one_resource_have_one_name() {
        for id in [
            "7", "07", "+7", " 7", "7.0", "7e0", "0x7", "0_7", "７", "7;v=1", "7.json", "7.csv", "7-mina",
            "7/",
        ] {
            assert_eq!(fold(&format!("Account:{id}")), "account:7", "{id}");
        }
        for id in ["{0A1B2C3D-0000-4000-8000-00000000000F}", "0a1b2c3d00004000800000000000000f"] {
            assert_eq!(fold(id), "0a1b2c3d-0000-4000-8000-00000000000f");
        }
        assert_eq!(fold("account-007"), "account-7");
        assert_eq!(fold("09007199254740993"), "9007199254740993");
    }

    #[test]
    fn usual_names_stay_as_they_are() {
        for name in [
            "day:2026-12-31",
            "account:0",
            "account:70",
            "account:100:-7",
            "seat:a10",
            "account:9007199254740993",
            "계좌:7",
        ] {
            assert_eq!(fold(name), name);
        }
    }
}

//! Decides whether two names are probably the same name, typed or exported differently.

use onceward_server::sheets::number::{self, Decimal};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// A shorter word is one letter away from too many real ones, as `jun` is from `jul`.
const SHORTEST_WORD_WITH_A_TYPO: usize = 5;

/// A name without its letter case, accents, character width, spaces, punctuation and leading zeros.
/// `Leave 2026` and `leave:02026` have the same outline, and so do `007`, `7` and `7.0`.
pub fn outline(name: &str) -> String {
    // Failing to parse is slow, and most names could not be numbers.
    let first = name.trim_start_matches(['(', '+', '-', '−']).chars().next();
    let marks =
        if first.is_some_and(|c| c.is_ascii_digit()) { &[Decimal::Point, Decimal::Comma][..] } else { &[] };
    let as_number = marks.iter().find_map(|mark| number::whole(name, Some(*mark)).ok());
    match as_number {
        Some(number) => format!("{}.", number.unsigned_abs()),
        None => words(name).concat(),
    }
}

/// An outline in which `day` and `days` are the same.
pub fn unit_outline(unit: &str) -> String {
    let outline = outline(unit);
    outline.strip_suffix('s').unwrap_or(&outline).to_owned()
}

/// The numbers in a name. Names with different numbers are never alike: `leave:2027` is not a typo for `leave:2026`.
pub fn numbers(name: &str) -> String {
    words(name).into_iter().filter(|word| word.ends_with('.')).collect()
}

/// The outline without its numbers, which `leave:2026` and `leave:2027` share.
pub fn stem(name: &str) -> String {
    words(name).into_iter().filter(|word| !word.ends_with('.')).collect()
}

/// Whether two names differ in one word, by one letter that is added, dropped, changed or swapped with the next.
pub fn is_typo(a: &str, b: &str) -> bool {
    let (a, b) = (words(a), words(b));
    let mut differing = a.iter().zip(&b).filter(|(a, b)| a != b);
    let (Some((one, other)), None) = (differing.next(), differing.next()) else { return false };
    // Only ASCII words count. In Korean or Chinese, changing one character gives another real word.
    let is_spelled = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    a.len() == b.len()
        && is_spelled(one)
        && is_spelled(other)
        && one.len().max(other.len()) >= SHORTEST_WORD_WITH_A_TYPO
        && strsim::osa_distance(one, other) == 1
}

/// Splits a name into words and numbers. A number ends in a full stop, so that `1-23` and `12-3` stay apart.
fn words(name: &str) -> Vec<String> {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let letters = Vec::from_iter(name.nfkd().filter(|c| !is_accent(c)).flat_map(char::to_lowercase));
    let class = |c: &char| (is_filler(*c), c.is_ascii_digit());
    let runs = letters.chunk_by(|a, b| class(a) == class(b)).filter(|run| !is_filler(run[0]));
    runs.map(|run| match String::from_iter(run) {
        digits if run[0].is_ascii_digit() => format!("{}.", digits.trim_start_matches('0')),
        word => word,
    })
    .map(|word| if word == "." { "0.".to_owned() } else { word })
    .collect()
}

/// Spreadsheets drop the `+` of a phone number, and some exports write `="007"`.
fn is_filler(c: char) -> bool {
    use GeneralCategoryGroup::{Other, Punctuation, Separator};
    matches!(c, '+' | '=')
        || (!c.is_ascii_alphanumeric()
            && matches!(c.general_category_group(), Other | Punctuation | Separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_have_one_outline() {
        for names in [
            &["007", "7", "7.0", "７", "'007", "=\"007\""][..],
            &["1234", "1,234", "1 234", "01234"],
            &["leave:2026", "Leave:2026", "leave 2026", "leave_2026", "leave2026", "lea\u{200b}ve：2026"],
            &["José", "Jose\u{301}", "JOSE"],
            &["김민아", "김 민아", "\u{1100}\u{1175}\u{11b7}민아"],
            &["+821012345678", "821012345678"],
            &["emp-007", "EMP7"],
            &["0", "000"],
        ] {
            assert!(names.iter().all(|name| outline(name) == outline(names[0])), "{names:?}");
        }
        for (a, b) in
            [("1-23", "12-3"), ("70", "7"), ("leave:2026", "leave:2027"), ("$", "€"), ("김민아", "김민하")]
        {
            assert_ne!(outline(a), outline(b));
        }
    }

    #[test]
    fn a_typo_is_one_letter_of_a_long_word() {
        assert!(["leav:2026", "laeve:2026", "leavee:2026"].iter().all(|typo| is_typo(typo, "leave:2026")));
        for (a, b) in [
            ("bonus:jun", "bonus:jul"),
            ("bonus:10001", "bonus:10002"),
            ("연차", "월차"),
            ("leave", "leav:x"),
        ] {
            assert!(!is_typo(a, b), "{a} {b}");
        }
    }
}

//! A duration or a size is either read exactly or is an error.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;

use super::values::{Size, Span};
use crate::seeded::seeded;

const MILLISECONDS: &[(&str, u64)] =
    &[("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000), (" days", 86_400_000)];
const BYTES: &[(&str, usize)] =
    &[("B", 1), ("KB", 1000), ("KiB", 1 << 10), (" MB", 1_000_000), ("MiB", 1 << 20)];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_duration_is_exact(count: u32, (unit, each) in select(MILLISECONDS)) {
        let span: Span = format!("{count}{unit}").parse().unwrap();
        prop_assert_eq!(span.0, Duration::from_millis(u64::from(count) * each));
    }

    #[test]
    fn a_size_is_exact_up_to_its_limit(count in 0..600usize, (unit, each) in select(BYTES)) {
        let size = format!("{count}{unit}").parse::<Size>().ok().map(|size| size.0);
        prop_assert_eq!(size, Some(count * each).filter(|size| *size <= 256 << 20));
    }

    #[test]
    fn a_value_with_no_unit_or_below_zero_or_too_large_is_an_error(
        text in r"[0-9]{1,9}(\.[0-9])?|(-[1-9]|[1-9][0-9]{25})(s|h|B|MiB)",
    ) {
        prop_assert!(text.parse::<Span>().is_err() && text.parse::<Size>().is_err());
    }
}

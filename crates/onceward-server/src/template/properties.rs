//! JSON passes through a template with nothing changed.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::Value;

use super::json::{parse, to_raw};
use crate::seeded::seeded;

fn through(text: &str) -> String {
    to_raw(&parse(text.as_bytes()).unwrap()).unwrap().get().to_owned()
}

fn values() -> impl Strategy<Value = Value> {
    let text = r#"[a1"\\\x00\n{<é😀]{0,4}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        text.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(text, inner, 0..4).prop_map(Value::from_iter)
        ]
    })
}

/// A number's sign and significant digits, and the power of ten of the last.
fn exactly(number: &str) -> (bool, String, i32) {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    let power = exponent.parse::<i32>().unwrap() + zeros as i32 - fraction.len() as i32;
    match digits.trim_matches(['-', '0']) {
        "" => (false, String::new(), 0),
        digits => (number.starts_with('-'), digits.to_owned(), power),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_value_is_kept(value in values()) {
        prop_assert_eq!(serde_json::from_str::<Value>(&through(&format!("{value:#}"))).unwrap(), value);
    }

    #[test]
    fn no_number_is_rounded(
        number in r"-?(0|[1-9][0-9]{0,9}|[1-9][0-9]{10,45})(\.[0-9]{1,20})?(e-?[1-9][0-9]{0,2})?",
    ) {
        prop_assert_eq!(exactly(&through(&number)), exactly(&number));
    }
}

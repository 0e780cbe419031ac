//! Stored formats, version 1. Users' databases hold this value: never edit it.

use super::Letter;
use crate::providers::stored;

#[test]
fn a_frozen_letter() {
    let frozen = concat!(
        "\x01",
        r#"{"id":"0123456789abcdef0123456789abcdef","date":1700000000,"#,
        r#""addresses":{"from":["shop@example.com"],"to":["kim@example.com"]},"#,
        r#""texts":{"subject":"Paid","text":"Thanks"},"headers":{"x-order":"7"}}"#,
    );
    assert_eq!(stored::store(stored::load::<Letter>(frozen.as_bytes())).unwrap(), frozen.as_bytes());
}

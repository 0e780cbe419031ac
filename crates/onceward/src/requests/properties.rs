//! A key is read the same wherever it is and however it is encoded.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderName, Request};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use super::form;
use super::key::Place;
use crate::model::properties::seeded;

const HEADER: HeaderName = HeaderName::from_static("idempotency-key");
const LIMIT: usize = 12;

fn in_headers(values: &[&[u8]]) -> Option<String> {
    let request = values.iter().fold(Request::builder(), |request, value| request.header(HEADER, *value));
    Place::Header(HEADER).find(&request.body(Bytes::new()).unwrap(), LIMIT).ok().flatten()
}

fn in_body(place: Place, media_type: &str, body: String) -> Option<String> {
    let request = Request::builder().header(CONTENT_TYPE, media_type).body(body.into());
    place.find(&request.unwrap(), LIMIT).ok().flatten()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_key_survives_every_spelling(key in r#"[ -~]{0,14}|["\\&=+% ]{1,4}"#) {
        let expected = (1..=LIMIT).contains(&key.len()).then(|| key.clone());
        let quoted = format!("\"{}\"", key.replace('\\', r"\\").replace('"', r#"\""#));
        prop_assert_eq!(&in_headers(&[quoted.as_bytes()]), &expected);
        if !key.starts_with('"') {
            prop_assert_eq!(&in_headers(&[key.as_bytes(), quoted.as_bytes()]), &expected);
        }
        let json = serde_json::json!({ "key": key }).to_string();
        prop_assert_eq!(&in_body(Place::Json("/key".into()), "application/json", json), &expected);
        let form = format!("a=1&key={}", utf8_percent_encode(&key, NON_ALPHANUMERIC)).replace("%20", "+");
        prop_assert_eq!(&in_body(Place::Param("key".into()), form::MEDIA_TYPE, form), &expected);
    }

    #[test]
    fn a_doubtful_key_is_refused(key in "[a-z]{1,8}", odd in 0x80..=0xffu8) {
        prop_assert_eq!(in_headers(&[&[key.as_bytes(), &[odd]].concat()]), None);
        prop_assert_eq!(in_headers(&[format!("\"{key}").as_bytes()]), None);
        prop_assert_eq!(in_headers(&[key.as_bytes(), format!("{key}2").as_bytes()]), None);
    }
}

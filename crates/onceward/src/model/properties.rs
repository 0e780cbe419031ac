//! What holds for every input of the model's parsers and encodings.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use onceward_util::json;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::answer::{self, Answer};
use super::effect::{effect_key, provider_key};
use super::status;

/// The same cases on every run.
pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn values() -> impl Strategy<Value = Value> {
    let text = r#"[ab~/"\\\x00\n,:\]}é😀]{0,4}"#;
    let leaf = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), text.prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(text, inner, 0..4).prop_map(Value::from_iter)
        ]
    })
}

fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0..).map(|index: u8| index.to_string()).zip(items).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name.replace('~', "~0").replace('/', "~1"), member))
            .collect(),
        _ => Vec::new(),
    };
    let below = |(step, child): (String, &Value)| {
        Vec::from_iter(pointers(child).into_iter().map(|rest| format!("/{step}{rest}")))
    };
    children.into_iter().flat_map(below).chain([String::new()]).collect()
}

fn answers() -> impl Strategy<Value = Answer> {
    let header = ("x-[a-c]", proptest::string::bytes_regex(r"(?-u)[\t -~\x80-\xff]{0,8}").unwrap());
    let body = proptest::option::of(vec(any::<u8>(), 0..16));
    (100..1000u16, vec(header, 0..5), body).prop_map(|(status, headers, body)| Answer {
        status: StatusCode::from_u16(status).unwrap(),
        headers: HeaderMap::from_iter(headers.into_iter().map(|(name, value)| {
            (HeaderName::try_from(name).unwrap(), HeaderValue::try_from(value).unwrap())
        })),
        body: body.map(Bytes::from),
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn canonical_json_keeps_the_value_and_is_final(value in values()) {
        let canonical = json::canonical(format!("{value:#}").as_bytes()).unwrap();
        prop_assert_eq!(&serde_json::from_slice::<Value>(&canonical).unwrap(), &value);
        prop_assert_eq!(json::canonical(value.to_string().as_bytes()).unwrap(), &canonical[..]);
        prop_assert_eq!(json::canonical(&canonical).unwrap(), canonical);
    }

    #[test]
    fn only_json_has_a_canonical_form(text in r#"[\[\]{}:,"1a\\ ]{0,6}"#) {
        prop_assert_eq!(json::canonical(text.as_bytes()).is_some(), serde_json::from_str::<Value>(&text).is_ok());
    }

    #[test]
    fn a_pointer_finds_what_serde_finds(value in values(), which: Index) {
        let (text, pointers) = (value.to_string(), pointers(&value));
        let pointer = which.get(&pointers);
        let found = json::at_pointer(text.as_bytes(), pointer).unwrap();
        prop_assert_eq!(found.get(), value.pointer(pointer).unwrap().to_string());
    }

    #[test]
    fn an_answer_comes_back_as_it_was_saved(saved in answers(), version in 2..=u8::MAX) {
        let stored = answer::encode(saved.status, &saved.headers, saved.body.as_deref());
        prop_assert!(answer::decode([&[version], &stored[1..]].concat().into()).is_err());
        prop_assert_eq!(answer::is_error(&stored), saved.status.as_u16() >= 400);
        prop_assert_eq!(answer::decode(stored).unwrap(), saved);
    }

    /// Being able to read every part back shows that no two effects or generations share a key.
    #[test]
    fn a_provider_key_can_be_read_back(
        parts in ["[a2:~%# é]{1,4}", "[a2:~%3A]{1,4}", "[a2:~%#]{0,3}"],
        generation in 1..12u32,
    ) {
        let key = provider_key(Some("a:b"), &effect_key(&parts[0], &parts[1], &parts[2]), generation);
        prop_assert!(key.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'#'));
        let key = key.strip_prefix("a%3Ab:").unwrap();
        let (key, suffix) = key.split_once('~').unwrap_or((key, "1"));
        let read = key.split(':').map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy());
        prop_assert_eq!(Vec::from_iter(read), Vec::from_iter(parts.iter().map(String::as_str).filter(|part| !part.is_empty())));
        prop_assert_eq!(suffix.parse(), Ok(generation));
    }

    #[test]
    fn retry_after_in_seconds_is_obeyed_up_to_an_hour(digits in "[0-9]{1,4}|[0-9]{5,25}") {
        let headers = HeaderMap::from_iter([(RETRY_AFTER, digits.parse().unwrap())]);
        let seconds = digits.parse::<u128>().unwrap().min(3600) as u64;
        prop_assert_eq!(status::retry_after(&headers, SystemTime::UNIX_EPOCH), Some(Duration::from_secs(seconds)));
    }

    #[test]
    fn retry_after_as_a_date_ignores_our_clock(sent in 0..1u64 << 33, wait in 0..7200u64, ours: u32) {
        let time = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let date = |seconds| httpdate::fmt_http_date(time(seconds)).parse().unwrap();
        let headers = HeaderMap::from_iter([(DATE, date(sent)), (RETRY_AFTER, date(sent + wait))]);
        prop_assert_eq!(status::retry_after(&headers, time(ours.into())), Some(Duration::from_secs(wait.min(3600))));
    }
}

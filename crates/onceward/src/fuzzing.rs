//! Fuzz targets for the library's private parsers. They exist only in tests and under `scripts/fuzz`.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue};

use crate::inbox::fuzzing::event_id;
use crate::model::effect::{self, Effect};
use crate::model::{answer, status};
use crate::requests::fuzzing::{fingerprint, key};
use crate::store::url::redacted;

/// A name, a check that must not panic, and inputs to start from.
pub type Target = (&'static str, fn(&[u8]), &'static [&'static str]);

/// Every target of the library.
pub const TARGETS: &[Target] = &[
    ("fingerprint", fingerprint, &["a=1&b=%B0+", "--b\r\nContent-Disposition: form-data\r\n\r\n1\r\n--b--"]),
    ("key", key, &[r#""a\"b";p=1"#, r#"{"a":[{"b":"k"}]}"#, "a=k%20&a=k+"]),
    ("answer", saved_answer, &["\x01\x01\x01\x2c\0\0\0\x01\0\0\0\x01a\0\0\0\x01bok"]),
    ("effect-key", effect_key, &["a\nb:c\nd\na:b\nc\nd"]),
    ("event-id", event_id, &["김a"]),
    ("retry-after", retry_after, &["7", "Sun, 06 Nov 1994 08:49:37 GMT\nSun Nov  6 08:49:07 1994"]),
    ("url", url, &["app\np@ss?\ndb:5432/shop"]),
];

fn saved_answer(data: &[u8]) {
    let saved_again = |read: &answer::Answer| {
        answer::decode(answer::encode(read.status, &read.headers, read.body.as_deref())).unwrap()
    };
    let Ok(read) = answer::decode(Bytes::copy_from_slice(data)) else { return };
    let again = saved_again(&read);
    assert_eq!((again.status, &again.body), (read.status, &read.body));
    assert_eq!(saved_again(&again), again);
}

fn effect_key(data: &[u8]) {
    let parts = lines::<6>(data).map(String::from_utf8_lossy);
    let key = |from: usize| Effect::new(&*parts[from], &*parts[from + 1]).recipient(&*parts[from + 2]).key();
    assert_eq!(key(0) == key(3), parts[..3] == parts[3..]);
    assert_ne!(effect::provider_key(None, &key(0), 2), key(3));
}

fn retry_after(data: &[u8]) {
    let [wait, date] = lines(data);
    let valid = |(name, value)| Some((name, HeaderValue::from_bytes(value).ok()?));
    let headers = HeaderMap::from_iter([(RETRY_AFTER, wait), (DATE, date)].into_iter().filter_map(valid));
    let wait = status::retry_after(&headers, SystemTime::UNIX_EPOCH);
    assert!(wait.is_none_or(|wait| wait <= Duration::from_secs(3600)));
}

fn url(data: &[u8]) {
    const SECRET: char = '\u{e000}';
    let [user, password, place] = lines(data).map(|part| String::from_utf8_lossy(part).replace(SECRET, ""));
    let password = format!("{SECRET}{password}{SECRET}");
    for url in [format!("pg://{user}:{password}@{place}"), format!("pg://{place}?password={password}")] {
        assert!(!redacted(&url).contains(SECRET));
    }
}

/// The first lines of `data`, with all the rest in the last.
fn lines<const N: usize>(data: &[u8]) -> [&[u8]; N] {
    let mut lines = data.splitn(N, |byte| *byte == b'\n');
    std::array::from_fn(|_| lines.next().unwrap_or_default())
}

#[test]
fn every_target_passes_its_first_inputs() {
    for (_, check, seeds) in TARGETS {
        seeds.iter().for_each(|seed| check(seed.as_bytes()));
    }
}

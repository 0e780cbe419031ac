//! Each target must not panic, hang or use much memory, and checks what it can of the result.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Request};
use serde_json::Value;

use crate::config::consumers::{Consumer, Scheme, Verify};
use crate::key::Place;
use crate::model::{answer, json, status, text};
use crate::number::Decimal;
use crate::sheet::Reading;
use crate::signature::Signer;
use crate::values::{Size, Span};

/// A name, a check, and inputs to start from.
pub type Target = (&'static str, fn(&[u8]), &'static [&'static str]);

const JSON: &str = r#"{"b":[1.5e3,null,true,-0],"a":{"\u00e9\n":"\ud83d\ude00"}}"#;

pub const TARGETS: &[Target] = &[
    ("json", canonical_json, &[JSON]),
    ("fingerprint", fingerprint, &["a=1&b=%B0+", "--b\r\nContent-Disposition: form-data\r\n\r\n1\r\n--b--"]),
    ("key", key, &[r#""a\"b";p=1"#, r#"{"a":[{"b":"k"}]}"#, "a=k%20&a=k+"]),
    ("answer", saved_answer, &["\x01\x01\x01\x2c\0\0\0\x01\0\0\0\x01a\0\0\0\x01bok"]),
    ("effect-key", effect_key, &["a\nb:c\nd\na:b\nc\nd"]),
    ("event-id", event_id, &["김a"]),
    ("retry-after", retry_after, &["7", "Sun, 06 Nov 1994 08:49:37 GMT\nSun Nov  6 08:49:07 1994"]),
    ("url", url, &["app\np@ss?\ndb:5432/shop"]),
    ("number", number, &["(1,200.00)", "−1.200.000,0"]),
    (
        "sheet",
        sheet,
        &[
            "title\naccount,subject,total,unit\n\"a\",s,\"1,200\",days\r\n",
            "\u{feff}account;subject;total\n\u{feff}a;s;1,00\n\u{ffff}",
            r#"{"account":7,"subject":"s","total":1}"#,
        ],
    ),
    ("signature", signature, &["t=1,v1=00\n1\nid\n{}", "v1,AAAA sha256=00\n1\nid\n{}", "Bearer x"]),
    ("template-json", template_json, &[JSON]),
    ("setting", setting, &["1h 30.5m 2ns", "15 days", "1.5 MiB"]),
];

/// The first lines of `data`, with all the rest in the last.
fn lines<const N: usize>(data: &[u8]) -> [&[u8]; N] {
    let mut lines = data.splitn(N, |byte| *byte == b'\n');
    std::array::from_fn(|_| lines.next().unwrap_or_default())
}

fn headers(pairs: &[(HeaderName, &[u8])]) -> HeaderMap {
    let valid =
        |(name, value): &(HeaderName, &[u8])| Some((name.clone(), HeaderValue::from_bytes(value).ok()?));
    pairs.iter().filter_map(valid).collect()
}

fn request(media_type: &str, body: &[u8]) -> Request<Bytes> {
    Request::post("/").header(CONTENT_TYPE, media_type).body(Bytes::copy_from_slice(body)).unwrap()
}

fn canonical_json(data: &[u8]) {
    let Some(canonical) = json::canonical(data) else { return };
    assert_eq!(json::canonical(&canonical).unwrap(), canonical);
    assert_eq!(serde_json::from_slice::<Value>(&canonical).ok(), serde_json::from_slice(data).ok());
}

fn fingerprint(data: &[u8]) {
    let of = |media_type: &str, body: &[u8]| crate::fingerprint::with_content(&request(media_type, body)).0;
    let form = |parts: &[&[u8]]| of(crate::form::MEDIA_TYPE, &parts.concat());
    assert_ne!(form(&[data]), form(&[data, b"&a=1"]));
    let multipart = |parts: &[&[u8]]| of("multipart/mixed; boundary=b", &parts.concat());
    assert_ne!(multipart(&[data]), multipart(&[b"--b\r\nA: 1\r\n\r\n1\r\n", data]));
    if let Some(canonical) = json::canonical(data) {
        assert_eq!(of("application/json", data), of("application/json", &canonical));
    }
}

fn key(data: &[u8]) {
    let name = HeaderName::from_static("key");
    let mut request = request(crate::form::MEDIA_TYPE, data);
    request.headers_mut().extend(headers(&[(name.clone(), data)]));
    for place in [Place::Header(name), Place::Json("/a/0/b".into()), Place::Param("a".into())] {
        if let Ok(Some(key)) = place.find(&request, 16) {
            assert!((1..=16).contains(&key.len()) && key.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        }
    }
}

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
    let key = |from: usize| crate::effect_key::effect_key(&parts[from], &parts[from + 1], &parts[from + 2]);
    assert_eq!(key(0) == key(3), parts[..3] == parts[3..]);
    assert_ne!(crate::effect_key::provider_key(None, &key(0), 2), key(3));
}

fn event_id(data: &[u8]) {
    let id = String::from_utf8_lossy(data).repeat(32);
    let Ok(mark) = crate::event_id::of_mark(&id) else { return };
    assert_ne!(mark, crate::event_id::of_mark(&format!("{id}a")).unwrap());
    text::check("event id", &crate::event_id::of_effects("shop", &mark, None), text::MAX_EVENT_ID).unwrap();
}

fn retry_after(data: &[u8]) {
    let [wait, date] = lines(data);
    let wait = status::retry_after(&headers(&[(RETRY_AFTER, wait), (DATE, date)]), SystemTime::UNIX_EPOCH);
    assert!(wait.is_none_or(|wait| wait <= Duration::from_secs(3600)));
}

fn url(data: &[u8]) {
    const SECRET: char = '\u{e000}';
    let [user, password, place] = lines(data).map(|part| String::from_utf8_lossy(part).replace(SECRET, ""));
    let password = format!("{SECRET}{password}{SECRET}");
    for url in [format!("pg://{user}:{password}@{place}"), format!("pg://{place}?password={password}")] {
        assert!(!crate::url::redacted(&url).contains(SECRET));
    }
}

fn number(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let read = |decimal| crate::number::whole(&text, decimal).ok();
    let Some(total) = read(None) else { return };
    assert!([Decimal::Point, Decimal::Comma].map(Some).map(read).contains(&Some(total)));
    let digits = text.replace(|c: char| !c.is_ascii_digit(), "");
    assert_eq!(digits.trim_matches('0'), total.unsigned_abs().to_string().trim_matches('0'));
}

fn sheet(data: &[u8]) {
    let Ok(rows) = (Reading { encoding: None, decimal: None, unit: "points" }).rows(data) else { return };
    assert!(rows.is_sorted_by(|a, b| a.line < b.line));
    assert!(rows.iter().all(|row| row.as_of(1).check().is_ok()));
}

fn signature(data: &[u8]) {
    let [proof, timestamp, id, body] = lines(data);
    let proofs = ["webhook-signature", "stripe-signature", "x-hub-signature-256", "authorization"];
    let pairs = proofs
        .map(|name| (name, proof))
        .into_iter()
        .chain([("webhook-timestamp", timestamp), ("webhook-id", id)]);
    let headers = headers(&Vec::from_iter(pairs.map(|(name, value)| (HeaderName::from_static(name), value))));
    for scheme in [Scheme::StandardWebhooks, Scheme::Stripe, Scheme::Github, Scheme::Bearer] {
        let secret = "c2VjcmV0c2VjcmV0";
        let verify = Verify { scheme, secret: Some((vec![secret.into()],)), tolerance: None };
        let signer = Signer::of(&Consumer { verify: Some(verify) }).unwrap().unwrap();
        assert!(signer.verify(&headers, body, 1).is_err() || String::from_utf8_lossy(proof).contains(secret));
    }
}

fn template_json(data: &[u8]) {
    let through =
        |text: &[u8]| Some(crate::template::json::to_raw(&crate::template::json::parse(text).ok()?).unwrap());
    let Some(once) = through(data) else { return };
    let value = |text: &str| serde_json::from_str::<Value>(text).ok();
    assert_eq!(value(through(once.get().as_bytes()).unwrap().get()), value(once.get()));
}

fn setting(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if let Ok(Span(duration)) = text.parse() {
        assert!(!text.contains('-') || duration.is_zero());
    }
    if let Ok(Size(size)) = text.parse::<Size>() {
        assert!(size <= 256 << 20 && !text.contains('-'));
    }
}

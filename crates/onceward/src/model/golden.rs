//! Stored formats. These values are in users' databases: add to them, and never edit one.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, SET_COOKIE};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::value::RawValue;

use super::answer;
use super::digest::Digest;
use super::effect::{Effect, LookupRule, Policy, provider_key};
use super::intent::{Intent, IntentContext};
use super::ledger::Entry;
use super::request::OnUnknown;
use super::retry::Retry;

#[test]
fn a_digest() {
    assert_eq!(Digest::of("lock", &[b"account:7"]).to_string(), "01bcf2d2fa9e1d99e581959917b3d96a79101441e6");
}

#[test]
fn an_effect_key_and_its_payload_digest() {
    let payload: &RawValue = serde_json::from_str(r#"{ "to": "\uae40", "amount": 1.50 }"#).unwrap();
    let effect = Effect::new("email.order_paid", "shop.a/b c").recipient("kim@x").json(payload).unwrap();
    let effect = effect.checked().unwrap();
    assert_eq!(effect.key, "email.order_paid:shop.a%2Fb%20c:kim@x");
    assert_eq!(provider_key(Some("a:b"), &effect.key, 12), "a%3Ab:email.order_paid:shop.a%2Fb%20c:kim@x~12");
    assert_eq!(effect.digest.to_string(), "01e68f76914f5e71fa8c814d480277e518ee845da3");
}

#[test]
fn an_intent() {
    let entry = Entry::new("point", "1001").credit("ana", 5).checked().unwrap();
    let effect = Effect::new("mail", "1001").checked().unwrap();
    let context = IntentContext { version: "1", effects_id: "1001" };
    let intent = context.writing(&[entry], [(&effect, b"{}".to_vec())].into_iter());
    assert_eq!(intent, Intent { rules: -8616086878605165610, writes: 5333110855587789502 });
}

#[test]
fn a_saved_answer() {
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("text/plain"))]);
    let kept = headers.clone();
    headers.insert(SET_COOKIE, HeaderValue::from_static("sid=1"));
    for (body, stored) in [
        (Some(&b"ok"[..]), &b"\x01\x01\0\xc9\0\0\0\x01\0\0\0\x0ccontent-type\0\0\0\x0atext/plainok"[..]),
        (None, b"\x01\0\0\xc9\0\0\0\x01\0\0\0\x0ccontent-type\0\0\0\x0atext/plain"),
    ] {
        assert_eq!(answer::encode(StatusCode::CREATED, &headers, body), stored);
        let read = answer::decode(Bytes::from_static(stored)).unwrap();
        assert_eq!((read.status, &read.headers, read.body.as_deref()), (StatusCode::CREATED, &kept, body));
    }
}

#[test]
fn a_policy() {
    let stored = concat!(
        r#"{"retry":{"attempts":3,"base":{"secs":0,"nanos":500000000},"cap":{"secs":60,"nanos":0}},"#,
        r#""timeout":{"secs":5,"nanos":0},"key_ttl":{"secs":3600,"nanos":0},"#,
        r#""lookup":{"after":{"secs":30,"nanos":0},"by_key":true},"on_unknown":"repeat","money":true,"#,
        r#""expires_after":{"secs":7200,"nanos":0},"on_finish":"done"}"#,
    );
    let policy = Policy {
        retry: Retry::new(3, Duration::from_millis(500), Duration::from_secs(60)),
        timeout: Duration::from_secs(5),
        key_ttl: Some(Duration::from_secs(3600)),
        lookup: Some(LookupRule { after: Duration::from_secs(30), by_key: true }),
        on_unknown: OnUnknown::Repeat,
        money: true,
        expires_after: Some(Duration::from_secs(7200)),
        on_finish: Some("done".to_owned()),
    };
    assert_eq!(serde_json::to_string(&policy).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Policy>(stored).unwrap(), policy);
    let with_a_later_setting = stored.replacen('{', r#"{"later":1,"#, 1);
    assert_eq!(serde_json::from_str::<Policy>(&with_a_later_setting).unwrap(), policy);
}

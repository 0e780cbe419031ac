//! Fuzz targets for what Onceward parses itself. `scripts/fuzz` runs them, with those of `onceward::fuzzing`.
//!
//! A target must not panic, hang or use much memory, and checks what it can of the result.

use std::sync::LazyLock;

use http::{HeaderMap, HeaderName, HeaderValue};
use onceward_server::config::file::ConfigFile;
use onceward_server::config::values::{Size, Span};
use onceward_server::consumers::signature::{Signer, Webhook};
use onceward_server::sheets::number::{self, Decimal};
use onceward_server::sheets::totals::Reading;
use onceward_server::template;
use onceward_util::json;
use serde_json::Value;

/// A name, a check, and inputs to start from.
pub type Target = (&'static str, fn(&[u8]), &'static [&'static str]);

const JSON: &str = r#"{"b":[1.5e3,null,true,-0],"a":{"\u00e9\n":"\ud83d\ude00"}}"#;

pub const TARGETS: &[Target] = &[
    ("json", canonical_json, &[JSON]),
    ("number", number, &["(1,200.00)", "−1.200.000,0", "4.10E01"]),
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

fn canonical_json(data: &[u8]) {
    let Some(canonical) = json::canonical(data) else { return };
    assert_eq!(json::canonical(&canonical).unwrap(), canonical);
    assert_eq!(serde_json::from_slice::<Value>(&canonical).ok(), serde_json::from_slice(data).ok());
}

fn number(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let read = |decimal| number::whole(&text, decimal).ok();
    let Some(total) = read(None) else { return };
    assert!([Decimal::Point, Decimal::Comma].map(Some).map(read).contains(&Some(total)));
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    let digits = mantissa.replace(|c: char| !c.is_ascii_digit(), "");
    assert_eq!(digits.trim_matches('0'), total.unsigned_abs().to_string().trim_matches('0'));
}

fn sheet(data: &[u8]) {
    let Ok(rows) = Reading::default().rows(data) else { return };
    assert!(rows.is_sorted_by(|a, b| a.line < b.line));
    assert!(rows.iter().all(|row| row.as_of(1).check().is_ok()));
}

fn signature(data: &[u8]) {
    const SECRET: &str = "c2VjcmV0c2VjcmV0";
    static SIGNERS: LazyLock<[Signer; 9]> = LazyLock::new(|| {
        ["standard-webhooks", "stripe", "github", "bearer", "shopify", "slack", "square", "toss", "twilio"].map(|scheme| {
            let config = format!(
                "[intake]\n[consumers.c]\nforward = 'http://127.0.0.1:1'\nverify = {{ scheme = '{scheme}', secret = '{SECRET}' }}"
            );
            Signer::of(&ConfigFile::new("fuzz", &config).whole().unwrap().consumers["c"]).unwrap().unwrap()
        })
    });
    let mut lines = data.splitn(4, |byte| *byte == b'\n');
    let [proof, timestamp, id, body] = std::array::from_fn(|_| lines.next().unwrap_or_default());
    let proofs = [
        "webhook-signature",
        "stripe-signature",
        "x-hub-signature-256",
        "authorization",
        "x-shopify-hmac-sha256",
        "x-slack-signature",
        "x-square-hmacsha256-signature",
        "tosspayments-webhook-signature",
        "x-twilio-signature",
    ];
    let pairs = proofs.map(|name| (name, proof)).into_iter().chain([
        ("webhook-timestamp", timestamp),
        ("x-slack-request-timestamp", timestamp),
        ("tosspayments-webhook-transmission-time", timestamp),
        ("webhook-id", id),
        ("host", id),
    ]);
    let valid = |(name, value)| Some((HeaderName::from_static(name), HeaderValue::from_bytes(value).ok()?));
    let headers = HeaderMap::from_iter(pairs.filter_map(valid));
    let webhook = Webhook { uri: &http::Uri::default(), headers: &headers, body };
    for signer in &*SIGNERS {
        assert!(signer.verify(&webhook, 1).is_err() || String::from_utf8_lossy(proof).contains(SECRET));
    }
}

fn template_json(data: &[u8]) {
    let through = |text: &[u8]| Some(template::json::to_raw(&template::json::parse(text).ok()?).unwrap());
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

#[test]
fn every_target_passes_its_first_inputs() {
    for (_, check, seeds) in TARGETS {
        seeds.iter().for_each(|seed| check(seed.as_bytes()));
    }
}

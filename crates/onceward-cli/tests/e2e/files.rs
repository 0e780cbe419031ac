//! Files and bodies as people save them.

use std::io::Write;

use serde_json::json;

use crate::support::{Answer, World, on_stores, post};

on_stores!([sqlite]:
    a_config_and_an_event_are_read_however_they_were_saved,
    a_slip_in_the_config_is_explained,
    a_whole_number_is_one_id_however_it_is_spelled,
);

const CONFIG: &str = r#"# 포인트
[admin]
listen = "127.0.0.1:0"

[intake]
listen = "127.0.0.1:0"

[consumers.shop]
verify = "none"
event_id = "{{ event.id }}"
ledger = [{ type = "point", account = "{{ event.member }}", amount = 1 }]
"#;

/// With a byte-order mark and CRLF, in UTF-8 and in both kinds of UTF-16.
fn as_windows_saves(text: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    [text.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

async fn a_config_and_an_event_are_read_however_they_were_saved(world: World) {
    let events = as_windows_saves("{\n\"id\": \"주문-1\", \"member\": \"김\"\n}\n");
    let entries =
        as_windows_saves(r#"{"type": "gift", "event_id": "선물-1", "account": "김", "amount": 10}"#);
    for ((config, event), entry) in as_windows_saves(CONFIG).into_iter().zip(events).zip(entries) {
        world.write("onceward.toml", config);
        let node = world.serve().await;
        for (url, body) in
            [(node.url("intake", "/events/shop"), event), (node.url("admin", "/v1/ledger/entries"), entry)]
        {
            let compressed = post(&url).header("content-encoding", "gzip").body(gzip(&body));
            assert_eq!(Answer::to(compressed).await.status, 200);
            assert_eq!(Answer::to(post(&url).body(body)).await.json()["result"], "duplicate");
        }
    }
    assert_eq!(world.json(&["ledger", "balance", "김"]).await["balance"], 11);
}

async fn a_slip_in_the_config_is_explained(world: World) {
    for (config, advice) in [
        (&b"retention = 30"[..], "30 needs a unit, as in \"30s\""),
        (b"retention = '30M'", "minutes or months"),
        (b"RETENTION = '1d'", "did you mean `retention`?"),
        (b"[conections]", "did you mean `connections`?"),
        ("retention =\u{a0}'1d'".as_bytes(), "non-breaking"),
        ("retention = “1d”".as_bytes(), "straight quotes"),
        (br#"database = "sqlite://C:\Users\mina.db""#, "single quotes"),
        (b"# old\rretention = '1d'\r", "LF or CRLF"),
        (b"# caf\xe9", "not UTF-8"),
    ] {
        world.write("onceward.toml", config);
        let checked = world.run(&["check"]).await;
        assert!(checked.code == 2 && checked.stderr.contains(advice), "{checked:?}");
    }
}

async fn a_whole_number_is_one_id_however_it_is_spelled(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    for (id, member, expected) in [
        ("1", "7", "processed"),
        ("1.0", "7", "duplicate"),
        ("1e0", "7", "duplicate"),
        (r#""1""#, "7", "duplicate"),
        (r#""1.0""#, "7.0", "processed"),
        ("9007199254740992.0", "7", "processed"),
        ("9007199254740993.0", "7", "processed"),
        ("9007199254740993", "7", "duplicate"),
    ] {
        let event =
            post(node.url("intake", "/events/shop")).body(format!(r#"{{"id":{id},"member":{member}}}"#));
        assert_eq!(Answer::to(event).await.json()["result"], expected, "{id}");
    }
    let entry = r#"{"type":"point","event_id":1.0,"account":7.0,"amount":1}"#;
    let again = Answer::to(post(node.url("admin", "/v1/ledger/entries")).body(entry)).await;
    assert_eq!(again.json(), json!({ "result": "duplicate", "balance": 4 }));
}

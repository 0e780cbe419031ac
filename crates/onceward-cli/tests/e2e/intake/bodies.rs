//! Formats, charsets, envelopes and malformed characters.

use std::io::Write;

use super::*;
use crate::support::Finished;

on_stores!([sqlite]:
    each_format_gives_the_same_event,
    an_unreadable_body_names_its_cause,
    format_overrules_the_content_type,
    each_element_of_xml_can_be_an_item,
    a_cloud_event_has_one_id_in_every_form,
    a_batch_of_cloud_events_is_unwrapped_too,
    a_malformed_byte_in_base64_counts_only_where_it_is_read,
    decoded_text_cannot_name_a_variable,
);
on_stores!([sqlite, postgres, mysql]: a_malformed_character_counts_only_where_it_is_read, a_malformed_character_spoils_only_its_own_item);

const RULES: &str = r#"event_id = "{{ event.id }}"
ledger = [{ type = "point", account = "{{ event.name }}", amount = "{{ event.points }}" }]"#;
/// 미나, in EUC-KR.
const MINA: &[u8] = b"\xb9\xcc\xb3\xaa";

async fn each_format_gives_the_same_event(world: World) {
    let node = serve(
        &world,
        &format!(
            "unwrap = '{{{{ event.Envelope.Body.paid if event.Envelope is defined else event }}}}'\n{RULES}"
        ),
    )
    .await;
    let json = r#"{"id":"a&b","name":"미나","points":5}"#.as_bytes();
    let xml = |start: &str, name: &[u8]| {
        let open = br#"<s:Envelope xmlns:s="urn:s"><s:Body> <paid><id>a&amp;&#98;</id><name><![CDATA["#;
        [start.as_bytes(), open, name, b"]]></name><points>\n5\n</points></paid></s:Body></s:Envelope>"]
            .concat()
    };
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(json).unwrap();
    let bodies = [
        (FORM, json.to_vec()),
        (FORM, "id=a%26b&name=%EB%AF%B8%EB%82%98&points=5\r\n".into()),
        (&format!("{FORM}; Charset=\"EUC-KR\""), "id=a%26b&name=%B9%CC%B3%AA&points=5".into()),
        ("application/soap+xml", xml("\u{feff}", "미나".as_bytes())),
        ("text/xml", xml(r#"<?xml version="1.0" encoding="euc-kr"?>"#, MINA)),
        ("application/json; charset=MS949", [br#"{"id":"a&b","points":5,"name":""#, MINA, b"\"}"].concat()),
        ("text/plain; charset=iso-8859-1", json.to_vec()),
        ("application/octet-stream", [b"\0\0\0\0\x2a", json].concat()),
        ("application/octet-stream", packer.finish().unwrap()),
    ];
    for (n, (content_type, body)) in bodies.into_iter().enumerate() {
        let answer = send(&node, "it", &[("content-type", content_type)], body).await;
        assert_eq!(result(&answer), if n == 0 { "processed" } else { "duplicate" }, "body {n}");
    }
    assert_eq!(balance(&world, "미나").await, 5);
}

async fn an_unreadable_body_names_its_cause(world: World) {
    let node = serve(&world, RULES).await;
    for (content_type, body, cause) in [
        (FORM, r#"{"id":"a=b""#.to_owned(), "not JSON"),
        (&format!("{FORM};charset=klingon"), "id=1".into(), "klingon"),
        ("text/xml", "<a><b></a>".into(), "not XML"),
        ("text/xml", "<a>".repeat(100_000), "64 deep"),
        ("application/avro", "\0\0\0\0\x01\x02a".into(), "Avro"),
        (FORM, "a=1&".repeat(10_001), "10000 fields"),
    ] {
        let refusal = result(&send(&node, "it", &[("content-type", content_type)], body).await);
        assert!(refusal.starts_with("400") && refusal.contains(cause), "{refusal}");
    }
}

async fn format_overrules_the_content_type(world: World) {
    let rule = r#"ledger = [{ type = "point", account = "{{ event }}", amount = "1" }]"#;
    let node = serve(&world, &format!("format = 'text'\nevent_id = 'content'\n{rule}")).await;
    assert_eq!(result(&send(&node, "it", &[], "1.50").await), "processed");
    assert_eq!(balance(&world, "1.50").await, 1);
}

async fn each_element_of_xml_can_be_an_item(world: World) {
    let rule = r#"ledger = [{ type = "point", account = "mina", amount = "{{ event['#text'] }}" }]"#;
    let node =
        serve(&world, &format!("items = '/rows/row'\nevent_id = \"{{{{ event['@id'] }}}}\"\n{rule}")).await;
    for rows in [r#"<row id="1">1</row>"#, r#"<row id="1">1</row><row id="2">10</row>"#] {
        send(&node, "it", &[("content-type", "text/xml")], format!("<rows>{rows}</rows>")).await;
    }
    assert_eq!(balance(&world, "mina").await, 11);
}

async fn a_cloud_event_has_one_id_in_every_form(world: World) {
    let rule = r#"ledger = [{ type = "point", account = "{{ event.name if event is mapping else event }}", amount = "1" }]"#;
    let node = serve(&world, rule).await;
    let binary = async |id: &str, content_type: &str, body: &str| {
        result(
            &send(
                &node,
                "it",
                &[("ce-source", "\"/shop\""), ("ce-id", id), ("content-type", content_type)],
                body,
            )
            .await,
        )
    };
    assert_eq!(binary("a%20%22b%22", "text/plain", "mina").await, "processed");
    assert!(binary("no-data", "application/json", "").await.contains("the value is null"));
    assert_eq!(binary(r#""a \"b%22""#, "application/xml", "<name>mina</name>").await, "duplicate");
    for (content_type, member, data) in
        [("text/xml", "data", "<name>mina</name>"), ("text/plain", "data_base64", "bWluYQ==")]
    {
        let event =
            json!({ "source": "/shop", "id": "a \"b\"", "datacontenttype": content_type, member: data });
        let answer =
            send(&node, "it", &[("content-type", "application/cloudevents+json")], event.to_string()).await;
        assert_eq!(result(&answer), "duplicate");
    }
}

async fn a_batch_of_cloud_events_is_unwrapped_too(world: World) {
    let node = serve(&world, &format!("unwrap = '{{{{ event.inner }}}}'\n{RULES}")).await;
    let batch =
        json!([{ "source": "/", "id": "1", "data": { "inner": { "id": 1, "name": "mina", "points": 5 } } }]);
    send(&node, "it", &[("content-type", "application/cloudevents-batch+json")], batch.to_string()).await;
    assert_eq!(balance(&world, "mina").await, 5);
}

async fn a_malformed_byte_in_base64_counts_only_where_it_is_read(world: World) {
    use base64::prelude::*;

    let node = serve(&world, &format!("unwrap = '{{{{ event.data | b64decode }}}}'\n{RULES}")).await;
    for (field, expected) in [("name", "malformed character"), ("note", "processed")] {
        let data =
            [format!(r#"{{"id":1,"name":"mina","points":1,"{field}":""#).as_bytes(), b"\xe9\"}"].concat();
        let answer =
            send(&node, "it", &[], json!({ "data": BASE64_STANDARD.encode(data) }).to_string()).await;
        assert!(result(&answer).contains(expected), "{answer:?}");
    }
}

async fn decoded_text_cannot_name_a_variable(world: World) {
    world.configure(
        r#"[consumers.it]
        verify = "none"
        event_id = "content"
        effects = [{ type = "it" }]
        [providers.it]
        url = "$PROVIDER"
        headers.Authorization = "Bearer ${TOKEN}"
        [effects.it]
        provider = "it"
        body = { a = "{{ payload.a | b64decode }}", b = "{{ payload.b | fromjson }}" }"#,
    );
    for (a, b) in [("AFRPS0VOAA==", "1"), ("", r#""\u0000TOKEN\u0000""#)] {
        world.write("body.json", json!({ "a": a, "b": b }).to_string());
        let tried =
            Finished::of(world.command(&["events", "try", "it", "body.json"]).env("TOKEN", "hunter2")).await;
        assert!(tried.code == 1 && tried.stdout.contains("gives a NUL"), "{tried:?}");
    }
}

async fn a_malformed_character_counts_only_where_it_is_read(world: World) {
    let effects = r#"effects = [{ type = "part" }, { type = "whole", when = "{{ event.whole is defined }}" }]
        [providers.it]
        url = "$PROVIDER/bare"
        [effects]
        part = { provider = "it", body = { to = "{{ payload.to }}" } }
        whole = { provider = "it" }"#;
    let node = serve(&world, &format!("{}\n{effects}", RULES.replace("event.id", "sha256(event.id)"))).await;
    for (n, flaw) in [&b"\xff"[..], br"\ud83d", br"\udc00", br"\u0000", b"\t"].into_iter().enumerate() {
        let fields = format!(r#"{{"id":"{n}","name":"mina","points":1,"to":"\ud83d\ude00\\u0000","#);
        for (field, is_read) in [("id", true), ("name", true), ("to", true), ("whole", true), ("note", false)]
        {
            let body = [fields.as_bytes(), b"\"", field.as_bytes(), b"\":\"x", flaw, b"\"}"].concat();
            let result = result(&send(&node, "it", &[], body).await);
            assert!(
                result.contains(if is_read { "malformed character" } else { "processed" }),
                "{field}: {result}"
            );
        }
    }
    assert_eq!(
        result(&send(&node, "it", &[("content-type", FORM)], "id=9&name=mina&points=1&to=a&note=%FF").await),
        "processed"
    );
    assert_eq!(balance(&world, "mina").await, 6);
    let sent = world.sandbox.wait_for("journal", 6).await;
    assert_eq!(sent.iter().filter(|entry| entry["body"] == r#"{"to":"😀\\u0000"}"#).count(), 5);
}

async fn a_malformed_character_spoils_only_its_own_item(world: World) {
    let node = serve(&world, &format!("unwrap = '{{{{ event.Message }}}}'\nitems = ''\n{RULES}")).await;
    let rows = br#"{"Message":"[{\"id\":1,\"name\":\"mina\",\"points\":1,\"note\":\"\\ud83d\"},{\"id\":2,\"points\":1,\"name\":\"m"#;
    let answer = send(&node, "it", &[], [&rows[..], b"\xff", br#"\"}]"}"#].concat()).await;
    assert_eq!(answer.json()["results"], json!(["processed", "rejected"]));
}

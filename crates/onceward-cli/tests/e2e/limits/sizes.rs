//! One request that is too large, too deep or too much work.

use std::io::Write;

use serde_json::json;

use super::*;

on_stores!([sqlite]:
    an_oversized_key_head_or_body_is_refused_unread,
    a_gzip_bomb_is_not_unpacked,
    deep_json_and_long_batches_are_refused,
    a_template_stops_at_its_limits,
);

async fn an_oversized_key_head_or_body_is_refused_unread(world: World) {
    let server = Capped::start(&world, &config("", "")).await;
    assert_eq!(Answer::to(server.request(DOORS[0], &"k".repeat(256), 0)).await.summary(), "400 key_invalid");
    assert_eq!(Answer::to(server.request(DOORS[2], &"k".repeat(501), 0)).await.status, 400);
    for door in DOORS {
        for (last_header, expected) in [
            (format!("x-long: {}", "x".repeat(200 * 1024)), 431),
            (vec!["x-many: 1"; 100].join("\r\n"), 431),
            ("content-length: 10000000000".to_owned(), 413),
        ] {
            assert_eq!(status(&mut server.begin(door, &last_header).await).await, Some(expected), "{door:?}");
        }

        // As many clients do, this one sends all that it has before it reads.
        let mut stream = server.begin(door, "transfer-encoding: chunked").await;
        let chunk = format!("{MIB:x}\r\n{}\r\n", " ".repeat(MIB));
        for _ in 0..32 {
            stream.write_all(chunk.as_bytes()).await.unwrap();
        }
        assert_eq!(status(&mut stream).await, Some(413), "{door:?}");
        server.assert_serves(door, "afterwards", 0).await;
    }
    assert_eq!(world.sandbox.done().await, 1);
    server.assert_grew_less_than(80);
}

async fn a_gzip_bomb_is_not_unpacked(world: World) {
    let server = Capped::start(&world, &config("", "")).await;
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(&vec![b' '; MIB]).unwrap();
    let bomb = encoder.finish().unwrap().repeat(900);
    assert!(bomb.len() < MIB);
    // The gateway passes a request's bytes on as they are.
    for (door, expected) in DOORS.into_iter().zip([201, 413, 413]) {
        let request = server.request(door, "bomb", 0).header("content-encoding", "gzip").body(bomb.clone());
        assert_eq!(Answer::to(request).await.status, expected, "{door:?}");
    }
    server.assert_grew_less_than(80);
}

async fn deep_json_and_long_batches_are_refused(world: World) {
    let rest = r#"routes = [{ path = "/locked", lock = "{{ body.event_id }}" }]
        [consumers.rows]
        verify = "none"
        items = ""
        event_id = "{{ event }}""#;
    let server = Capped::start(&world, &config("", rest)).await;
    let event = |payload: &str| format!(r#"{{"type":"note","event_id":"e","payload":{payload}}}"#);
    let deep = event(&("[".repeat(200_000) + &"]".repeat(200_000)));
    let wide = event(&format!("[{}0]", "[],".repeat(100_000)));
    let batch = json!(Vec::from_iter(0..=10_000)).to_string();
    for (door, body, cause) in [
        (("gateway", "/locked"), &deep, "resource to lock"),
        (DOORS[1], &deep, "more than 64 deep"),
        (DOORS[2], &deep, "64"),
        (DOORS[1], &wide, "more than 100000 objects and lists"),
        (("intake", "/events/rows"), &batch, "the limit is 10000"),
    ] {
        let answer = Answer::to(server.request(door, "deep", 0).body(body.clone())).await;
        assert!(
            answer.status == 400 && answer.json()["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
    let order = json!({ "operator": "mina", "reason": "a test", "keys": vec!["note:e"; 1001] });
    assert_eq!(
        Answer::to(post(server.node.url("admin", "/v1/effects/actions/retry")).json(&order)).await.status,
        400
    );

    // Where only the fingerprint needs the body, it is compared as bytes.
    let order =
        || server.request(DOORS[0], "deep", 0).header("content-type", "application/json").body(deep.clone());
    assert_eq!(Answer::to(order()).await.summary(), "201");
    assert_eq!(Answer::to(order()).await.summary(), "201 replayed");
    assert_eq!(world.sandbox.done().await, 1);
    server.assert_grew_less_than(80);
}

async fn a_template_stops_at_its_limits(world: World) {
    let (steps, output) = ("limit of 1000000 steps", "limit of 8 MiB");
    let templates = [
        ("{% for a in range(event.n) %}{% for b in range(event.n) %}{% endfor %}{% endfor %}", steps),
        ("{{ range(event.n) | join('%900s' | format('x')) }}", steps),
        ("{{ range(event.n) | join('%100s' | format('x')) }}", output),
        ("{% set half = range(event.n) | join('%50s' | format('x')) %}{{ half }}{{ half }}", output),
        ("{{ [range(event.n)] | batch(event.n, range(event.n)) }}", output),
        ("{{ range(event.n * event.n) }}", "too many elements"),
    ];
    let consumers = String::from_iter(templates.iter().enumerate().map(|(n, (template, _))| {
        format!("[consumers.c{n}]\nverify = 'none'\nevent_id = 'content'\neffects = [{{ type = 't{n}', payload = {template:?} }}]\n")
    }));
    let route =
        "routes = [{ path = '/locked', lock = \"{{ range(body.n) | join('%900s' | format('x')) }}\" }]\n";
    let server = Capped::start(&world, &config("", &format!("{route}{consumers}"))).await;
    let intake =
        templates.iter().enumerate().map(|(n, (_, cause))| ("intake", format!("/events/c{n}"), *cause));
    for (port, path, cause) in intake.chain([("gateway", "/locked".to_owned(), steps)]) {
        let answer = Answer::to(post(server.node.url(port, &path)).json(&json!({ "n": 100_000 }))).await;
        assert!(
            answer.status == 400 && answer.json()["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
    assert_eq!((world.sandbox.done().await, world.json(&["effects", "list"]).await), (0, json!([])));
    server.assert_grew_less_than(160);
}

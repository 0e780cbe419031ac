//! What a payload can and cannot do to a request.

use serde_json::json;

use super::*;

on_stores!([sqlite, postgres, mysql]: a_payload_that_does_not_fit_fails_alone_until_the_fix, numbers_keep_every_digit);
on_stores!([sqlite]: payload_text_stays_in_its_place);

async fn a_payload_that_does_not_fit_fails_alone_until_the_fix(world: World) {
    let node = serve(&world, KEYED, "body = { to = '{{ payload.member }}' }").await;
    enqueue(&node, "it", "bad", json!({ "user": "u1" })).await;
    enqueue(&node, "it", "good", json!({ "member": "u2" })).await;
    assert_eq!(reaches(&node, "it:bad", "failed").await["last_error"], "body: to: payload.member is missing");
    reaches(&node, "it:good", "succeeded").await;
    node.kill().await;

    let node = serve(&world, KEYED, "body = { to = '{{ payload.user }}' }").await;
    world.order(&["effects", "retry", "it:bad"]).await.json();
    reaches(&node, "it:bad", "succeeded").await;
    assert_eq!(world.sandbox.wait_for("journal", 2).await[1]["body"], r#"{"to":"u1"}"#);
}

async fn numbers_keep_every_digit(world: World) {
    let node = serve(&world, "url = '$PROVIDER'\nkey = { json = '/meta/key' }\nkey_ttl = '1h'", "").await;
    let effect = r#"{"type":"it","event_id":"e1","payload":{"n":12345678901234567890.10}}"#;
    Answer::to(
        post(node.url("admin", "/v1/effects")).header("content-type", "application/json").body(effect),
    )
    .await;
    let journal = world.sandbox.wait_for("journal", 1).await;
    assert_eq!(journal[0]["body"], r#"{"meta":{"key":"it:e1"},"n":12345678901234567890.10}"#);
}

async fn payload_text_stays_in_its_place(world: World) {
    let effect = "method = 'patch'\npath = '/a/{{ payload.text }}?q={{ payload.text }}'\n\
                  headers = { X-Note = '{{ payload.text }}' }\nbody = { note = '{{ payload.text }}' }";
    let node =
        serve(&world, "url = '$PROVIDER/v1?v=2'\nkey = { param = 'token' }\nkey_ttl = '1h'", effect).await;
    let text = "/..@b?c&d\r\nX-Other: \"";
    enqueue(&node, "it", "e1", json!({ "text": text })).await;
    let entry = &world.sandbox.wait_for("journal", 1).await[0];
    let escaped = "%2F..%40b%3Fc%26d%0D%0AX-Other%3A%20%22";
    assert_eq!(entry["path"], format!("/v1/a/{escaped}?v=2&q={escaped}&token=it%3Ae1"));
    assert_eq!(entry["headers"]["x-note"], "/..@b?c&d%0D%0AX-Other: \"");
    assert_eq!(
        (&entry["method"], &entry["body"]),
        (&json!("PATCH"), &json!(json!({ "note": text }).to_string()))
    );

    enqueue(&node, "it", "e2", json!({ "text": ".." })).await;
    assert_eq!(reports(&node, "it:e2", "path segment").await["state"], "failed");
}

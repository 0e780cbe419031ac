//! Route settings, and bad input.

use serde_json::json;

use super::{summary, with_method};
use crate::support::{Answer, World, on_stores, post};

on_stores!([sqlite]:
    a_key_can_be_in_json_or_a_parameter,
    scopes_and_methods_say_where_a_key_counts,
    policies_change_what_a_repeat_gets,
    bad_input_is_named_and_claims_nothing,
);

async fn a_key_can_be_in_json_or_a_parameter(world: World) {
    world.gateway(
        r#"required = true
        routes = [{ path = "/json", key = { json = "/meta/id" } }, { path = "/param", key = { param = "ClientToken" } }]"#,
    );
    let node = world.serve().await;
    let (json, form) = ("application/json", "application/x-www-form-urlencoded");
    for (path, media_type, body, expected) in [
        ("/json", json, r#"{"meta":{"id":90071992547409931}}"#, "201"),
        ("/json", json, r#"{"meta":{"id":90071992547409931}}"#, "201 replayed"),
        ("/json", json, r#"{"meta":{"id":90071992547409932}}"#, "201"),
        ("/json", json, r#"{"meta":{"id":{}}}"#, "400 key_invalid"),
        ("/json", json, r#"{"meta":{}}"#, "400 key_missing"),
        ("/param", form, "a=1&ClientToken=t%2D1", "201"),
        ("/param", form, "ClientToken=t-1&a=1", "201 replayed"),
        ("/param?ClientToken=q", json, "{}", "201"),
        ("/param?ClientToken=q", form, "ClientToken=r", "400 key_invalid"),
    ] {
        assert_eq!(
            summary(post(node.url("gateway", path)).header("content-type", media_type).body(body)).await,
            expected,
            "{body}"
        );
    }
    assert_eq!(world.sandbox.done().await, 4);
}

async fn scopes_and_methods_say_where_a_key_counts(world: World) {
    world.gateway(r#"routes = [{ path = "/refunds", scope = "refunds" }, { path = "/items/{*rest}", methods = ["put"], scope = "items" }]"#);
    let node = world.serve().await;
    for (method, path, expected) in [
        ("POST", "/orders", "201"),
        ("POST", "/other", "422 key_reused"),
        ("POST", "/refunds", "201"),
        ("PUT", "/orders", "422 key_reused"),
        ("PUT", "/items/a/b", "201"),
        ("PUT", "/items/a/b", "201 replayed"),
    ] {
        let request = with_method(world.keyed(&node, path, "k"), method);
        assert_eq!(summary(request).await, expected, "{method} {path}");
    }
}

async fn policies_change_what_a_repeat_gets(world: World) {
    world.gateway(
        r#"routes = [
            { path = "/orders", in_flight = "accept" },
            { path = "/lenient", on_mismatch = "replay" },
            { path = "/strict", on_duplicate = "reject" },
            { path = "/custom", not_run = [400] },
        ]"#,
    );
    let node = world.serve().await;
    let _running = world.stalled_purchase(&node).await;
    assert_eq!(summary(world.purchase(&node)).await, "202 in_flight");
    for (path, second_body, expected) in
        [("/lenient", "b", "201 replayed"), ("/strict", "a", "409 already_done")]
    {
        assert_eq!(summary(world.keyed(&node, path, path).body("a")).await, "201");
        assert_eq!(summary(world.keyed(&node, path, path).body(second_body)).await, expected);
    }
    for status in [400, 429] {
        world.shop_fault("before", "fail", json!({ "status": status })).await;
        assert_eq!(Answer::to(world.keyed(&node, "/custom", "custom")).await.status, status);
    }
    assert_eq!(summary(world.keyed(&node, "/custom", "custom")).await, "429 replayed");
    assert_eq!(world.sandbox.done().await, 3);
}

async fn bad_input_is_named_and_claims_nothing(world: World) {
    world.gateway(r#"max_request = "1KiB""#);
    let node = world.serve().await;
    let with = |key: &[u8], body: usize| {
        post(node.url("gateway", "/")).header("idempotency-key", key).body("x".repeat(body))
    };
    for (request, expected, cause) in [
        (with(b"", 0), "400 key_invalid", "is empty"),
        (with(&[b'k'; 256], 0), "400 key_invalid", "the limit is 255"),
        (with("주문".as_bytes(), 0), "400 key_invalid", "printable ASCII"),
        (with(b"\"open", 0), "400 key_invalid", "quoted string"),
        (with(b"a", 0).header("idempotency-key", "b"), "400 key_invalid", "more than once"),
        (with(b"k", 1025), "413 request_too_large", "1024 bytes"),
    ] {
        let answer = Answer::to(request).await;
        assert_eq!(
            (&*answer.summary(), answer.header("content-type")),
            (expected, Some("application/problem+json"))
        );
        assert!(answer.json()["detail"].as_str().unwrap().contains(cause), "{answer:?}");
    }
    assert_eq!((world.sandbox.done().await, world.json(&["requests", "list"]).await), (0, json!([])));

    assert_eq!(summary(with(br#"a"b"#, 1024)).await, "201");
    assert_eq!(summary(with(br#""a\"b""#, 1024)).await, "201 replayed");
}

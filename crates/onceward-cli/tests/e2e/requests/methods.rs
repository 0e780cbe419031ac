//! Any unsafe method with a key is protected.

use serde_json::json;

use super::{summary, with_method};
use crate::support::{Answer, Relay, World, on_stores, post};

on_stores!([sqlite, postgres, mysql, redis]:
    any_unsafe_method_runs_once_under_either_header,
    a_keyed_method_that_the_route_does_not_list_takes_its_lock,
);
on_stores!([sqlite]: required_means_the_listed_methods, send_deletes_once_through_the_gateway, a_lookup_is_not_asked_about_another_method);

async fn any_unsafe_method_runs_once_under_either_header(world: World) {
    world.gateway("");
    let node = world.serve().await;
    for method in ["POST", "PATCH", "PUT", "DELETE"] {
        for (header, expected) in [
            ("x-idempotency-key", "201"),
            ("x-idempotency-key", "201 replayed"),
            ("idempotency-key", "201 replayed"),
        ] {
            let request = post(node.url("gateway", "/orders/7")).header(header, world.key(method));
            assert_eq!(summary(with_method(request, method)).await, expected, "{method} {header}");
        }
    }
    assert_eq!(world.sandbox.done().await, 4);
    for _ in 0..2 {
        assert_eq!(
            Answer::to(with_method(world.keyed(&node, "/lookup/none", "get"), "GET")).await.status,
            404
        );
    }
    assert_eq!(world.sandbox.list("lookups").await.len(), 2);
}

async fn a_keyed_method_that_the_route_does_not_list_takes_its_lock(world: World) {
    world.gateway(
        "routes = [{ path = '/accounts/{id}', methods = ['POST'], lock = 'account:{{ id }}', wait = '50ms' }]\nwait = '50ms'",
    );
    let node = world.serve().await;
    let path = format!("/accounts/{}", world.unique);
    world.shop_fault("after", "hang", json!({})).await;
    let holder = tokio::spawn(summary(world.keyed(&node, &path, "holder")));
    world.sandbox.wait_for("journal", 1).await;

    let keyed = |method| summary(with_method(world.keyed(&node, &path, method), method));
    for method in ["PUT", "DELETE", "PATCH"] {
        assert_eq!(keyed(method).await, "409 resource_locked", "{method}");
        assert_eq!(summary(with_method(post(node.url("gateway", &path)), method)).await, "201", "{method}");
    }
    world.sandbox.clear_faults().await;
    assert_eq!(holder.await.unwrap(), "201");
    for method in ["PUT", "DELETE", "PATCH"] {
        assert_eq!([keyed(method).await, keyed(method).await], ["201", "201 replayed"]);
    }
    assert_eq!(world.sandbox.done().await, 7);
}

async fn required_means_the_listed_methods(world: World) {
    world.gateway("required = true\nroutes = [{ path = '/all', methods = ['POST', 'DELETE'] }]");
    let node = world.serve().await;
    for (method, path, expected) in [
        ("PATCH", "/orders", "400 key_missing"),
        ("DELETE", "/orders", "201"),
        ("DELETE", "/all", "400 key_missing"),
        ("PUT", "/all", "201"),
    ] {
        assert_eq!(
            summary(with_method(post(node.url("gateway", path)), method)).await,
            expected,
            "{method} {path}"
        );
    }
}

async fn send_deletes_once_through_the_gateway(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let relay = Relay::to(&node.url("gateway", "/orders/7")).await;
    relay.lose_reply_to(&["DELETE"]);
    let sent = world.json(&["send", "-X", "DELETE", &relay.url, "--backoff", "10ms"]).await;
    assert_eq!((&sent["tries"], &sent["replayed"]), (&json!(2), &json!(true)));
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_lookup_is_not_asked_about_another_method(world: World) {
    world.gateway(
        r#"timeout = "1s"
        lookup = { path = "/lookup/never", after = "1ms", found = "{{ false }}", absent = "{{ true }}" }"#,
    );
    let node = world.serve().await;
    let delete = || summary(with_method(world.keyed(&node, "/orders/7", "k"), "DELETE"));
    world.shop_fault("after", "drop", json!({})).await;
    assert_eq!(delete().await, "502 outcome_unknown");
    tokio::time::sleep(std::time::Duration::from_millis(1200)).await;
    assert_eq!(delete().await, "502 outcome_unknown");
    assert_eq!(world.sandbox.done().await, 1);
}

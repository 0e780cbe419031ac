//! A redirect stays saved, and the request that follows it runs once under the same key.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use futures_util::future::join_all;
use http::{HeaderMap, StatusCode, Uri};

use super::{summary, with_method};
use crate::support::{World, on_stores, serve_app};

on_stores!([sqlite, postgres, mysql, redis, cluster]:
    a_client_that_follows_redirects_runs_each_hop_once,
    only_the_same_request_to_the_location_may_run,
    the_followed_request_outlives_the_redirect,
);
on_stores!([sqlite]: a_redirect_may_change_the_host_or_the_scheme, a_302_is_followed_only_by_methods_that_survive_it);

/// Starts an upstream that redirects, and returns the paths that reach it.
async fn redirecting(world: &World, settings: &str) -> impl Fn() -> Vec<String> + use<> {
    let paths = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&paths);
    let answer = async move |uri: Uri, headers: HeaderMap| {
        seen.lock().unwrap().push(uri.to_string());
        let (status, location) = match uri.path() {
            "/old" => (307, "/v1/orders"),
            "/v1/orders" => (308, "orders/?from=old"),
            "/found" => (302, "/done"),
            "/moved" if headers["host"] == "old.example" => (307, "http://new.example/moved"),
            "/secure" if headers["x-forwarded-proto"] == "http" => (308, "https://shop.example/secure"),
            _ => (201, "/receipts/1"),
        };
        (StatusCode::from_u16(status).unwrap(), [("location", location)])
    };
    world.gateway_to(&serve_app(Router::new().fallback(answer)).await, settings);
    move || paths.lock().unwrap().clone()
}

async fn a_client_that_follows_redirects_runs_each_hop_once(world: World) {
    let paths = redirecting(&world, "in_flight = 'wait'").await;
    let (first, second) = tokio::join!(world.serve(), world.serve());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let copies = (0..10).map(|n| {
        let request = client.post([&first, &second][n % 2].url("gateway", "/old"));
        summary(request.header("idempotency-key", world.key("k")).bearer_auth("alice").body("order"))
    });
    let mut answers = join_all(copies).await;
    answers.sort();
    assert_eq!(answers, [&["201"][..], &["201 replayed"; 9]].concat());
    assert_eq!(paths(), ["/old", "/v1/orders", "/v1/orders/?from=old"]);
}

async fn only_the_same_request_to_the_location_may_run(world: World) {
    let paths = redirecting(&world, "").await;
    let node = world.serve().await;
    for (path, user, body, expected) in [
        ("/v1/orders", "alice", "order", "308"),
        ("/v1/orders", "alice", "order", "308 replayed"),
        ("/elsewhere", "alice", "order", "422 key_reused"),
        ("/v1/orders/", "alice", "order", "422 key_reused"),
        ("/v1/orders/?from=old", "alice", "other", "422 key_reused"),
        ("/v1/orders/?from=old", "bob", "order", "422 key_reused"),
        ("/v1/orders/?from=old", "alice", "order", "201"),
        ("/v1/orders/?from=old", "alice", "order", "201 replayed"),
        ("/v1/orders/?from=old", "bob", "order", "422 key_reused"),
        ("/receipts/1", "alice", "order", "422 key_reused"),
        ("/v1/orders", "alice", "order", "308 replayed"),
    ] {
        let request = world.keyed(&node, path, "k").header("x-auth-token", user).body(body);
        assert_eq!(summary(request).await, expected, "{path} {user} {body}");
    }
    assert_eq!(paths().len(), 2);
}

async fn the_followed_request_outlives_the_redirect(world: World) {
    let paths = redirecting(&world, "caller = 'none'\nroutes = [{ path = '/found', ttl = '2s' }]").await;
    let node = world.serve().await;
    let put = |path| summary(with_method(world.keyed(&node, path, "k"), "PUT"));
    assert_eq!([put("/found").await, put("/done").await], ["302", "201"]);
    tokio::time::sleep(Duration::from_millis(2100)).await;
    assert_eq!(put("/done").await, "201 replayed");
    assert_eq!(paths(), ["/found", "/done"]);
}

async fn a_redirect_may_change_the_host_or_the_scheme(world: World) {
    let paths = redirecting(&world, "trust_forwarded = true").await;
    let node = world.serve().await;
    for (path, host, scheme, expected) in [
        ("/moved", "old.example", "http", "307"),
        ("/moved", "other.example", "http", "409 credential_changed"),
        ("/moved", "new.example", "http", "201"),
        ("/moved", "new.example", "http", "201 replayed"),
        ("/moved", "old.example", "http", "307 replayed"),
        ("/secure", "shop.example", "http", "308"),
        ("/secure", "shop.example", "http", "308 replayed"),
        ("/secure", "shop.example", "https", "201"),
        ("/secure", "shop.example", "https", "201 replayed"),
    ] {
        let request = world.keyed(&node, path, path).header("host", host).header("x-forwarded-proto", scheme);
        assert_eq!(summary(request).await, expected, "{scheme}://{host}{path}");
    }
    assert_eq!(paths().len(), 4);
}

async fn a_302_is_followed_only_by_methods_that_survive_it(world: World) {
    let paths = redirecting(&world, "").await;
    let node = world.serve().await;
    for (method, expected) in [("POST", "422 key_reused"), ("DELETE", "201")] {
        let request = |path| summary(with_method(world.keyed(&node, path, method), method));
        assert_eq!([request("/found").await, request("/done").await], ["302", expected]);
        assert_eq!(request("/found").await, "302 replayed");
    }
    assert_eq!(paths(), ["/found", "/found", "/done"]);
}

//! The host and the upstream decide who gets a replay, and never make another record.

use super::{summary, with_headers};
use crate::support::{Relay, World, on_stores};

on_stores!([sqlite, postgres, mysql, redis]:
    another_host_is_neither_run_nor_replayed,
    another_upstream_is_neither_run_nor_replayed,
);
on_stores!([sqlite]: a_trusted_proxy_names_the_host, one_api_may_have_several_names_and_addresses);

const REFUSED: &str = "409 credential_changed";

async fn another_host_is_neither_run_nor_replayed(world: World) {
    world.gateway("routes = [{ path = '/named', caller = 'none' }]");
    let node = world.serve().await;
    for (path, key, host, expected) in [
        ("/orders", "name", "a.example", "201"),
        ("/orders", "name", "b.example", REFUSED),
        ("/orders", "name", "127.0.0.1", REFUSED),
        ("/orders", "name", "A.example.:8443", "201 replayed"),
        ("/named", "caller", "a.example", "201"),
        ("/named", "caller", "b.example", REFUSED),
        ("/orders", "address", "127.0.0.1:8080", "201"),
        ("/orders", "address", "127.0.0.2:8081", "201 replayed"),
        ("/orders", "address", "[::1]:8082", "201 replayed"),
        ("/orders", "address", "localhost:8080", "201 replayed"),
    ] {
        assert_eq!(
            summary(world.keyed(&node, path, key).header("host", host)).await,
            expected,
            "{key} {host}"
        );
    }
    assert_eq!(world.sandbox.done().await, 3);
}

async fn another_upstream_is_neither_run_nor_replayed(world: World) {
    let shop = world.sandbox.url("shop");
    for (upstream, expected) in [
        (shop.clone(), "201"),
        (Relay::to(&shop).await.url, REFUSED),
        (format!("{shop}/v2"), REFUSED),
        (shop.replace("127.0.0.1", "localhost") + "/", "201 replayed"),
    ] {
        world.gateway_to(&upstream, "");
        assert_eq!(summary(world.purchase(&world.serve().await)).await, expected, "{upstream}");
    }
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_trusted_proxy_names_the_host(world: World) {
    world.gateway("trust_forwarded = true\npreserve_host = false");
    let node = world.serve().await;
    for (header, expected) in [
        (("x-forwarded-host", "a.example"), "201"),
        (("x-forwarded-host", "b.example"), REFUSED),
        (("forwarded", "for=127.0.0.9;host=\"b.example\""), REFUSED),
        (("forwarded", "for=127.0.0.9;host=\"a.example\""), "201 replayed"),
        (("host", "a.example"), "201 replayed"),
    ] {
        assert_eq!(summary(with_headers(world.purchase(&node), &[header])).await, expected, "{header:?}");
    }
}

async fn one_api_may_have_several_names_and_addresses(world: World) {
    let relay = Relay::to(&world.sandbox.url("shop")).await;
    for (upstream, host, expected) in
        [("$SHOP", "a.example", "201"), (&relay.url, "b.example", "201 replayed")]
    {
        world.gateway_to(upstream, "api = 'shop'\nignore_headers = ['Host']");
        assert_eq!(summary(world.purchase(&world.serve().await).header("host", host)).await, expected);
    }
    assert_eq!(world.sandbox.done().await, 1);
}

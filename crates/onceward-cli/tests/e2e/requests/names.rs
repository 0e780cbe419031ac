//! A change to the settings that a key's record is found by.

use serde_json::json;

use super::summary;
use crate::support::{Node, Store, World, on_stores};

on_stores!([sqlite, postgres, redis]: an_unknown_key_is_not_run_again_under_other_settings);
on_stores!([sqlite]:
    what_leaves_every_stored_key_findable_is_no_change,
    a_route_that_is_taken_out_is_a_change,
    flags_are_held_to_the_same_names,
    names_are_stored_as_they_always_were,
);

const BY_USER: &str = "caller = { header = 'X-User-Id' }";

async fn an_unknown_key_is_not_run_again_under_other_settings(world: World) {
    world.gateway("");
    let node = world.serve().await;
    world.shop_fault("after", "drop", json!({})).await;
    assert_eq!(summary(world.purchase(&node).header("x-user-id", "7")).await, "502 outcome_unknown");
    node.kill().await;
    for settings in [
        BY_USER,
        "scope = 'shop'",
        "style = 'toss'",
        "key = { json = '/id' }",
        "routes = [{ path = '/Orders', scope = 'orders' }]",
        "routes = [{ path = '/{*all}', caller = 'none' }]",
    ] {
        world.gateway(settings);
        assert!(world.refusal(&["serve"]).await.contains("would run again"), "{settings}");
    }
    world.gateway(BY_USER);
    let accepted = world.order(&["names", "accept"]).await;
    assert!(accepted.code == 1 && accepted.stderr.contains("settle them first"), "{accepted:?}");
    assert_eq!(world.sandbox.done().await, 1);
    // Other tests' unknown keys are in the same Redis.
    if world.store != Store::Redis {
        world.order(&["requests", "resolve", &world.key("k"), "--as", "applied"]).await.json();
        world.refusal(&["serve"]).await;
        world.order(&["names", "accept"]).await.json();
        world.serve().await;
    }
}

async fn what_leaves_every_stored_key_findable_is_no_change(world: World) {
    world.gateway("scope = 'unused'");
    world.serve().await;
    world.gateway(BY_USER);
    let retry = async || summary(world.purchase(&world.serve().await).header("x-user-id", "7")).await;
    retry().await;
    for settings in [
        format!("{BY_USER}\nttl = '2h'\nroutes = [{{ path = '/orders', required = true }}]"),
        format!("{BY_USER}\nroutes = [{{ path = '/refunds', scope = 'refunds' }}]"),
        format!("routes = [{{ path = '/orders', {BY_USER} }}]"),
    ] {
        world.gateway(&settings);
        assert!(retry().await.ends_with("replayed"), "{settings}");
    }
    world.gateway_to("$PROVIDER", "scope = 'another'");
    world.serve().await;
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_route_that_is_taken_out_is_a_change(world: World) {
    world.gateway("routes = [{ path = '/orders', scope = 'orders' }]");
    summary(world.purchase(&world.serve().await)).await;
    for settings in ["", "routes = [{ path = '/orders', scope = 'orders', methods = ['PUT'] }]"] {
        world.gateway(settings);
        assert!(world.refusal(&["serve"]).await.contains("POST /orders"), "{settings}");
    }
}

async fn flags_are_held_to_the_same_names(world: World) {
    world.gateway("");
    summary(world.purchase(&world.serve().await)).await;
    let shop = world.sandbox.url("shop");
    let flags = ["--upstream", &shop, "--listen", "127.0.0.1:0", "--scope", "b"];
    world.refusal(&[&["serve"], &flags[..]].concat()).await;
    world.order(&[&["names", "accept", "--beside"], &flags[..]].concat()).await.json();
    Node::start(&mut world.command(&[&["serve"], &flags[..]].concat())).await;
    assert!(summary(world.purchase(&world.serve().await)).await.ends_with("replayed"));
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn moving_keys_to_or_from_redis_is_a_change() {
    let mut world = World::new(Store::Redis).await;
    let redis = world.redis.take();
    world.gateway("");
    summary(world.purchase(&world.serve().await)).await;
    world.redis = redis;
    world.gateway("");
    assert!(world.refusal(&["serve"]).await.contains("was `the database` and is now `Redis`"));
    world.order(&["names", "accept"]).await.json();
    world.redis = None;
    world.gateway("");
    assert!(world.refusal(&["serve"]).await.contains("was `Redis`"));
}

/// These are in users' databases: add to them, and never edit one.
async fn names_are_stored_as_they_always_were(world: World) {
    world.gateway(&format!(
        "api = 'shop'\nroutes = [
            {{ path = '/a/{{id}}', scope = 's', {BY_USER}, key = {{ header = 'K' }}, style = 'toss' }},
            {{ path = '/b', caller = {{ cookie = 'sid' }}, key = {{ json = '/k' }} }},
            {{ path = '/c', caller = {{ jwt = {{ secret = '{}' }} }}, key = {{ param = 'k' }} }},
            {{ path = '/d', caller = 'none' }},
        ]",
        "x".repeat(32)
    ));
    world.serve().await;
    let names = world.json(&["names", "list"]).await;
    for (subject, name) in [
        ("the key store of shop", "the database"),
        ("the identity of POST * at shop", "the defaults"),
        (
            "the identity of POST /a/{id} at shop",
            "scope \"s\", caller header x-user-id, key header k, style toss",
        ),
        ("the identity of PUT /b at shop", "caller cookie sid, key json /k"),
        ("the identity of PATCH /c at shop", "caller claim sub, key param k"),
        ("the identity of DELETE /d at shop", "caller none"),
    ] {
        assert_eq!(names[subject], json!([name]), "{subject}");
    }
}

//! A change to the settings that a key's record is found by.

use serde_json::json;

use super::{summary, with_method};
use crate::support::{Node, Store, World, on_stores};

on_stores!([sqlite, postgres, mysql, redis]: an_unknown_key_is_not_run_again_under_other_settings);
on_stores!(released [sqlite, postgres]: a_released_nodes_unknown_key_holds_back_a_change);
on_stores!([sqlite]:
    what_leaves_every_stored_key_findable_is_no_change,
    any_edit_that_gives_a_stored_key_other_settings_is_a_change,
    a_request_that_is_still_running_holds_back_a_change,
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
        "scope = 'shop'\napi = 'shop'",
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
        format!("{BY_USER}\nkey = {{ header = 'Idempotency-Key' }}"),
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

async fn any_edit_that_gives_a_stored_key_other_settings_is_a_change(world: World) {
    let (own, long) = ("{ path = '/orders', scope = 'a' }", format!("/{}/pay", "x".repeat(300)));
    let (any, shop) = ("{ path = '/{any}/pay', scope = 'a' }", "{ path = '/shop/{any}', scope = 'b' }");
    for (row, (method, path, before, after)) in [
        ("POST", "/orders", own, ""),
        ("POST", "/orders", own, "{ path = '/orders', scope = 'a', methods = ['PUT'] }"),
        ("POST", "/orders.json", "", own),
        ("MOVE", "/orders;v=1", "", own),
        ("POST", "/shop/pay", &format!("{any}, {shop}"), &format!("{shop}, {any}")),
        ("POST", "/v1/a", "{ path = '/v1/{*a}', scope = 'a' }", "{ path = '/v1/{a}/{b}', scope = 'a' }"),
        ("POST", &long, "", any),
    ]
    .into_iter()
    .enumerate()
    {
        let database = format!("sqlite://{}/{row}.db", world.folder.path().display());
        let serve = ["serve", "--database", &database];
        world.gateway(&format!("routes = [{before}]"));
        let node = Node::start(&mut world.command(&serve)).await;
        summary(with_method(world.keyed(&node, path, "k"), method)).await;
        world.gateway(&format!("routes = [{after}]"));
        assert!(world.refusal(&serve).await.contains("would run again"), "{path}");
    }
}

async fn a_request_that_is_still_running_holds_back_a_change(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let _running = world.stalled_purchase(&node).await;
    world.gateway(BY_USER);
    assert!(world.order(&["names", "accept"]).await.stderr.contains("let them end"));
}

async fn a_released_nodes_unknown_key_holds_back_a_change(world: World) {
    world.gateway("");
    world.shop_fault("after", "drop", json!({})).await;
    assert_eq!(summary(world.purchase(&world.serve_released().await)).await, "502 outcome_unknown");
    world.gateway(BY_USER);
    assert!(world.refusal(&["serve"]).await.contains("would run again"));
    world.gateway("");
    assert_eq!(summary(world.purchase(&world.serve().await)).await, "502 outcome_unknown");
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
    assert!(world.refusal(&["serve"]).await.contains("was `the database` and is now `Redis"));
    world.order(&["names", "accept"]).await.json();
    world.redis = world.redis.map(|url| url.replace("127.0.0.1", "localhost"));
    world.gateway("");
    world.serve().await;
    world.redis = world.redis.map(|url| url + "/9");
    world.gateway("");
    assert!(world.refusal(&["serve"]).await.contains("is now `Redis"));
    world.redis = None;
    world.gateway("");
    assert!(world.refusal(&["serve"]).await.contains("was `Redis"));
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
    assert_eq!(names["the key store of shop"], json!(["the database"]));
    let route = |path, identity| json!({ "path": path, "methods": ["POST", "PATCH"], "identity": identity, "has_lock": false, "is_required": false });
    let routes = [
        route("/a/{id}", "scope \"s\", caller header x-user-id, key header k, style toss"),
        route("/b", "caller cookie sid, key json /k"),
        route("/c", "caller claim sub, key param k"),
        route("/d", "caller none"),
    ];
    assert_eq!(
        names["the routes of shop"][0].as_str().unwrap().parse::<serde_json::Value>().unwrap(),
        json!({ "methods": ["POST", "PATCH"], "identity": "the defaults", "routes": routes })
    );
}

//! Requests whose outcome is unknown, and the ways to settle them.

use serde_json::json;

use super::redis::private_redis;
use super::{retry_past, summary};
use crate::support::{Answer, Store, World, on_stores};

on_stores!([sqlite, postgres, mysql, redis]:
    a_proxys_own_doubt_is_unknown_unless_the_route_declares_its_503,
    a_lookup_settles_it_either_way,
    an_operator_settles_it_on_the_record,
    many_are_settled_at_once_and_a_stale_list_releases_nothing,
);
on_stores!([sqlite]: a_broken_link_a_timeout_and_a_proxys_error_are_unknown, a_lookup_that_proves_nothing_changes_nothing, a_route_does_not_inherit_the_gateways_lookup, a_listed_key_does_not_settle_another_callers_request);

const UNKNOWN: &str = "502 outcome_unknown";
const LOOKUP: &str = r#"timeout = "2s"
lookup = { path = "/lookup/{{ key }}", after = "1s", found = "{{ response.status == 200 }}", absent = "{{ response.status == 404 }}" }"#;

async fn a_broken_link_a_timeout_and_a_proxys_error_are_unknown(world: World) {
    world.gateway(r#"timeout = "1s""#);
    let node = world.serve().await;
    for (action, status) in [("drop", 500), ("hang", 500), ("fail", 502), ("fail", 504)] {
        let fault = if action == "fail" { json!({ "status": status }) } else { json!({}) };
        world.shop_fault("after", action, fault).await;
        for _ in 0..2 {
            assert_eq!(summary(world.keyed(&node, "/orders", &format!("{action}{status}"))).await, UNKNOWN);
        }
    }
    assert_eq!(world.sandbox.done().await, 4);
}

async fn a_proxys_own_doubt_is_unknown_unless_the_route_declares_its_503(world: World) {
    world.gateway(
        "routes = [{ path = '/declared', trust_503 = true }, { path = '/listed', not_run = [429, 503] }]",
    );
    let node = world.serve().await;
    for status in [503, 520, 524, 598] {
        world.shop_fault("after", "fail", json!({ "status": status })).await;
        for _ in 0..2 {
            assert_eq!(
                summary(world.keyed(&node, "/orders", &status.to_string())).await,
                UNKNOWN,
                "{status}"
            );
        }
    }
    world.shop_fault("after", "fail", json!({ "status": 503 })).await;
    for _ in 0..2 {
        assert_eq!(summary(world.keyed(&node, "/listed", "listed")).await, UNKNOWN);
    }
    world.shop_fault("before", "fail", json!({ "status": 503 })).await;
    assert_eq!(Answer::to(world.keyed(&node, "/declared", "k")).await.status, 503);
    assert_eq!(summary(world.keyed(&node, "/declared", "k")).await, "201");
    assert_eq!(world.sandbox.done().await, 6);
}

async fn a_lookup_settles_it_either_way(world: World) {
    world.gateway(LOOKUP);
    let node = world.serve().await;
    let order = |key| world.keyed(&node, "/orders", key);
    let start = std::time::Instant::now();
    for (when, key) in [("after", "ran"), ("before", "never")] {
        world.shop_fault(when, "drop", json!({})).await;
        assert_eq!(summary(order(key)).await, UNKNOWN);
    }

    let found = retry_past(&[UNKNOWN], order("ran")).await;
    assert!(start.elapsed().as_secs() >= 3, "the lookup must wait out the deadline and the settling time");
    assert_eq!((&*found.summary(), &found.json()["id"]), ("200 replayed", &json!("ch_1")));
    assert_eq!(retry_past(&[UNKNOWN], order("never")).await.summary(), "201");
    assert_eq!(summary(order("ran")).await, "200 replayed");
    assert_eq!((world.sandbox.done().await, world.sandbox.list("lookups").await.len()), (2, 2));
}

async fn a_lookup_that_proves_nothing_changes_nothing(world: World) {
    world.gateway(LOOKUP);
    let node = world.serve().await;
    world.shop_fault("after", "drop", json!({})).await;
    world.shop_fault("before", "fail", json!({ "lookups": true, "contains": "/lookup/", "times": 2 })).await;
    assert_eq!(retry_past(&[UNKNOWN], world.purchase(&node)).await.summary(), "200 replayed");
    assert_eq!((world.sandbox.done().await, world.sandbox.list("lookups").await.len()), (1, 3));
}

async fn a_route_does_not_inherit_the_gateways_lookup(world: World) {
    world.gateway(&format!("{LOOKUP}\nroutes = [{{ path = '/orders' }}]"));
    let node = world.serve().await;
    world.shop_fault("before", "drop", json!({ "times": 2 })).await;
    assert_eq!(summary(world.purchase(&node)).await, UNKNOWN);
    assert_eq!(retry_past(&[UNKNOWN], world.keyed(&node, "/unrouted", "other")).await.summary(), "201");
    assert_eq!(summary(world.purchase(&node)).await, UNKNOWN);
}

async fn an_operator_settles_it_on_the_record(world: World) {
    world.gateway("timeout = '2s'");
    let node = world.serve().await;
    let order = |key| world.keyed(&node, "/orders", key);
    let [ran, silent, never] = ["ran", "silent", "never"].map(|key| world.key(key));
    for (when, key) in [("after", "ran"), ("after", "silent"), ("before", "never")] {
        world.shop_fault(when, "drop", json!({})).await;
        assert_eq!(summary(order(key)).await, UNKNOWN);
    }
    let listed = world.json(&["requests", "list", "--state", "unknown"]).await;
    assert!(
        listed
            .as_array()
            .unwrap()
            .iter()
            .any(|request| request["key"] == ran && request["request"] == "POST /orders")
    );

    crate::support::after_the_timeout().await;
    let anonymous =
        ["requests", "resolve", &ran, "--as", "not-applied", "--operator", " ", "--reason", "why"];
    assert_eq!(world.run(&anonymous).await.code, 2);
    world.order(&["requests", "resolve", &ran, "--as", "not-applied", "--dry-run"]).await.json();
    assert_eq!((&*summary(order("ran")).await, world.json(&["audit"]).await), (UNKNOWN, json!([])));

    world
        .order(&[
            "requests",
            "resolve",
            &ran,
            "--as",
            "applied",
            "--status",
            "201",
            "--response",
            r#"{"id":"ch_1"}"#,
        ])
        .await
        .json();
    world.order(&["requests", "resolve", &silent, "--as", "applied"]).await.json();
    world.order(&["requests", "resolve", &never, "--as", "not-applied"]).await.json();
    assert_eq!(world.order(&["requests", "resolve", &ran, "--as", "not-applied"]).await.code, 1);

    let replay = Answer::to(order("ran")).await;
    assert_eq!((&*replay.summary(), replay.json()), ("201 replayed", json!({ "id": "ch_1" })));
    assert_eq!([summary(order("silent")).await, summary(order("never")).await], ["409 already_done", "201"]);
    assert_eq!(world.sandbox.done().await, 3);
    let audit = world.json(&["audit"]).await;
    let rows = audit
        .as_array()
        .unwrap()
        .iter()
        .map(|row| ["operator", "action", "target", "reason"].map(|field| row[field].as_str().unwrap()));
    assert!(rows.eq([&ran, &silent, &never].map(|key| ["mina", "requests.resolve", key, "a test"])));
}

async fn many_are_settled_at_once_and_a_stale_list_releases_nothing(mut world: World) {
    // A filter would take in other tests' keys on a shared server.
    let _redis = if world.store == Store::Redis { Some(private_redis(&mut world, &[]).await) } else { None };
    world.gateway(r#"timeout = "1s""#);
    let node = world.serve().await;
    let order = |key| world.keyed(&node, "/orders", key);
    for (when, key) in [("after", "ran"), ("before", "never"), ("before", "twice")] {
        world.shop_fault(when, "drop", json!({})).await;
        assert_eq!(summary(order(key)).await, UNKNOWN);
    }
    let [ran, never, twice] = ["ran", "never", "twice"].map(|key| world.key(key));
    let resolve = async |words: &[&str]| {
        let finished = world.order(&[&["requests", "resolve"], words].concat()).await;
        let results = serde_json::from_str::<serde_json::Value>(&finished.stdout).unwrap_or_default();
        (finished.code, results["done"].clone())
    };

    std::fs::write(world.folder.path().join("ran.txt"), format!("{ran}\r\nstranger\r\n{ran}\r\n")).unwrap();
    assert_eq!(resolve(&["--keys-from", "ran.txt", "--as", "applied", "--status", "201"]).await.0, 2);
    assert_eq!(resolve(&["--keys-from", "ran.txt", "--as", "applied", "--dry-run"]).await, (1, json!([ran])));
    assert_eq!(resolve(&["--keys-from", "ran.txt", "--as", "applied"]).await, (1, json!([ran])));
    assert_eq!(summary(order("ran")).await, "409 already_done");

    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    let read_at = jiff::Timestamp::now().to_string();
    let the_rest = ["--state", "unknown", "--as", "not-applied", "--as-of", &read_at];
    assert_eq!(resolve(&the_rest[..4]).await.0, 2);
    assert_eq!(resolve(&the_rest).await, (0, json!([never, twice])));
    assert_eq!(summary(order("never")).await, "201");
    world.shop_fault("after", "drop", json!({})).await;
    assert_eq!(summary(order("twice")).await, UNKNOWN);

    assert_eq!(resolve(&the_rest).await, (1, json!([])));
    assert_eq!(resolve(&[&twice, "--as", "not-applied", "--as-of", &read_at]).await.0, 1);
    assert_eq!((&*summary(order("twice")).await, world.sandbox.done().await), (UNKNOWN, 3));
    for (since, rows) in [("1h", 3), ("1ms", 0)] {
        assert_eq!(world.json(&["audit", "--since", since]).await.as_array().unwrap().len(), rows);
    }
}

async fn a_listed_key_does_not_settle_another_callers_request(world: World) {
    world.gateway(r#"caller = { header = "X-User-Id" }"#);
    let node = world.serve().await;
    let purchase = |user| world.purchase(&node).header("x-user-id", user);
    assert_eq!(summary(purchase("alice")).await, "201");
    world.shop_fault("before", "drop", json!({})).await;
    assert_eq!(summary(purchase("bob")).await, UNKNOWN);

    std::fs::write(world.folder.path().join("ran.txt"), world.key("k")).unwrap();
    let resolve = async |more: &[&str]| {
        let words = ["requests", "resolve", "--keys-from", "ran.txt", "--as", "applied"];
        world.order(&[&words, more].concat()).await.code
    };
    let unknown = world.json(&["requests", "list", "--state", "unknown"]).await;
    let bob = unknown[0]["caller"].as_str().unwrap();
    assert_eq!(resolve(&[]).await, 1);
    for too_short in ["", &bob[..2]] {
        assert_eq!(resolve(&["--caller", too_short]).await, 2);
    }
    assert_eq!(summary(purchase("bob")).await, UNKNOWN);
    assert_eq!(resolve(&["--caller", &bob[..12]]).await, 0);
    assert_eq!(summary(purchase("bob")).await, "409 already_done");
}

//! When effects go out, and what holds them back.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::json;

use super::*;

on_stores!([sqlite, postgres, mysql]:
    a_hung_provider_or_ordering_key_holds_back_only_its_own,
    two_workers_send_each_once_and_in_order,
    a_pause_holds_effects_which_may_be_cancelled_or_expire,
    a_stopping_worker_records_its_calls,
    retention_clears_the_payload_and_keeps_the_key,
);
on_stores!([sqlite]: rate_and_retry_after_pace_the_calls, an_open_circuit_probes_and_risks_no_effect);

async fn enqueue_under(node: &Node, ordering_key: &str, event_id: &str) {
    let effect = json!({ "type": "it", "event_id": event_id, "ordering_key": ordering_key, "payload": {} });
    assert_eq!(submit(node, effect).await, 201);
}

async fn done_keys(world: &World, count: usize) -> Vec<String> {
    let journal = world.sandbox.wait_for("journal", count).await;
    journal.iter().map(|entry| entry["key"].as_str().unwrap().to_owned()).collect()
}

async fn a_hung_provider_or_ordering_key_holds_back_only_its_own(world: World) {
    let slow = format!("[providers.slow]\n{KEYED}\nconcurrency = 1\n[effects.slow]\nprovider = 'slow'");
    let node = serve(&world, KEYED, &slow).await;
    fault(&world, "hang", "before", json!({ "contains": "stuck", "times": 0 })).await;
    enqueue(&node, "slow", "stuck", json!({})).await;
    enqueue_under(&node, "a", "stuck").await;
    world.sandbox.wait_for("calls", 2).await;
    enqueue(&node, "slow", "behind", json!({})).await;
    enqueue_under(&node, "a", "behind").await;
    enqueue_under(&node, "b", "free").await;
    reaches(&node, "it:free", "succeeded").await;
    assert_eq!(done_keys(&world, 1).await, ["it:free"]);

    world.sandbox.clear_faults().await;
    let mut keys = done_keys(&world, 5).await;
    keys.retain(|key| key.starts_with("it:"));
    assert_eq!(keys, ["it:free", "it:stuck", "it:behind"]);
}

async fn two_workers_send_each_once_and_in_order(world: World) {
    let nodes = [serve(&world, KEYED, "").await, world.serve().await];
    fault(&world, "drop", "after", json!({ "every": 7, "times": 0 })).await;
    for number in 0..90 {
        let account = (number % 3).to_string();
        enqueue_under(&nodes[number % 2], &account, &format!("{account}.{number:02}")).await;
    }
    let keys = done_keys(&world, 90).await;
    assert_eq!((keys.len(), HashSet::<&String>::from_iter(&keys).len()), (90, 90));
    for account in ["it:0", "it:1", "it:2"] {
        assert!(keys.iter().filter(|key| key.starts_with(account)).is_sorted(), "{keys:?}");
    }
}

async fn a_pause_holds_effects_which_may_be_cancelled_or_expire(world: World) {
    let node = serve(&world, KEYED, "[effects.brief]\nprovider = 'it'\nexpires_after = '1ms'").await;
    world.order(&["providers", "pause", "it"]).await.json();
    for (kind, event_id) in [("brief", "e1"), ("it", "unwanted"), ("it", "wanted")] {
        enqueue(&node, kind, event_id, json!({})).await;
    }
    let later =
        json!({ "type": "it", "event_id": "later", "payload": {}, "not_before": "2999-01-01T00:00:00Z" });
    assert_eq!(submit(&node, later).await, 201);
    assert_eq!(world.order(&["effects", "cancel", "it:unwanted"]).await.json()["state"], "cancelled");
    assert_eq!(world.sandbox.done().await, 0);

    world.order(&["providers", "resume", "it"]).await.json();
    assert_eq!(reports(&node, "brief:e1", "expired").await["state"], "failed");
    assert_eq!(done_keys(&world, 1).await, ["it:wanted"]);
}

async fn a_stopping_worker_records_its_calls(world: World) {
    let node = serve(&world, BARE, "").await;
    // Longer than the lease, which must be renewed while it drains.
    fault(&world, "delay", "after", json!({ "delay": "3s" })).await;
    enqueue(&node, "it", "e1", json!({})).await;
    world.sandbox.wait_for("journal", 1).await;
    node.signal("TERM");
    assert_eq!(node.exit_code().await, Some(0));
    assert_eq!(outcomes(&world.json(&["effects", "show", "it:e1"]).await), ["applied"]);
}

async fn retention_clears_the_payload_and_keeps_the_key(world: World) {
    world.configure(&format!("retention = '1ms'\n{}", config(BARE, "")));
    let node = world.serve().await;
    enqueue(&node, "it", "e1", json!({ "phone": "010" })).await;
    let cleared = async || Some(show(&node, "it:e1").await).filter(|effect| effect["payload"].is_null());
    assert!(eventually("it is cleared", cleared).await["history"][0]["response"].is_null());
    assert_eq!(enqueue(&node, "it", "e1", json!({ "phone": "010" })).await, 200);
    assert_eq!(world.sandbox.done().await, 1);
}

async fn rate_and_retry_after_pace_the_calls(world: World) {
    let node = serve(&world, &format!("{KEYED}\nrate = '5/s'"), "").await;
    let began = Timestamp::now();
    for number in 0..11 {
        enqueue(&node, "it", &number.to_string(), json!({})).await;
    }
    world.sandbox.wait_for("journal", 11).await;
    assert!(Timestamp::now().duration_since(began).as_millis() >= 1900);

    fault(&world, "fail", "before", json!({ "status": 429, "retry_after": "2" })).await;
    let began = Timestamp::now();
    enqueue(&node, "it", "told", json!({})).await;
    world.sandbox.wait_for("journal", 12).await;
    assert!(Timestamp::now().duration_since(began).as_millis() >= 2000);
}

async fn an_open_circuit_probes_and_risks_no_effect(world: World) {
    let circuit = "circuit = { failures = 2, cooldown = '50ms', probe = '/lookup?contains=x' }";
    let node = serve(&world, &format!("{BARE}\nconcurrency = 1\n{circuit}"), "").await;
    fault(&world, "fail", "before", json!({ "status": 502, "times": 0, "lookups": true })).await;
    for number in 0..20 {
        enqueue(&node, "it", &number.to_string(), json!({})).await;
    }
    world.sandbox.wait_for("lookups", 10).await;
    assert_eq!(world.sandbox.list("calls").await.len(), 2);
    world.sandbox.clear_faults().await;
    assert_eq!(world.sandbox.wait_for("journal", 18).await.len(), 18);
}

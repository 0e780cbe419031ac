//! Types that share a provider, and circuits that an operator hurries.

use serde_json::json;

use super::*;

on_stores!([sqlite, postgres, mysql]: a_type_that_hangs_leaves_room_for_another, a_resume_sends_the_trial_now);
on_stores!([sqlite]: a_type_that_fails_opens_only_its_own_circuit, two_types_that_fail_open_the_providers, several_types_that_hang_leave_a_slot_for_another);

const OTHERS: &str =
    "[effects.sick]\nprovider = 'it'\nretry = { base = '10ms' }\n[effects.ill]\nprovider = 'it'";

async fn wait_for_circuit(node: &Node) {
    eventually("a circuit opens", async || node.log().contains("circuit opened").then_some(())).await;
}

async fn healthy_ones_go_out(world: &World, node: &Node) {
    for number in 0..20 {
        enqueue(node, "it", &number.to_string(), json!({})).await;
    }
    assert_eq!(world.sandbox.wait_for("journal", 20).await.len(), 20);
}

async fn a_type_that_hangs_leaves_room_for_another(world: World) {
    let node = serve(&world, &format!("{KEYED}\ntimeout = '5m'"), OTHERS).await;
    fault(&world, "hang", "before", json!({ "contains": "sick", "times": 0 })).await;
    for number in 0..100 {
        enqueue(&node, "sick", &number.to_string(), json!({})).await;
    }
    world.sandbox.wait_for("calls", 48).await;
    healthy_ones_go_out(&world, &node).await;
}

async fn several_types_that_hang_leave_a_slot_for_another(world: World) {
    let others = format!("{OTHERS}\n[effects.unwell]\nprovider = 'it'");
    let node = serve(&world, &format!("{KEYED}\ntimeout = '5m'\nconcurrency = 8"), &others).await;
    fault(&world, "hang", "before", json!({ "contains": "hangs", "times": 0 })).await;
    for (kind, number) in
        ["sick", "ill", "unwell"].into_iter().flat_map(|kind| (0..8).map(move |n| (kind, n)))
    {
        enqueue(&node, kind, &format!("hangs{number}"), json!({})).await;
    }
    world.sandbox.wait_for("calls", 7).await;
    healthy_ones_go_out(&world, &node).await;
}

async fn a_type_that_fails_opens_only_its_own_circuit(world: World) {
    let node = serve(&world, &format!("{KEYED}\ncircuit = {{ cooldown = '1h' }}"), OTHERS).await;
    fault(&world, "fail", "before", json!({ "contains": "sick", "times": 0 })).await;
    for number in 0..10 {
        enqueue(&node, "sick", &number.to_string(), json!({})).await;
    }
    wait_for_circuit(&node).await;
    healthy_ones_go_out(&world, &node).await;
}

async fn two_types_that_fail_open_the_providers(world: World) {
    let node = serve(&world, &format!("{BARE}\ncircuit = {{ failures = 2, cooldown = '1h' }}"), OTHERS).await;
    fault(&world, "fail", "before", json!({ "times": 2 })).await;
    for kind in ["sick", "ill"] {
        enqueue(&node, kind, "e1", json!({})).await;
        reaches(&node, &format!("{kind}:e1"), "unknown").await;
    }
    enqueue(&node, "it", "spared", json!({})).await;
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    assert_eq!(world.sandbox.list("calls").await.len(), 2);
}

async fn a_resume_sends_the_trial_now(world: World) {
    let node = serve(&world, &format!("{BARE}\ncircuit = {{ failures = 2, cooldown = '1h' }}"), "").await;
    // Each waits out a Retry-After too.
    fault(&world, "fail", "before", json!({ "status": 429, "retry_after": "3600", "times": 2 })).await;
    for event_id in ["e1", "e2"] {
        enqueue(&node, "it", event_id, json!({})).await;
    }
    wait_for_circuit(&node).await;
    world.order(&["providers", "resume", "it"]).await.json();
    world.sandbox.wait_for("journal", 1).await;
    enqueue(&node, "it", "e3", json!({})).await;
    assert_eq!(world.sandbox.wait_for("journal", 2).await[1]["body"], "{}");
}

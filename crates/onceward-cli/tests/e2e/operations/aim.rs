//! An action touches what it names, and nothing else.

use super::*;
use crate::support::on_stores;

on_stores!([sqlite]: an_empty_filter_value_is_refused, a_key_that_reads_two_ways_is_refused, a_listing_changes_no_rules);

async fn paused_node(world: &World) -> Node {
    world.configure(CONFIG);
    world.order(&["providers", "pause", "texts"]).await.json();
    world.serve().await
}

async fn an_empty_filter_value_is_refused(world: World) {
    let node = paused_node(&world).await;
    enqueue(&node, "sms", "1").await;
    let cancel = async |filter: Value| {
        let order = json!({ "operator": "mina", "reason": "a test", "filter": filter });
        write(&node, "/v1/effects/actions/cancel", order).await
    };
    assert_eq!(cancel(json!({ "state": "pending", "type": "" })).await.status, 400);
    assert_eq!(cancel(json!({ "state": "pending", "type": null })).await.status, 400);
    assert_eq!(world.order(&["effects", "cancel", "--state", "pending", "--recipient", ""]).await.code, 2);
    assert_eq!(cancel(json!({ "state": "pending", "limit": "1" })).await.status, 400);
    assert_eq!(cancel(json!({ "state": "pending", "type": "sms" })).await.json()["done"], json!(["sms:1"]));
}

async fn a_key_that_reads_two_ways_is_refused(world: World) {
    let node = paused_node(&world).await;
    enqueue(&node, "sms", "a:b").await;
    assert_eq!(read(&node, "/v1/effects/sms:a%3Ab").await.json()["event_id"], "a:b");
    write(&node, "/v1/effects", json!({ "type": "sms", "event_id": "a", "recipient": "b", "payload": {} }))
        .await;
    assert_eq!(read(&node, "/v1/effects/sms:a%3Ab").await.status, 400);
    assert_eq!(read(&node, "/v1/effects/sms%3Aa%253Ab").await.json()["event_id"], "a:b");
    assert_eq!(read(&node, "/v1/effects/sms:a:b").await.json()["event_id"], "a");
}

async fn a_listing_changes_no_rules(world: World) {
    let node = paused_node(&world).await;
    world.configure(&CONFIG.replace("texts", "tomorrows"));
    let listed = world.json(&["providers", "list"]).await;
    assert_eq!(listed[2], json!({ "name": "tomorrows", "types": ["sms"], "paused": false }));
    world.order(&["providers", "pause", "tomorrows", "--dry-run"]).await.json();
    let registered = read(&node, "/v1/providers").await.json();
    assert_eq!(registered["items"][1], json!({ "name": "texts", "types": ["sms"], "paused": true }));
}

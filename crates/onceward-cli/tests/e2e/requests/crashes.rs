//! Nodes that die, freeze and stop.

use std::time::Duration;

use serde_json::json;
use sqlx::{Connection, Executor, SqliteConnection};

use super::{retry_past, summary};
use crate::support::{Answer, Node, Store, World, eventually, on_stores};

on_stores!([sqlite, postgres, mysql, redis]:
    an_answer_is_replayed_after_a_kill_and_a_restart,
    a_kill_in_mid_request_is_unknown_after_one_lease,
    a_frozen_holder_that_was_replaced_cannot_write,
    a_frozen_holder_that_was_not_replaced_completes_its_key,
    sigterm_lets_a_request_finish,
);

async fn an_answer_is_replayed_after_a_kill_and_a_restart(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let first = Answer::to(world.purchase(&node)).await;
    node.kill().await;

    let replay = Answer::to(world.purchase(&world.serve().await)).await;
    assert_eq!((&*replay.summary(), replay.body), ("201 replayed", first.body));
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_kill_in_mid_request_is_unknown_after_one_lease(world: World) {
    world.gateway(r#"ttl = "1s""#);
    let (doomed, survivor) = tokio::join!(world.serve(), world.serve());
    let _request = world.stalled_purchase(&doomed).await;
    doomed.kill().await;
    world.sandbox.clear_faults().await;

    // The lease is two seconds, and the key has outlived its TTL by then.
    tokio::time::sleep(Duration::from_millis(2100)).await;
    assert_eq!(summary(world.purchase(&survivor)).await, "502 outcome_unknown");
    assert_eq!(world.sandbox.done().await, 1);
}

/// Freezes `node`, at a moment when it does not hold SQLite's one write lock.
async fn freeze(world: &World, node: &Node) {
    eventually("the node is frozen outside a transaction", async || {
        node.signal("STOP");
        let free = world.store != Store::Sqlite || {
            let mut probe = SqliteConnection::connect(&world.database).await.unwrap();
            probe.execute("PRAGMA busy_timeout = 100; BEGIN IMMEDIATE; ROLLBACK").await.is_ok()
        };
        if !free {
            node.signal("CONT");
        }
        free.then_some(())
    })
    .await;
}

async fn a_frozen_holder_that_was_replaced_cannot_write(world: World) {
    world.gateway(r#"on_unknown = "repeat""#);
    let (frozen, other) = tokio::join!(world.serve(), world.serve());
    let late = world.stalled_purchase(&frozen).await;
    freeze(&world, &frozen).await;
    assert_eq!(retry_past(&["409 in_flight"], world.purchase(&other)).await.json()["id"], "ch_2");

    world.sandbox.clear_faults().await;
    frozen.signal("CONT");
    assert_eq!(late.await.unwrap().unwrap().json::<serde_json::Value>().await.unwrap()["id"], "ch_1");
    let replay = Answer::to(world.purchase(&frozen)).await;
    assert_eq!((&*replay.summary(), &replay.json()["id"]), ("201 replayed", &json!("ch_2")));
}

async fn a_frozen_holder_that_was_not_replaced_completes_its_key(world: World) {
    world.gateway("");
    let (frozen, other) = tokio::join!(world.serve(), world.serve());
    let late = world.stalled_purchase(&frozen).await;
    freeze(&world, &frozen).await;
    assert_eq!(retry_past(&["409 in_flight"], world.purchase(&other)).await.summary(), "502 outcome_unknown");

    world.sandbox.clear_faults().await;
    frozen.signal("CONT");
    late.await.unwrap().unwrap();
    assert_eq!(summary(world.purchase(&other)).await, "201 replayed");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn sigterm_lets_a_request_finish(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let request = world.stalled_purchase(&node).await;
    node.signal("TERM");
    eventually("it drains", async || node.log().contains("draining").then_some(())).await;
    world.sandbox.clear_faults().await;

    assert_eq!(request.await.unwrap().unwrap().status(), 201);
    assert_eq!(node.exit_code().await, Some(0));
    assert_eq!(summary(world.purchase(&world.serve().await)).await, "201 replayed");
}

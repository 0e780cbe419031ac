//! Renewals, and workers that go silent.

use std::time::Instant;

use super::*;

on_stores!([sqlite, postgres, mysql]:
    a_silent_worker_leaves_its_call_in_doubt,
    a_call_in_doubt_is_sent_again_under_its_key,
    a_handler_that_renews_is_left_alone,
    a_late_renewal_puts_off_the_lookup,
    a_key_window_closes_though_nobody_polls,
    an_operator_can_have_the_worker_look_up,
);

async fn a_silent_worker_leaves_its_call_in_doubt(world: World) {
    let node = start(&world, json!({})).await;
    enqueue(&node, 1).await;
    let call = next_call(&node).await;
    reaches(&node, 0, "unknown").await;
    assert_eq!(poll(&node, 1, "1s").await, NO_CALLS);

    report(&node, &call, "applied").await;
    assert_eq!(effect(&node, 0).await["state"], "succeeded");
}

async fn a_call_in_doubt_is_sent_again_under_its_key(world: World) {
    let node = start(&world, json!({ "key_ttl": "24h", "timeout": "1s" })).await;
    enqueue(&node, 1).await;
    let (first, second) = (next_call(&node).await, next_call(&node).await);
    assert_eq!(
        (&second["key"], &second["attempt"], &second["in_doubt"]),
        (&first["key"], &json!(2), &json!(true))
    );
    assert_eq!(second["lease_ms"], 1000, "a repeat must start within its timeout");
    assert!(!renew(&node, &first).await);

    report(&node, &second, "refused").await;
    assert_eq!(effect(&node, 0).await["state"], "unknown");
}

async fn a_handler_that_renews_is_left_alone(world: World) {
    let node = start(&world, json!({ "timeout": "200ms", "lookup": { "after": "1s" } })).await;
    let other = world.serve().await;
    enqueue(&node, 1).await;
    let (call, mut renewed_at) = (next_call(&node).await, Instant::now());
    for _ in 0..16 {
        renewed_at = Instant::now();
        assert!(renew(&other, &call).await);
        assert_eq!(poll(&node, 1, "250ms").await, NO_CALLS);
    }
    assert_eq!(attention(&world).await, ["overdue_handlers"]);

    let lookup = next_call(&node).await;
    assert_eq!(lookup["kind"], "lookup");
    assert!(renewed_at.elapsed() >= Duration::from_secs(3), "`after` counts from the lease's end");
    assert!(renew(&other, &lookup).await);
    report(&other, &lookup, "absent").await;
    let again = next_call(&node).await;
    assert_eq!((&again["kind"], &again["in_doubt"]), (&json!("send"), &json!(false)));
}

async fn a_late_renewal_puts_off_the_lookup(world: World) {
    let node = start(&world, json!({ "timeout": "200ms", "lookup": { "after": "0s" } })).await;
    enqueue(&node, 1).await;
    let (call, lookup) = (next_call(&node).await, next_call(&node).await);
    assert!(!renew(&node, &call).await);
    report(&node, &lookup, "absent").await;
    for _ in 0..12 {
        assert!(!renew(&node, &call).await);
        assert_eq!(poll(&node, 1, "250ms").await, NO_CALLS);
    }
    report(&node, &call, "applied").await;
    let done = effect(&node, 0).await;
    assert_eq!((&done["state"], &done["attempts"]), (&json!("succeeded"), &json!(1)));
}

async fn a_key_window_closes_though_nobody_polls(world: World) {
    let node = start(&world, json!({ "key_ttl": "3s", "timeout": "200ms" })).await;
    enqueue(&node, 1).await;
    report(&node, &next_call(&node).await, "unknown").await;
    reaches(&node, 0, "unknown").await;
}

async fn an_operator_can_have_the_worker_look_up(world: World) {
    let node = start(&world, json!({ "lookup": { "after": "1h" } })).await;
    enqueue(&node, 1).await;
    report(&node, &next_call(&node).await, "unknown").await;
    for (finding, state) in [("absent", "unknown"), ("found", "succeeded")] {
        let answering = async { report(&node, &next_call(&node).await, finding).await };
        let (ordered, ()) = tokio::join!(world.order(&["effects", "lookup", "point:0"]), answering);
        assert_eq!(ordered.json()["state"], state);
    }
}

//! Ordering, limits, circuits and metrics, as for any effect.

use std::time::Instant;

use super::*;

on_stores!([sqlite, postgres, mysql]:
    ordered_effects_go_one_at_a_time,
    a_report_to_another_node_frees_its_slot,
    a_failing_provider_opens_its_circuit,
);
on_stores!([sqlite]: the_rate_holds, a_hung_handler_holds_up_no_circuit, a_finished_effect_is_announced_and_counted);

async fn ordered_effects_go_one_at_a_time(world: World) {
    let node = start(&world, json!({})).await;
    for n in 0..3 {
        write(
            &node,
            "/v1/effects",
            json!({ "type": "point", "event_id": n, "payload": n, "ordering_key": "mina" }),
        )
        .await;
    }
    for n in 0..3 {
        let calls = eventually("a call is due", async || {
            Some(poll(&node, 5, "1s").await).filter(|calls| !calls.is_empty())
        })
        .await;
        assert_eq!(members(&calls, "payload"), [n]);
        assert_eq!(poll(&node, 5, "100ms").await, NO_CALLS);
        report(&node, &calls[0], "applied").await;
    }
}

async fn a_report_to_another_node_frees_its_slot(world: World) {
    let node = start(&world, json!({ "concurrency": 2 })).await;
    let other = world.serve().await;
    enqueue(&node, 5).await;
    let calls = poll(&node, 5, "0s").await;
    assert_eq!((calls.len(), poll(&node, 5, "100ms").await.len()), (2, 0));
    renew(&node, &calls[1]).await;
    report(&other, &calls[0], "applied").await;
    assert_eq!(poll(&node, 5, "1s").await.len(), 1);
}

async fn a_failing_provider_opens_its_circuit(world: World) {
    let node = start(&world, json!({ "retry": { "attempts": 3, "base": "1ms", "cap": "1ms" } })).await;
    let other = world.serve().await;
    enqueue(&node, 6).await;
    for call in poll(&node, 6, "0s").await {
        report(&node, &call, "not_applied").await;
    }
    assert_eq!(poll(&node, 6, "200ms").await, NO_CALLS);
    // The node learns how its trial ended from the database.
    for outcome in ["not_applied", "applied"] {
        let trial = poll(&node, 6, "50s").await;
        assert_eq!(trial.len(), 1);
        report(&other, &trial[0], outcome).await;
    }
    let (mut left, mut most) = (5, 0);
    while left > 0 {
        let calls = poll(&node, 6, "50s").await;
        (left, most) = (left - calls.len(), most.max(calls.len()));
        for call in calls {
            report(&node, &call, "applied").await;
        }
    }
    assert!(most > 1, "the circuit has closed");
}

async fn a_hung_handler_holds_up_no_circuit(world: World) {
    let node = start(&world, json!({ "timeout": "100ms", "retry": { "base": "1ms", "cap": "1ms" } })).await;
    enqueue(&node, 6).await;
    for call in poll(&node, 6, "0s").await {
        report(&node, &call, "not_applied").await;
    }
    let hung_trial = next_call(&node).await;
    let renewing = async {
        while renew(&node, &hung_trial).await {
            pause(200).await;
        }
    };
    let working = async {
        for _ in 0..5 {
            report(&node, &next_call(&node).await, "applied").await;
        }
    };
    tokio::select! {
        () = renewing => panic!("the hung call has lost its lease"),
        () = working => {}
    }
}

async fn the_rate_holds(world: World) {
    let node = start(&world, json!({ "rate": "5/s" })).await;
    enqueue(&node, 6).await;
    let started = Instant::now();
    for _ in 0..6 {
        assert_eq!(poll(&node, 6, "50s").await.len(), 1);
    }
    assert!(started.elapsed() >= Duration::from_millis(900));
}

async fn a_finished_effect_is_announced_and_counted(world: World) {
    let node = start(&world, json!({ "on_finish": "done" })).await;
    enqueue(&node, 1).await;
    report(&node, &next_call(&node).await, "applied").await;
    assert_eq!(read(&node, "/v1/effects?type=done").await["items"][0]["payload"]["state"], "succeeded");
    let metrics = Answer::to(get(node.url("admin", "/metrics"))).await.body;
    for line in [
        r#"onceward_effect_requests_total{type="point"} 1"#,
        r#"onceward_provider_call_duration_seconds_count{provider="points"} 1"#,
        r#"onceward_type_polled{type="point"} 1"#,
    ] {
        assert!(String::from_utf8_lossy(&metrics).contains(line), "{line}");
    }
}

//! `POST /v1/calls/poll`.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::*;

on_stores!([sqlite, postgres, mysql]:
    calls_are_claimed_only_for_free_slots,
    a_type_that_nobody_polls_waits,
    a_repeated_poll_gives_what_is_still_held,
    racing_copies_of_a_poll_claim_once,
    racing_workers_get_each_call_once,
    a_closed_poll_claims_nothing,
    a_copy_on_a_broken_connection_claims_nothing_after_its_repeat,
);
on_stores!([sqlite]: a_stopping_node_answers_its_polls);

async fn calls_are_claimed_only_for_free_slots(world: World) {
    let node = start(&world, json!({})).await;
    let body =
        r#"{"type":"point","event_id":"e 1","recipient":"미나","payload":{"won":12345678901234567890.10}}"#;
    let (answer, _) = tokio::join!(
        write(
            &node,
            "/v1/calls/poll",
            json!({ "poll_id": "a", "types": ["point"], "slots": 2, "wait": "50s" })
        ),
        async {
            pause(300).await;
            Answer::to(post(node.url("admin", "/v1/effects")).body(body)).await
        }
    );
    assert!(String::from_utf8_lossy(&answer.body).contains("12345678901234567890.10"), "{answer:?}");
    let call = &answer.json()["calls"][0];
    let seen = ["kind", "key", "type", "event_id", "recipient", "attempt", "in_doubt", "lease_ms"]
        .map(|name| &call[name]);
    assert_eq!(
        json!(seen),
        json!(["send", "point:e%201:%EB%AF%B8%EB%82%98", "point", "e 1", "미나", 1, false, 2000])
    );

    enqueue(&node, 5).await;
    assert_eq!(poll(&node, 2, "0s").await.len(), 2);
    assert_eq!(read(&node, "/v1/effects?state=pending").await["items"].as_array().unwrap().len(), 3);
}

async fn a_type_that_nobody_polls_waits(world: World) {
    let node = start(&world, json!({})).await;
    enqueue(&node, 2).await;
    pause(1000).await;
    let waiting = effect(&node, 0).await;
    assert_eq!((&waiting["state"], &waiting["attempts"]), (&json!("pending"), &json!(0)));
    assert_eq!(attention(&world).await, ["no_worker"]);

    report(&node, &next_call(&node).await, "applied").await;
    assert_eq!(attention(&world).await, [""; 0]);
}

async fn a_repeated_poll_gives_what_is_still_held(world: World) {
    let node = start(&world, json!({})).await;
    let other = world.serve().await;
    enqueue(&node, 4).await;
    let first = poll_as(&node, "lost", 2, "0s").await;
    report(&node, &first[0], "applied").await;
    node.kill().await;
    pause(50).await;

    let again = poll_as(&other, "lost", 2, "10s").await;
    assert_eq!(members(&again, "token"), [first[1]["token"].clone()]);
    assert!(again[0]["lease_ms"].as_i64() < first[1]["lease_ms"].as_i64());
    assert_eq!((&again[0]["attempt"], &again[0]["in_doubt"]), (&json!(1), &json!(false)));

    pause(2000).await;
    assert_eq!(poll_as(&other, "lost", 2, "10s").await, NO_CALLS);
    assert_eq!(members(&poll(&other, 5, "0s").await, "attempt"), [1, 1]);
}

async fn racing_copies_of_a_poll_claim_once(world: World) {
    let nodes = [start(&world, json!({})).await, world.serve().await];
    enqueue(&nodes[0], 20).await;
    let answers = join_all(nodes.iter().cycle().take(8).map(|node| poll_as(node, "same", 2, "5s"))).await;
    let tokens = BTreeSet::from_iter(answers.iter().flatten().map(|call| call["token"].to_string()));
    assert_eq!(tokens.len(), 2);
    assert_eq!(read(&nodes[0], "/v1/effects?state=pending").await["items"].as_array().unwrap().len(), 18);
}

async fn racing_workers_get_each_call_once(world: World) {
    let nodes = [start(&world, json!({ "concurrency": 8 })).await, world.serve().await];
    enqueue(&nodes[0], 100).await;
    let work = async |n: usize| {
        let mut keys = Vec::new();
        while read(&nodes[0], "/v1/effects?state=pending").await["items"] != json!([]) {
            for call in poll(&nodes[n % 2], 3, "100ms").await {
                keys.push(call["key"].to_string());
                report(&nodes[(n + 1) % 2], &call, "applied").await;
            }
        }
        keys
    };
    let keys = join_all((0..6).map(work)).await.concat();
    assert_eq!((keys.len(), BTreeSet::from_iter(&keys).len()), (100, 100));
    assert_eq!(world.json(&["status"]).await["types"][0]["succeeded"], 100);
}

async fn a_closed_poll_claims_nothing(world: World) {
    let node = start(&world, json!({})).await;
    let (abandoned, ()) = tokio::join!(poll_as(&node, "last", 1, "50s"), async {
        pause(200).await;
        poll_as(&node, "last", 0, "0s").await;
        enqueue(&node, 1).await;
    });
    assert_eq!(abandoned, NO_CALLS);
    assert_eq!(next_call(&node).await["attempt"], 1);
}

async fn a_copy_on_a_broken_connection_claims_nothing_after_its_repeat(world: World) {
    let (node, other) = (start(&world, json!({})).await, world.serve().await);
    let (abandoned, ()) = tokio::join!(poll_as(&node, "lost", 1, "50s"), async {
        pause(1000).await;
        assert_eq!(poll_as(&other, "lost", 1, "0s").await, NO_CALLS);
        enqueue(&node, 1).await;
    });
    assert_eq!(abandoned, NO_CALLS);
    assert_eq!(members(&poll_as(&other, "lost", 1, "10s").await, "attempt"), [1]);
}

async fn a_stopping_node_answers_its_polls(world: World) {
    let node = start(&world, json!({})).await;
    let stopping = async {
        pause(1000).await;
        node.signal("TERM");
    };
    let both = async { tokio::join!(poll(&node, 1, "50s"), stopping).0 };
    assert_eq!(tokio::time::timeout(Duration::from_secs(20), both).await.unwrap(), NO_CALLS);
    assert_eq!(node.exit_code().await, Some(0));
}

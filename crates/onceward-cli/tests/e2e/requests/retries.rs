//! Retries and races.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use super::{retry_past, summary};
use crate::support::{Answer, World, on_stores, post};

on_stores!([sqlite, postgres, mysql, redis, cluster]: fifty_copies_over_two_nodes_run_once);
on_stores!([sqlite, postgres, mysql, redis]:
    a_client_that_hung_up_gets_the_replay,
    a_500_after_acting_is_replayed,
    a_request_that_runs_for_three_leases_keeps_its_key,
    another_amount_is_refused_in_every_state,
    requests_with_no_key_run_each_time_or_are_refused,
    an_upload_with_a_new_boundary_is_a_retry,
    not_run_releases_the_key,
    a_waiting_retry_gets_the_answer_from_another_node,
);

async fn fifty_copies_over_two_nodes_run_once(world: World) {
    world.gateway("");
    let (first, second) = tokio::join!(world.serve(), world.serve());
    // Several keys, so that every master of a cluster sees a race.
    for round in 1..=6 {
        let copies =
            (0..50).map(|n| summary(world.keyed([&first, &second][n % 2], "/orders", &round.to_string())));
        let answers = join_all(copies).await;
        assert!(
            answers.iter().all(|answer| ["201", "201 replayed", "409 in_flight"].contains(&&**answer)),
            "{answers:?}"
        );
        assert_eq!(answers.iter().filter(|answer| *answer == "201").count(), 1);
        assert_eq!(world.sandbox.done().await, round);
    }
}

async fn a_client_that_hung_up_gets_the_replay(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let first = world.stalled_purchase(&node).await;
    first.abort();
    assert!(first.await.unwrap_err().is_cancelled());
    let busy = Answer::to(world.purchase(&node)).await;
    assert_eq!((&*busy.summary(), busy.header("retry-after")), ("409 in_flight", Some("1")));

    world.sandbox.clear_faults().await;
    let replay = retry_past(&["409 in_flight"], world.purchase(&node)).await;
    assert_eq!((&*replay.summary(), &replay.json()["id"]), ("201 replayed", &json!("ch_1")));
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_500_after_acting_is_replayed(world: World) {
    world.gateway("");
    let node = world.serve().await;
    world.shop_fault("after", "fail", json!({})).await;
    assert_eq!(Answer::to(world.purchase(&node)).await.status, 500);
    assert_eq!(summary(world.purchase(&node)).await, "500 replayed");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_request_that_runs_for_three_leases_keeps_its_key(world: World) {
    // Were the lease to lapse, a retry would run it again.
    world.gateway(r#"on_unknown = "repeat""#);
    let (first, second) = tokio::join!(world.serve(), world.serve());
    let running = world.stalled_purchase(&first).await;
    for _ in 0..12 {
        tokio::time::sleep(Duration::from_millis(500)).await;
        assert_eq!(summary(world.purchase(&second)).await, "409 in_flight");
    }
    world.sandbox.clear_faults().await;
    assert_eq!(running.await.unwrap().unwrap().status(), 201);
    assert_eq!(world.sandbox.done().await, 1);
}

async fn another_amount_is_refused_in_every_state(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let changed = || summary(world.keyed(&node, "/orders", "k").json(&json!({ "amount": 12001 })));
    let running = world.stalled_purchase(&node).await;
    assert_eq!(changed().await, "422 key_reused");
    world.sandbox.clear_faults().await;
    running.await.unwrap().unwrap();
    assert_eq!(changed().await, "422 key_reused");

    let respelt = world.keyed(&node, "/orders", "k").header("content-type", "application/json");
    assert_eq!(summary(respelt.body("{ \"amount\" : 12000 }\n")).await, "201 replayed");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn requests_with_no_key_run_each_time_or_are_refused(world: World) {
    world.gateway("[[gateway.routes]]\npath = \"/payments\"\nrequired = true");
    let node = world.serve().await;
    for (path, expected) in [
        ("/orders", "201"),
        ("/orders", "201"),
        ("/payments", "400 key_missing"),
        ("//x/../p%61yments/", "400 key_missing"),
    ] {
        assert_eq!(summary(post(node.url("gateway", path))).await, expected);
    }
    assert_eq!(world.sandbox.done().await, 2);
}

async fn an_upload_with_a_new_boundary_is_a_retry(world: World) {
    world.gateway("");
    let node = world.serve().await;
    for (boundary, file, expected) in
        [("one", "a,b", "201"), ("two", "a,b", "201 replayed"), ("one", "a,c", "422 key_reused")]
    {
        let part = "Content-Disposition: form-data; name=\"f\"; filename=\"pay.csv\"";
        let upload = world
            .keyed(&node, "/uploads", "k")
            .header("content-type", format!("multipart/form-data; boundary={boundary}"));
        assert_eq!(
            summary(upload.body(format!("--{boundary}\r\n{part}\r\n\r\n{file}\r\n--{boundary}--\r\n"))).await,
            expected
        );
    }
    assert_eq!(world.sandbox.done().await, 1);
}

async fn not_run_releases_the_key(world: World) {
    world.gateway("");
    let node = world.serve().await;
    for status in [401, 403, 408, 425, 429, 503] {
        world.shop_fault("before", "fail", json!({ "status": status, "retry_after": "1" })).await;
        assert_eq!(Answer::to(world.purchase(&node)).await.status, status);
    }
    assert_eq!(summary(world.purchase(&node)).await, "201");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_waiting_retry_gets_the_answer_from_another_node(world: World) {
    world.gateway("in_flight = \"wait\"\nwait = \"50s\"");
    let (first, second) = tokio::join!(world.serve(), world.serve());
    world.shop_fault("after", "delay", json!({ "delay": "500ms" })).await;
    let mut answers = join_all((0..10).map(|n| summary(world.purchase([&first, &second][n % 2])))).await;
    answers.sort();
    answers.dedup();
    assert_eq!(answers, ["201", "201 replayed"]);
    assert_eq!(world.sandbox.done().await, 1);
}

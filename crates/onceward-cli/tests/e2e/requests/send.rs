//! `onceward send`.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Relay, World, on_stores};

on_stores!([sqlite]: it_keeps_one_key_through_a_lost_answer_and_a_retry_after, it_tells_not_done_from_unknown);

async fn send(world: &World, url: &str, options: &[&str]) -> (i32, Value) {
    let sent = world
        .run(&[&["send", url, "--json", "--backoff", "10ms", "-d", r#"{"amount":5}"#], options].concat())
        .await;
    (sent.code, serde_json::from_str(&sent.stdout).unwrap_or_else(|_| panic!("{sent:?}")))
}

async fn it_keeps_one_key_through_a_lost_answer_and_a_retry_after(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let relay = Relay::to(&node.url("gateway", "/orders")).await;
    relay.lose_reply_to(&["POST"]);
    let (code, sent) = send(&world, &relay.url, &[]).await;
    assert_eq!(
        (code, &sent["result"], &sent["tries"], &sent["replayed"]),
        (0, &json!("done"), &json!(2), &json!(true))
    );
    assert_eq!(sent["body"]["amount"], 5);

    world.shop_fault("before", "fail", json!({ "status": 429, "retry_after": "2" })).await;
    let start = Instant::now();
    assert_eq!(send(&world, &relay.url, &["--key", "mine"]).await.1["tries"], 2);
    assert!(start.elapsed() >= Duration::from_secs(2));
    let calls = world.sandbox.list("calls").await;
    assert_eq!(
        Vec::from_iter(calls.iter().map(|call| &call["key"])),
        [&sent["key"], &json!("mine"), &json!("mine")]
    );
}

async fn it_tells_not_done_from_unknown(world: World) {
    let provider = world.sandbox.url("provider");
    let fail = |status: u16| json!({ "action": "fail", "status": status, "retry_after": "0", "times": 0 });
    let lose = json!({ "action": "drop", "when": "after" });
    for (faults, result, tries) in [
        (vec![fail(503)], "not_done", 3),
        (vec![fail(400)], "not_done", 1),
        (vec![json!({ "action": "fail", "status": 429, "retry_after": "3600" })], "not_done", 1),
        (vec![lose.clone(), fail(503)], "unknown", 3),
        (vec![lose, fail(401)], "unknown", 2),
        (vec![json!({ "action": "hang" })], "unknown", 1),
    ] {
        world.sandbox.clear_faults().await;
        for mut fault in faults {
            fault["service"] = "provider".into();
            world.sandbox.add_fault(fault).await;
        }
        let (code, sent) = send(&world, &provider, &["--attempts", "3", "--deadline", "3s"]).await;
        assert_eq!((code, &sent["result"], &sent["tries"]), (1, &json!(result), &json!(tries)), "{sent}");
    }
}

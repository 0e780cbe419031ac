//! `PUT /v1/types/{type}`.

use std::process::Stdio;

use super::*;

on_stores!([sqlite, postgres, mysql]: a_declaration_lifts_neither_money_nor_a_pause, a_type_has_one_owner, an_effect_in_doubt_does_not_follow_its_type_to_another_provider);
on_stores!([sqlite]: mistakes_are_named, a_child_node_ends_with_its_parent);
on_stores!(released [sqlite, postgres]: a_released_node_leaves_declared_types_alone);

const WITH_SMS: &str = "[providers.texts]\nurl = \"$PROVIDER/bare\"\n[effects.sms]\nprovider = \"texts\"\n";

async fn a_declaration_lifts_neither_money_nor_a_pause(world: World) {
    let node = start(&world, json!({ "money": true })).await;
    enqueue(&node, 2).await;
    let call = next_call(&node).await;
    report(&node, &call, "applied").await;
    assert_eq!(world.order(&["providers", "pause", "points"]).await.code, 0);

    assert_eq!(declare(&node, "point", json!({ "provider": "renamed", "money": false })).await.status, 200);
    assert_eq!(poll(&node, 5, "300ms").await, NO_CALLS);
    let resend = json!({ "generation": 1, "operator": "mina", "reason": "a test" });
    let refusal =
        write(&node, &format!("/v1/effects/{}/resend", call["key"].as_str().unwrap()), resend).await;
    assert!(refusal.json()["detail"].as_str().unwrap().contains("moves money"), "{refusal:?}");

    assert_eq!(world.order(&["providers", "resume", "renamed"]).await.code, 0);
    assert_ne!(next_call(&node).await["key"], call["key"]);
}

async fn an_effect_in_doubt_does_not_follow_its_type_to_another_provider(world: World) {
    let mut rules = json!({ "key_ttl": "24h", "timeout": "100ms", "retry": { "base": "1ms" }, "lookup": { "after": "0s" } });
    let node = start(&world, rules.clone()).await;
    enqueue(&node, 2).await;
    for call in poll(&node, 2, "0s").await {
        report(&node, &call, if call["event_id"] == "0" { "unknown" } else { "not_applied" }).await;
    }
    rules["provider"] = "another".into();
    assert_eq!(declare(&node, "point", rules).await.status, 200);
    let moved = next_call(&node).await;
    assert_eq!(moved["event_id"], "1");
    report(&node, &moved, "unknown").await;
    let repeat = next_call(&node).await;
    assert_eq!((&repeat["event_id"], &repeat["kind"]), (&json!("1"), &json!("send")));
    report(&node, &repeat, "applied").await;
    assert_eq!(poll(&node, 2, "1s").await, NO_CALLS);
    assert_eq!(effect(&node, 0).await["state"], "unknown");
}

async fn a_type_has_one_owner(world: World) {
    let node = start(&world, json!({})).await;
    assert_eq!(declare(&node, "sms", json!({})).await.status, 200);
    write(&node, "/v1/effects", json!({ "type": "sms", "event_id": "1", "payload": {} })).await;
    let under_way =
        write(&node, "/v1/calls/poll", json!({ "poll_id": "b", "types": ["sms"], "slots": 1 })).await.json();
    world.configure(&format!("{CONFIG}{WITH_SMS}"));
    let owner = world.serve().await;
    report(&owner, &under_way["calls"][0], "applied").await;
    assert_eq!(read(&owner, "/v1/effects/sms:1").await["state"], "succeeded");

    assert_eq!(declare(&owner, "sms", json!({})).await.summary(), "409 refused");
    let poll = json!({ "poll_id": "a", "types": ["sms"], "slots": 1 });
    eventually("the first node stops giving out the type", async || {
        (write(&node, "/v1/calls/poll", poll.clone()).await.status == 404).then_some(())
    })
    .await;
}

async fn mistakes_are_named(world: World) {
    let node = start(&world, json!({ "on_finish": "done" })).await;
    for (rules, cause) in [
        (json!({ "key_ttl": "24" }), "needs a unit"),
        (json!({ "keyTtl": "24h" }), "keyTtl"),
        (json!({ "timeout": "0s" }), "timeout must be more than zero"),
        (json!({ "concurrency": 0 }), "from 1 to 4096"),
        (json!({ "rate": "fast" }), "is not a rate"),
        (json!({ "retry": { "attempts": 0 } }), "at least 1"),
        (json!({ "lookup": {} }), "after"),
        (json!({ "provider": "" }), "provider"),
        (json!({ "on_finish": "point" }), "cycle"),
    ] {
        let answer = declare(&node, "done", rules).await;
        assert!(
            answer.status == 400 && answer.json()["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
    for (poll, status, cause) in [
        (json!({ "poll_id": "a", "types": ["done"], "slots": 1 }), 404, "has not been declared"),
        (json!({ "poll_id": "", "types": ["point"], "slots": 1 }), 400, "poll_id"),
        (json!({ "poll_id": "a", "types": [], "slots": 1 }), 400, "no types"),
        (json!({ "poll_id": "a", "types": ["point"], "slots": 4097 }), 400, "4096 slots"),
        (json!({ "poll_id": "a", "types": ["point"], "slots": 1, "wait": "2m" }), 400, "60s"),
    ] {
        let answer = write(&node, "/v1/calls/poll", poll).await;
        assert!(
            answer.status == status && answer.json()["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
}

async fn a_child_node_ends_with_its_parent(world: World) {
    world.configure(CONFIG);
    let mut command = world.command(&["serve", "--until-stdin-closes"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let stdin = child.stdin.take();
    eventually("it has started", async || world.folder.path().join("onceward.token").exists().then_some(()))
        .await;
    pause(500).await;
    assert!(child.try_wait().unwrap().is_none());
    drop(stdin);
    assert!(eventually("it ends", async || child.try_wait().unwrap()).await.success());
}

async fn a_released_node_leaves_declared_types_alone(world: World) {
    world.configure(WITH_SMS);
    let _released = world.serve_released().await;
    let node = start(&world, json!({})).await;
    enqueue(&node, 1).await;
    write(&node, "/v1/effects", json!({ "type": "sms", "event_id": "1", "payload": {} })).await;
    eventually("the released node has sent its own type", async || {
        (read(&node, "/v1/effects/sms:1").await["state"] == "succeeded").then_some(())
    })
    .await;
    assert_eq!(next_call(&node).await["attempt"], 1);
}

//! Two different things under one id or one key: the second never vanishes.

use serde_json::{Value, json};

use super::balance;
use crate::support::{Answer, Node, World, on_stores, post};

on_stores!([sqlite, postgres, mysql]:
    a_known_id_with_another_amount_is_kept_for_an_operator,
    under_other_rules_a_known_id_is_a_duplicate,
);
on_stores!([sqlite]:
    only_what_the_config_spells_out_or_sends_is_compared,
    a_window_and_a_batch_have_conflicts_too,
    a_rejected_event_that_was_sent_again_corrected_closes_as_a_duplicate,
    rules_that_meet_only_in_some_events_reject_those,
    items_that_would_share_an_id_are_rejected,
    an_id_that_is_partly_the_batchs_drops_no_item,
    fields_that_a_template_reads_by_another_name_are_compared,
    a_conflict_does_not_take_over_a_refused_id,
    one_source_that_comes_by_two_ways_counts_once,
);
on_stores!(released [sqlite, postgres]: marks_are_shared_with_a_released_node);

const POINTS: &str = "ledger = [{ type = 'point', account = 'user-100', amount = '{{ event.amount }}' }]";

fn configure(world: &World, settings: &str) {
    world.configure(&format!(
        "[admin]\nlisten = '$ANY'\n[intake]\nlisten = '$ANY'\n\
         [consumers.shop]\nverify = 'none'\nevent_id = '{{{{ event.id }}}}'\n{settings}"
    ));
}

async fn send(node: &Node, event: Value) -> Value {
    Answer::to(post(node.url("intake", "/events/shop")).json(&event)).await.json()
}

async fn pay(node: &Node, id: i64, amount: i64) -> Value {
    send(node, json!({ "id": id, "amount": amount })).await["result"].clone()
}

async fn a_known_id_with_another_amount_is_kept_for_an_operator(world: World) {
    configure(&world, POINTS);
    let node = world.serve().await;
    assert_eq!(pay(&node, 1001, 5).await, "processed");
    assert_eq!(send(&node, json!({ "try": 2, "amount": 5.0, "id": "1001" })).await["result"], "duplicate");
    for tries in 1..3 {
        assert_eq!(
            send(&node, json!({ "id": 1001, "amount": 700, "try": tries })).await["result"],
            "conflict"
        );
    }
    let kept = world.json(&["events", "list"]).await;
    assert_eq!(
        (kept.as_array().unwrap().len(), &kept[0]["state"], &kept[0]["deliveries"]),
        (1, &json!("conflict"), &json!(2))
    );
    assert_eq!(world.json(&["status"]).await["attention"][0]["kind"], "conflict_events");

    assert_eq!(world.order(&["events", "retry", "1"]).await.code, 1);
    assert_eq!(world.order(&["events", "retry", "1", "--as-id", "1001"]).await.code, 1);
    assert_eq!(balance(&world).await, 5);
    let order = json!({ "operator": "mina", "reason": "two orders", "as_id": "1001-b" });
    let retry = async || Answer::to(post(node.url("admin", "/v1/events/1/retry")).json(&order)).await;
    assert_eq!((retry().await.json()["result"].clone(), retry().await.status), (json!("processed"), 409));

    assert_eq!(pay(&node, 1001, 700).await, "conflict");
    assert_eq!((balance(&world).await, world.json(&["events", "list"]).await), (json!(705), json!([])));
}

async fn under_other_rules_a_known_id_is_a_duplicate(world: World) {
    configure(&world, POINTS);
    let old = world.serve().await;
    configure(&world, &POINTS.replace("event.amount", "event.amount * 2"));
    let new = world.serve().await;
    assert_eq!([pay(&old, 1, 5).await, pay(&new, 1, 5).await], ["processed", "duplicate"]);
    assert_eq!([pay(&new, 2, 5).await, pay(&old, 2, 5).await], ["processed", "duplicate"]);
    assert_eq!((balance(&world).await, world.json(&["events", "list"]).await), (json!(15), json!([])));
}

async fn only_what_the_config_spells_out_or_sends_is_compared(world: World) {
    configure(
        &world,
        "effects = [
            { type = 'whole' },
            { type = 'spelt', recipient = '{{ event.to }}', payload = { sum = '{{ event.sum }}' } },
            { type = 'extra', when = '{{ event.vip }}', payload = {} },
        ]
        [providers.p]
        url = '$PROVIDER'
        [effects.whole]
        provider = 'p'
        body = { order = '{{ payload.order.number }}' }",
    );
    let node = world.serve().await;
    let first = json!({ "id": 1, "to": "ana", "sum": 5, "vip": false, "order": { "number": 7, "seen": 1 } });
    assert_eq!(send(&node, first.clone()).await["result"], "processed");
    for (field, value, result) in [
        ("pending_webhooks", json!(3), "duplicate"),
        ("order", json!({ "number": 7, "seen": 2 }), "duplicate"),
        ("order", json!({ "number": 8, "seen": 1 }), "conflict"),
        ("to", json!("bo"), "conflict"),
        ("sum", json!(6), "conflict"),
        ("vip", json!(true), "conflict"),
    ] {
        let mut event = first.clone();
        event[field] = value;
        assert_eq!(send(&node, event.clone()).await["result"], result, "{event}");
    }
    assert_eq!(world.json(&["effects", "list"]).await.as_array().unwrap().len(), 2);
}

async fn a_window_and_a_batch_have_conflicts_too(world: World) {
    configure(&world, &format!("items = ''\nwindow = '1h'\n{POINTS}"));
    let batch = Value::from_iter([5, 700, 5].map(|amount| json!({ "id": 1, "amount": amount })));
    assert_eq!(
        send(&world.serve().await, batch).await["results"],
        json!(["processed", "conflict", "duplicate"])
    );
    assert_eq!(world.order(&["events", "retry", "#1", "--as-id", "2"]).await.json()["result"], "processed");
    assert_eq!(balance(&world).await, 705);
}

async fn a_rejected_event_that_was_sent_again_corrected_closes_as_a_duplicate(world: World) {
    configure(&world, POINTS);
    let node = world.serve().await;
    assert_eq!(send(&node, json!({ "id": 7 })).await["code"], "event_rejected");
    assert_eq!(pay(&node, 7, 5).await, "processed");
    assert_eq!(world.order(&["events", "retry", "1", "--as-id", "8"]).await.code, 1);
    assert_eq!(world.order(&["events", "retry", "1"]).await.json()["result"], "duplicate");
}

async fn rules_that_meet_only_in_some_events_reject_those(world: World) {
    configure(
        &world,
        "effects = [{ type = 'mail', recipient = '{{ event.buyer }}' }, { type = 'mail', recipient = '{{ event.seller }}' }]
        ledger = [
            { type = 'point', when = '{{ event.new }}', account = 'user-100', amount = '1' },
            { type = 'point', when = '{{ event.vip }}', account = 'user-100', amount = '1' },
        ]",
    );
    let node = world.serve().await;
    let event = |seller, vip| json!({ "id": 1, "buyer": "ana", "seller": seller, "new": true, "vip": vip });
    for clashing in [event("ana", false), event("bo", true)] {
        let answer = send(&node, clashing).await;
        assert!(answer["detail"].as_str().is_some_and(|why| why.contains("twice")), "{answer}");
    }
    assert_eq!(send(&node, event("bo", false)).await["result"], "processed");
}

async fn items_that_would_share_an_id_are_rejected(world: World) {
    world.configure(&format!(
        "[intake]\nlisten = '$ANY'\n[consumers.shop]\nverify = 'none'\nitems = ''\n{POINTS}\n\
         event_id = \"{{{{ event.id | default(headers['x-batch']) }}}}\""
    ));
    let node = world.serve().await;
    let batch = json!([{ "amount": 1 }, { "amount": 1 }, { "id": "own", "amount": 1 }]);
    let request = post(node.url("intake", "/events/shop")).header("x-batch", "b1").json(&batch);
    assert_eq!(Answer::to(request).await.json()["results"], json!(["rejected", "rejected", "processed"]));
}

async fn an_id_that_is_partly_the_batchs_drops_no_item(world: World) {
    world.configure(
        "[intake]\nlisten = '$ANY'\n[consumers.shop]\nverify = 'none'\nitems = ''\nforward = '$PROVIDER'\n\
         event_id = \"{{ headers['x-batch'] }}-{{ event.type }}\"",
    );
    let node = world.serve().await;
    let batch = json!([{ "type": "paid", "order": 1 }, { "type": "paid", "order": 2 }]);
    let request = post(node.url("intake", "/events/shop")).header("x-batch", "b1").json(&batch);
    assert_eq!(Answer::to(request).await.json()["results"], json!(["processed", "rejected"]));
}

async fn fields_that_a_template_reads_by_another_name_are_compared(world: World) {
    configure(
        &world,
        "effects = [{ type = 'pay' }]\n[providers.p]\nurl = '$PROVIDER'\n[effects.pay]\nprovider = 'p'\n\
         body.sum = '{% set order = payload %}{{ order.amount }}'",
    );
    let node = world.serve().await;
    assert_eq!(
        [pay(&node, 1, 5).await, pay(&node, 1, 5).await, pay(&node, 1, 700).await],
        ["processed", "duplicate", "conflict"]
    );
}

async fn a_conflict_does_not_take_over_a_refused_id(world: World) {
    configure(&world, POINTS);
    let node = world.serve().await;
    assert_eq!([pay(&node, 7, -5).await, pay(&node, 7, 700).await], ["refused", "conflict"]);
    assert_eq!(world.order(&["events", "retry", "#2"]).await.code, 1);
    assert_eq!(balance(&world).await, 0);
}

async fn one_source_that_comes_by_two_ways_counts_once(world: World) {
    let replay = "[consumers.replay]\nverify = 'none'\nevent_id = '{{ event.id }}'\nsame_events_as = 'shop'";
    configure(&world, &format!("{POINTS}\n{replay}\n{POINTS}"));
    let node = world.serve().await;
    pay(&node, 1001, 5).await;
    let again =
        |amount| post(node.url("intake", "/events/replay")).json(&json!({ "id": 1001, "amount": amount }));
    assert_eq!([Answer::to(again(700)).await.status, Answer::to(again(5)).await.status], [400, 200]);
    assert_eq!(balance(&world).await, 5);
}

async fn marks_are_shared_with_a_released_node(world: World) {
    world.configure(&format!(
        "[intake]\nlisten = '$ANY'\n[consumers.shop]\nverify = {{ scheme = 'none' }}\nevent_id = '{{{{ event.id }}}}'\n{POINTS}"
    ));
    let old = world.serve_released().await;
    assert_eq!(pay(&old, 1, 5).await, "processed");
    let new = world.serve().await;
    assert_eq!([pay(&new, 1, 5).await, pay(&new, 2, 5).await], ["duplicate", "processed"]);
    assert_eq!([pay(&old, 2, 5).await, pay(&old, 3, 5).await], ["duplicate", "processed"]);
    assert_eq!([pay(&new, 3, 5).await, pay(&new, 2, 700).await], ["duplicate", "conflict"]);
    assert_eq!([pay(&old, 4, -100).await, pay(&new, 4, -100).await], ["refused", "refused"]);
    assert_eq!(balance(&world).await, 15);
}

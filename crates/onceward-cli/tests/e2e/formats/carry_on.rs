//! Everything is still there, and each record still does its job.

use std::convert::identity;

use serde_json::{Value, json};

use super::fixture::{self, Fixture, request};
use crate::support::{Answer, Node, Store, eventually, get, post};

#[tokio::test]
async fn on_sqlite() {
    carry_on(Store::Sqlite).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn on_postgres() {
    carry_on(Store::Postgres).await;
}

#[tokio::test]
#[ignore = "needs MySQL"]
async fn on_mysql() {
    carry_on(Store::MySql).await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn on_redis() {
    carry_on(Store::Redis).await;
}

async fn carry_on(store: Store) {
    // The first version had no MySQL.
    for folder in
        fixture::versions().into_iter().filter(|folder| store != Store::MySql || !folder.ends_with("1"))
    {
        let fixture = Fixture::restore(store, &folder, identity).await;
        let has_database = store != Store::Redis;
        for (command, then) in fixture.then["lists"].as_object().unwrap() {
            if has_database || command.starts_with("requests") {
                assert_kept(then, &fixture.world.json(&Vec::from_iter(command.split(' '))).await, command);
            }
        }
        let node = fixture.world.serve().await;
        requests(&fixture, &node).await;
        locks(&fixture, &node).await;
        if has_database {
            tallies(&fixture, &node).await;
            ledger_and_events(&fixture, &node).await;
            effects(&fixture, &node).await;
        }
        node.kill().await;
    }
}

/// A later version may show more fields.
fn assert_kept(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(fields), _) => {
            fields.iter().for_each(|(name, then)| assert_kept(then, &now[name], &format!("{place}.{name}")));
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_kept(then, now, place));
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

async fn order(fixture: &Fixture, command: &str) {
    fixture.world.order(&Vec::from_iter(command.split(' '))).await.json();
}

async fn requests(fixture: &Fixture, node: &Node) {
    for (key, expected) in [
        ("completed", "201 replayed"),
        ("declined", "400 replayed"),
        ("resolved", "409 already_done"),
        ("processing", "409 in_flight"),
        ("unknown", "502 outcome_unknown"),
        ("crashed", "502 outcome_unknown"),
    ] {
        assert_eq!(fixture.retry(node, key).await.summary(), expected, "{key}");
    }
    let replay = fixture.retry(node, "completed").await;
    assert_eq!(replay.body, r#"{"answer to": "completed"}"#);
    assert_eq!(replay.header("location"), Some("/orders/1"));
    for (caller, amount, expected) in
        [("mina", 1, "422 key_reused"), ("jun", 12000, "409 credential_changed")]
    {
        let other =
            request(node, "/orders", "completed", caller).json(&json!({ "fate": "done", "amount": amount }));
        assert_eq!(Answer::to(other).await.summary(), expected);
    }
    assert!(fixture.take_calls().is_empty());

    assert_eq!(fixture.world.json(&["requests", "list", "--state", "unknown"]).await[0]["key"], "crashed");
    order(fixture, "requests resolve crashed --as not-applied").await;
    for expected in ["201", "201 replayed"] {
        assert_eq!(fixture.retry(node, "crashed").await.summary(), expected);
    }
    assert_eq!(fixture.take_calls().len(), 1);
}

async fn locks(fixture: &Fixture, node: &Node) {
    for (path, expected) in [("/accounts/2", "409 resource_locked"), ("/accounts/1", "201")] {
        assert_eq!(Answer::to(request(node, path, "new", "mina")).await.summary(), expected);
    }
    let fence = |call: &Value| call["fence"].as_str().unwrap().parse::<u64>().unwrap();
    let [call] = &fixture.take_calls()[..] else { panic!("just one of them should have run") };
    assert!(fence(call) > fence(fixture.first_call("unlocked")));
}

async fn tallies(fixture: &Fixture, node: &Node) {
    let metrics =
        String::from_utf8(Answer::to(get(node.url("admin", "/metrics"))).await.body.into()).unwrap();
    let tallies = fixture.then["tallies"].as_array().unwrap();
    assert!(!tallies.is_empty());
    for tally in tallies {
        assert!(metrics.lines().any(|line| tally == line), "{tally} is not in {metrics}");
    }
}

async fn ledger_and_events(fixture: &Fixture, node: &Node) {
    let gift = |id, amount| json!({ "type": "gift", "event_id": id, "account": "kim", "amount": amount });
    let total = |run, total| json!({ "account": "kim", "subject": "bonus", "run": run, "total": total });
    let event = |id, points| json!({ "id": id, "member": "kim", "points": points });
    for (path, body, expected) in [
        ("/v1/ledger/entries", gift("top-up", 10_000), "posted"),
        ("/v1/ledger/entries", gift("posted", 100), "duplicate"),
        ("/v1/ledger/entries", gift("posted", 101), "conflict"),
        ("/v1/ledger/entries", gift("refused", -500), "refused"),
        ("/v1/ledger/reverse", json!({ "type": "gift", "event_id": "reversed" }), "duplicate"),
        ("/v1/ledger/recompute", total(6, 1), "stale"),
        ("/v1/ledger/recompute", total(7, 1), "conflict"),
        ("/v1/ledger/recompute", total(8, 16), "posted"),
        ("/events/orders", event("processed", 5), "duplicate"),
        ("/events/orders", event("refused", -700), "refused"),
        ("/events/orders", event("rejected", 1), "processed"),
    ] {
        let port = if path.starts_with("/v1") { "admin" } else { "intake" };
        assert_eq!(
            Answer::to(post(node.url(port, path)).json(&body)).await.json()["result"],
            expected,
            "{body}"
        );
    }
    let windowed = post(node.url("intake", "/events/windowed")).body(r#"{"fate": "done"}"#);
    assert_eq!(Answer::to(windowed).await.json()["result"], "duplicate");

    order(fixture, "events retry refused").await;
    let balance = fixture.world.json(&["ledger", "balance", "kim"]).await;
    assert_eq!(balance["balance"], 100 + 5 + 10_000 + 16 + 1 - 700);
    fixture.world.json(&["ledger", "verify"]).await;
}

async fn effects(fixture: &Fixture, node: &Node) {
    for (fate, expected) in [("done", 200), ("changed", 409)] {
        let payload = json!({ "fate": fate, "id": "coupon:succeeded" });
        let again = json!({ "type": "coupon", "event_id": "succeeded", "payload": payload });
        assert_eq!(Answer::to(post(node.url("admin", "/v1/effects")).json(&again)).await.status, expected);
    }
    assert!(fixture.take_calls().is_empty(), "both providers are paused");
    order(fixture, "providers resume keyed").await;
    order(fixture, "providers resume bare").await;
    let states = [
        (
            "succeeded",
            &["coupon:doubtful", "coupon:sending", "coupon:forced", "coupon:retried", "coupon:paused"][..],
        ),
        (
            "unknown",
            &["coupon:doubtful-then-refused", "push:forced-then-refused", "push:sending", "push:unknown"],
        ),
        ("pending", &["coupon:delayed", "push:behind"]),
        ("failed", &["coupon:failed"]),
        ("cancelled", &["coupon:cancelled"]),
    ];
    for (state, keys) in states {
        for key in keys {
            wait_for(node, key, state).await;
        }
    }
    let calls = fixture.take_calls();
    for key in ["shop:coupon:doubtful", "shop:coupon:doubtful-then-refused", "shop:coupon:sending"] {
        assert!(calls.contains(fixture.first_call(key)), "{key} should go as it first did: {calls:?}");
    }
    for (key, event) in [("forced~2", "forced"), ("retried~2", "retried"), ("paused", "paused")] {
        let call = calls.iter().find(|call| call["key"] == format!("shop:coupon:{key}")).expect(key);
        assert_eq!(call["path"], format!("/v2/coupons?event={event}"));
    }
    assert_eq!(calls.len(), 7, "those six and the forced push: {calls:?}");

    order(fixture, "effects resolve push:cancel-asked --as not-applied").await;
    order(fixture, "effects resolve push:unknown --as applied").await;
    wait_for(node, "push:cancel-asked", "cancelled").await;
    wait_for(node, "push:behind", "succeeded").await;
    assert_eq!(fixture.take_calls().len(), 1);
}

async fn wait_for(node: &Node, key: &str, state: &str) {
    eventually(&format!("{key} is {state}"), async || {
        let effect = Answer::to(get(node.url("admin", &format!("/v1/effects/{key}")))).await.json();
        (effect["state"] == state).then_some(())
    })
    .await;
}

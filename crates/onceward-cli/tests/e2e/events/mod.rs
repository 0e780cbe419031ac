//! Configured consumers, the SQL functions and the ledger.

mod amounts;
mod batches;
mod broker;
mod conflicts;
mod examples;
mod failures;
mod forwarding;
mod headers;
mod kafka;
mod ledger;
mod load;
mod losses;
mod points;
mod set_aside;
mod settings;
mod sql;
mod webhooks;
mod workbooks;

use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::support::{Answer, Node, Relay, World, eventually, on_stores, post};

on_stores!([sqlite, postgres, mysql]:
    five_deliveries_grant_points_once_though_the_providers_answer_is_lost,
    a_malformed_event_is_named_and_writes_nothing,
    a_refused_debit_pays_nothing_out_now_or_later,
);
on_stores!([postgres]: an_outage_is_a_503_and_the_event_is_handled_afterwards);

const CONFIG: &str = r#"
[intake]
listen = "$ANY"

[consumers.settlement]
source = "http"
verify = "none"
event_id = "{{ event.eventId }}"

[[consumers.settlement.ledger]]
type = "point"
account = "{{ event.memberId }}"
amount = "{{ event.amount // 100 }}"

[[consumers.settlement.effects]]
type = "point"
payload = { member = "{{ event.memberId }}", points = "{{ event.amount // 100 }}", note = "{{ event.note | default('') | trim }}" }
recipient = "{{ event.recipient | default('') }}"

[providers.loyalty]
url = "$PROVIDER"
key = { header = "Idempotency-Key" }
key_ttl = "24h"

[effects.point]
provider = "loyalty"
retry = { base = "10ms" }
"#;

const ORDER_PAID: &str = r#"{"eventId":"evt-order-paid-10042","memberId":"user-100","amount":12000}"#;

async fn deliver(node: &Node, event: impl ToString) -> Answer {
    Answer::to(post(node.url("intake", "/events/settlement")).body(event.to_string())).await
}

async fn balance(world: &World) -> Value {
    world.json(&["ledger", "balance", "user-100"]).await["balance"].clone()
}

async fn connect(world: &World) -> PgConnection {
    PgConnection::connect(&world.database).await.unwrap()
}

async fn execute(db: &mut PgConnection, sql: &str) {
    db.execute(AssertSqlSafe(sql)).await.unwrap();
}

/// The one value of a query, as text.
async fn select(db: &mut PgConnection, expression: &str) -> sqlx::Result<String> {
    sqlx::query_scalar(AssertSqlSafe(format!("SELECT ({expression})::text"))).fetch_one(db).await
}

async fn five_deliveries_grant_points_once_though_the_providers_answer_is_lost(world: World) {
    world.configure(CONFIG);
    world.sandbox.add_fault(json!({ "service": "provider", "action": "drop", "when": "after" })).await;
    let nodes = [world.serve().await, world.serve().await];

    let answers = join_all((0..5).map(|n| deliver(&nodes[n % 2], ORDER_PAID))).await;
    let count = |result: &str| answers.iter().filter(|answer| answer.json()["result"] == result).count();
    assert_eq!((count("processed"), count("duplicate")), (1, 4));
    assert_eq!(balance(&world).await, 120);

    let show = async || world.json(&["effects", "show", "point:evt-order-paid-10042"]).await;
    eventually("the effect succeeds", async || (show().await["state"] == "succeeded").then_some(())).await;
    let calls = world.sandbox.list("calls").await;
    assert_eq!(Vec::from_iter(calls.iter().map(|call| &call["result"])), ["acted", "replayed"]);
    let journal = world.sandbox.list("journal").await;
    assert_eq!(journal.len(), 1);
    assert_eq!(serde_json::from_str::<Value>(journal[0]["body"].as_str().unwrap()).unwrap()["points"], 120);
}

async fn a_malformed_event_is_named_and_writes_nothing(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let with = |field: &str, value: Value| {
        let mut event: Value = serde_json::from_str(ORDER_PAID).unwrap();
        event[field] = value;
        event.to_string()
    };
    for (event, status, cause) in [
        ("{\"eventId\":".to_owned(), 400, "not JSON"),
        ("{}".to_owned(), 400, "event.eventId is missing"),
        (with("eventId", Value::Null), 400, "null"),
        (with("amount", "many".into()), 400, "amount"),
        // These fail after the entry has been posted.
        (with("recipient", "x".repeat(256).into()), 400, "the limit is 255"),
        (with("note", "a\0b".into()), 400, "u0000"),
        (with("note", "x".repeat(1024 * 1024).into()), 413, "limit"),
    ] {
        let answer = deliver(&node, event).await;
        assert!(
            answer.status == status && answer.json()["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
    assert_eq!((balance(&world).await, world.json(&["effects", "list"]).await), (json!(0), json!([])));
    assert_eq!(deliver(&node, ORDER_PAID).await.json()["result"], "processed");
}

async fn a_refused_debit_pays_nothing_out_now_or_later(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let debit = json!({ "eventId": "payout-1", "memberId": "user-100", "amount": -5000 });
    assert_eq!(deliver(&node, &debit).await.json()["result"], "refused");
    assert_eq!(deliver(&node, ORDER_PAID).await.json()["result"], "processed");
    assert_eq!(deliver(&node, &debit).await.json()["result"], "refused");

    assert_eq!(balance(&world).await, 120);
    assert_eq!(world.json(&["effects", "list"]).await.as_array().unwrap().len(), 1);
}

async fn an_outage_is_a_503_and_the_event_is_handled_afterwards(mut world: World) {
    let relay = Relay::to(&world.database).await;
    world.database.clone_from(&relay.url);
    world.configure(CONFIG);
    let node = world.serve().await;
    relay.cut();
    assert_eq!(deliver(&node, ORDER_PAID).await.summary(), "503 store_unavailable");
    relay.restore();
    assert_eq!(deliver(&node, ORDER_PAID).await.json()["result"], "processed");
    world.sandbox.wait_for("journal", 1).await;
}

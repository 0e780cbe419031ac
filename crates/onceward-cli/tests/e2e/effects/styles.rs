//! Each provider style, against the sandbox's imitation of it.

use serde_json::json;

use super::*;

on_stores!([sqlite, postgres]: each_style_loses_an_answer_and_acts_once);
on_stores!([sqlite]: each_style_waits_for_a_key_in_use, a_changed_request_is_refused_and_not_awaited,
    a_replayed_error_stays_in_doubt, a_toss_key_is_not_sent_under_other_credentials, refused_rows_are_reported);

/// A style, a path, and a payload.
const STYLES: [(&str, &str, &str); 10] = [
    ("stripe", "/v1/refunds", r#"{"amount":500,"metadata":{"order":"주문 1"}}"#),
    ("paypal", "/v2/checkout/orders", r#"{"intent":"CAPTURE"}"#),
    ("square", "/v2/refunds", r#"{"amount_money":{"amount":500}}"#),
    ("adyen", "/v71/payments", r#"{"reference":"o1"}"#),
    ("toss", "/v1/payments/p1/cancel", r#"{"cancelReason":"고객 요청"}"#),
    ("resend", "/emails", r#"{"subject":"hello"}"#),
    ("ec2", "/", r#"{"Action":"RunInstances","SecurityGroupId":["a","b"]}"#),
    ("sqs-fifo", "/", r#"{"QueueUrl":"q","MessageGroupId":"g","MessageBody":"hello"}"#),
    ("bigquery", "/projects/p/datasets/d/tables/t/insertAll", r#"{"rows":[{"json":{"n":1}}]}"#),
    ("cloud-tasks", "/v2/projects/p/locations/l/queues/q/tasks", r#"{"task":{}}"#),
];

async fn serve_all(world: &World, timeout: &str) -> Node {
    let sections = STYLES.map(|(style, path, _)| {
        format!(
            "[providers.{style}]\nurl = '$PROVIDER/{style}'\nstyle = '{style}'\ntimeout = '{timeout}'\n\
             [effects.{style}]\nprovider = '{style}'\npath = '{path}'\nretry = {{ base = '50ms', cap = '200ms' }}\n"
        )
    });
    world.configure(&format!("[admin]\nlisten = '$ANY'\n{}", sections.concat()));
    world.serve().await
}

async fn each_style_loses_an_answer_and_acts_once(world: World) {
    let node = serve_all(&world, "10s").await;
    // The long id fits no style's key as it is.
    for (round, event_id) in ["e1".to_owned(), "e".repeat(499)].iter().enumerate() {
        for (index, (style, _, payload)) in STYLES.iter().enumerate() {
            lose_next_answer(&world).await;
            enqueue(&node, style, event_id, serde_json::from_str(payload).unwrap()).await;
            let effect = reaches(&node, &format!("{style}:{event_id}"), "succeeded").await;
            assert_eq!(outcomes(&effect), ["unknown", "applied"], "{style}");
            assert_eq!(world.sandbox.done().await, round * STYLES.len() + index + 1, "{style}");
        }
    }
    let journal = world.sandbox.list("journal").await;
    assert_eq!(journal[0]["body"], "amount=500&metadata%5Border%5D=%EC%A3%BC%EB%AC%B8%201");
    assert_eq!(
        journal[6]["body"],
        "Action=RunInstances&SecurityGroupId.1=a&SecurityGroupId.2=b&ClientToken=ec2%3Ae1"
    );
}

async fn each_style_waits_for_a_key_in_use(world: World) {
    let node = serve_all(&world, "1s").await;
    for (style, _, payload) in STYLES {
        fault(&world, "delay", "before", json!({ "delay": "3s", "contains": format!("/{style}/") })).await;
        enqueue(&node, style, "e1", serde_json::from_str(payload).unwrap()).await;
    }
    for (style, ..) in STYLES {
        reaches(&node, &format!("{style}:e1"), "succeeded").await;
    }
    eventually("no call is delayed", async || {
        world.sandbox.list("calls").await.iter().all(|call| call["result"] != "fault").then_some(())
    })
    .await;
    assert_eq!(world.sandbox.done().await, STYLES.len());
}

async fn a_changed_request_is_refused_and_not_awaited(world: World) {
    let other = post(format!("{}/resend/emails", world.sandbox.url("provider")));
    Answer::to(other.header("idempotency-key", "resend:e1").json(&json!({ "subject": "other" }))).await;
    let node = serve_all(&world, "10s").await;
    enqueue(&node, "resend", "e1", json!({ "subject": "ours" })).await;
    assert_eq!(reports(&node, "resend:e1", "another request").await["state"], "failed");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_replayed_error_stays_in_doubt(world: World) {
    let node = serve_all(&world, "10s").await;
    fault(&world, "fail", "after", json!({ "saved": true })).await;
    enqueue(&node, "stripe", "e1", json!({ "amount": 1 })).await;
    assert_eq!(outcomes(&reaches(&node, "stripe:e1", "unknown").await), ["unknown", "unknown"]);
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_toss_key_is_not_sent_under_other_credentials(world: World) {
    let toss = |key| {
        format!("url = '$PROVIDER/toss'\nstyle = 'toss'\nauth = {{ basic = {{ username = '{key}' }} }}")
    };
    let node = serve(&world, &toss("old"), "").await;
    fault(&world, "hang", "after", json!({})).await;
    enqueue(&node, "it", "e1", json!({})).await;
    world.sandbox.wait_for("journal", 1).await;
    node.kill().await;
    reaches(&serve(&world, &toss("new"), "").await, "it:e1", "unknown").await;
    assert_eq!(world.sandbox.done().await, 1);
}

async fn refused_rows_are_reported(world: World) {
    let node = serve_all(&world, "10s").await;
    let rows = json!([{ "json": { "n": 1 } }, { "json": 5 }, { "json": { "n": 1 } }]);
    enqueue(&node, "bigquery", "all", json!({ "rows": rows })).await;
    assert_eq!(reports(&node, "bigquery:all", "3 of 3 rows").await["state"], "failed");
    enqueue(&node, "bigquery", "some", json!({ "rows": rows, "skipInvalidRows": true })).await;
    assert_eq!(reports(&node, "bigquery:some", "1 of 3 rows").await["state"], "succeeded");
    assert_eq!(world.sandbox.done().await, 2);
}

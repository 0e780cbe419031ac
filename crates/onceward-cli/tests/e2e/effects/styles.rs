//! Each provider style, against the sandbox's imitation of it.

use serde_json::json;

use super::*;

on_stores!([sqlite, postgres, mysql]: each_style_loses_an_answer_and_acts_once, refused_rows_are_reported);
on_stores!([sqlite]: each_style_waits_for_a_key_in_use, a_changed_request_is_refused_and_not_awaited,
    a_replayed_error_stays_in_doubt, a_toss_key_is_not_sent_under_other_credentials, bigquerys_defaults_repeat_a_call_that_times_out,
    a_key_with_no_stated_life_is_refused);
on_stores!(released [sqlite, postgres]: a_released_node_holds_a_partial_effect_for_a_person_too);
on_stores!(released [sqlite]: the_ietf_key_is_quoted_unless_a_released_node_has_sent_it_bare);

/// A style, a path, and a payload.
pub const STYLES: [(&str, &str, &str); 10] = [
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

pub async fn serve_all(world: &World, timeout: &str) -> Node {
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
    assert_eq!(reports(&node, "bigquery:some", "1 of 3 rows").await["state"], "partial");

    let partial_ones = async || {
        let status = world.json(&["status"]).await;
        status["attention"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|item| item["kind"] == "partial_effects")
            .count()
    };
    assert_eq!(partial_ones().await, 1);
    assert_eq!(world.json(&["effects", "list", "--state", "partial"]).await[0]["key"], "bigquery:some");
    assert_eq!(world.json(&["effects", "list", "--state", "unknown"]).await, json!([]));
    for action in [&["retry"][..], &["cancel"], &["resolve", "--as", "not-applied"]] {
        assert_eq!(world.order(&[&["effects"], action, &["bigquery:some"]].concat()).await.code, 1);
    }
    let closed = world.order(&["effects", "resolve", "bigquery:some", "--as", "applied"]).await.json();
    assert!(
        closed["state"] == "succeeded" && closed["last_error"].to_string().contains("1 of 3 rows"),
        "{closed}"
    );
    assert_eq!((partial_ones().await, world.sandbox.done().await), (0, 2));
}

async fn a_released_node_holds_a_partial_effect_for_a_person_too(world: World) {
    let node = serve_all(&world, "10s").await;
    let rows = json!({ "rows": [{ "json": { "n": 1 } }, { "json": 5 }], "skipInvalidRows": true });
    enqueue(&node, "bigquery", "some", rows).await;
    reaches(&node, "bigquery:some", "partial").await;
    node.kill().await;

    let released = world.serve_released().await;
    enqueue(&released, "resend", "later", json!({})).await;
    reaches(&released, "resend:later", "succeeded").await;
    let status = Answer::to(get(released.url("admin", "/v1/status"))).await.json();
    assert_eq!(status["attention"][0]["kind"], "unknown_effects");
    assert_eq!(world.sandbox.list("calls").await.len(), 3);
}

async fn the_ietf_key_is_quoted_unless_a_released_node_has_sent_it_bare(world: World) {
    world.configure(&config("url = '$PROVIDER'\nstyle = 'ietf'", ""));
    let released = world.serve_released().await;
    fault(&world, "hang", "before", json!({})).await;
    enqueue(&released, "it", "old", json!({})).await;
    world.sandbox.wait_for("calls", 1).await;
    released.kill().await;

    let node = world.serve().await;
    reaches(&node, "it:old", "succeeded").await;
    enqueue(&node, "it", "new", json!({})).await;
    let journal = world.sandbox.wait_for("journal", 2).await;
    assert_eq!([0, 1].map(|entry| &journal[entry]["headers"]["idempotency-key"]), ["it:old", "\"it:new\""]);
}

async fn bigquerys_defaults_repeat_a_call_that_times_out(world: World) {
    let node = serve(&world, "url = '$PROVIDER/bigquery/tables/t/insertAll'\nstyle = 'bigquery'", "").await;
    fault(&world, "hang", "after", json!({})).await;
    enqueue(&node, "it", "e1", json!({ "rows": [{ "json": { "n": 1 } }] })).await;
    assert_eq!(outcomes(&reaches(&node, "it:e1", "succeeded").await), ["unknown", "applied"]);
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_key_with_no_stated_life_is_refused(world: World) {
    world.configure(&config("url = '$PROVIDER'\nkey = { header = 'Idempotency-Key' }", ""));
    assert!(world.refusal(&["serve"]).await.contains("key needs a key_ttl"));
}

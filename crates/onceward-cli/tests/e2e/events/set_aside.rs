//! `onceward events` and `/v1/events`.

use serde_json::json;

use super::{CONFIG, ORDER_PAID, balance, deliver};
use crate::support::{Answer, World, get, on_stores, post};

on_stores!([sqlite, postgres, mysql]:
    a_rejected_event_runs_once_the_config_is_fixed,
    a_refused_event_is_retried_through_the_api,
    a_dismissed_event_is_kept_and_needs_no_attention,
);
on_stores!([sqlite]: a_number_that_is_also_an_event_id_is_refused);

async fn a_rejected_event_runs_once_the_config_is_fixed(world: World) {
    world.configure(&CONFIG.replace("event.eventId", "event.event_id"));
    let node = world.serve().await;
    let request =
        post(node.url("intake", "/events/settlement")).bearer_auth("hunter2").header("x_api_key", "hunter2");
    assert_eq!(Answer::to(request.body(ORDER_PAID)).await.status, 400);
    let kept = world.json(&["events", "show", "1"]).await;
    assert!(kept["body"] == ORDER_PAID && !kept.to_string().contains("hunter2"), "{kept}");

    assert_eq!(world.run(&["events", "retry", "1"]).await.code, 2);
    assert_eq!(world.order(&["events", "retry"]).await.code, 2);
    assert_eq!(world.order(&["events", "retry", "1"]).await.code, 1);
    world.configure(CONFIG);
    world.order(&["events", "retry", "1", "--dry-run"]).await.json();
    assert_eq!(balance(&world).await, 0);
    assert_eq!(
        world.order(&["events", "retry", "--error", "MISSING"]).await.json()[0]["result"],
        "processed"
    );
    assert_eq!(world.order(&["events", "retry", "1"]).await.code, 1);

    assert_eq!(world.sandbox.wait_for("journal", 1).await.len(), 1);
    assert_eq!((balance(&world).await, world.json(&["events", "list"]).await), (json!(120), json!([])));
    assert_eq!(world.json(&["audit"]).await[1]["detail"], "settlement: processed");
}

async fn a_refused_event_is_retried_through_the_api(world: World) {
    world.configure(&format!("[admin]\nlisten = \"$ANY\"\n{CONFIG}"));
    let node = world.serve().await;
    deliver(&node, json!({ "eventId": "payout-1", "memberId": "user-100", "amount": -5000 })).await;
    let early = json!({ "operator": "mina", "reason": "before the top-up" });
    let again = Answer::to(post(node.url("admin", "/v1/events/1/retry")).json(&early)).await;
    assert_eq!((again.status, &again.json()["result"]), (409, &json!("refused")));
    deliver(&node, ORDER_PAID).await;
    let listed = Answer::to(get(node.url("admin", "/v1/events?state=refused&consumer=settlement&since=1h")))
        .await
        .json();
    assert_eq!(listed["items"][0]["event_id"], "payout-1");

    let retry = async |operator| {
        Answer::to(
            post(node.url("admin", "/v1/events/1/retry"))
                .json(&json!({ "operator": operator, "reason": "topped up" })),
        )
        .await
    };
    assert_eq!(retry(" ").await.status, 400);
    assert_eq!(retry("mina").await.json()["result"], "processed");
    assert_eq!(retry("mina").await.status, 409);
    assert_eq!(Answer::to(get(node.url("admin", "/v1/events/1"))).await.json()["state"], "retried");
    assert_eq!(balance(&world).await, 70);
}

async fn a_dismissed_event_is_kept_and_needs_no_attention(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let rejected = async || world.json(&["status"]).await["events_rejected"].clone();
    assert_eq!(deliver(&node, "junk").await.status, 400);
    world.order(&["events", "dismiss", "1", "--dry-run"]).await.json();
    assert_eq!(rejected().await, 1);

    assert_eq!(world.order(&["events", "dismiss", "1"]).await.json()["result"], "dismissed");
    assert_eq!(world.order(&["events", "dismiss", "1"]).await.code, 1);
    assert_eq!((rejected().await, world.json(&["events", "list"]).await), (json!(0), json!([])));
    assert_eq!(world.json(&["events", "show", "1"]).await["body"], "junk");
    assert_eq!(world.json(&["audit"]).await[0]["action"], "events.dismiss");

    deliver(&node, "junk").await;
    assert_eq!(rejected().await, 1);
}

async fn a_number_that_is_also_an_event_id_is_refused(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    for event_id in ["first", "1"] {
        deliver(&node, json!({ "eventId": event_id })).await;
    }
    assert_eq!(world.order(&["events", "dismiss", "1"]).await.code, 1);
    assert_eq!(world.order(&["events", "dismiss", "--event-id", "1"]).await.json()[0]["id"], 2);
    assert_eq!(world.order(&["events", "dismiss", "1"]).await.code, 1, "the closed record still has that id");
    assert_eq!(world.order(&["events", "dismiss", "--error", ""]).await.code, 2);
    assert_eq!(world.json(&["events", "show", "#1"]).await["event_id"], "first");
}

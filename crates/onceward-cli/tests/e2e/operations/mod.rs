//! What the engineer on call uses.

mod access;
mod aim;
mod console;
mod deploys;
mod evidence;
mod metrics;
mod openapi;
mod outage;
mod personal_data;
mod scale;
mod token_file;
mod traces;

use serde_json::{Value, json};

use crate::support::{Answer, Node, World, eventually, get, post};

const CONFIG: &str = r#"
[intake]
listen = "$ANY"

[gateway]
listen = "$ANY"
upstream = "$SHOP"

[consumers.shop]
verify = "none"
event_id = "{{ event.id }}"
ledger = [{ type = "point", account = "user-100", amount = "{{ event.points }}" }]
effects = [{ type = "sms", when = "{{ event.sms is defined }}" }]

[providers.coupons]
url = "$PROVIDER"
key = { header = "Idempotency-Key" }
key_ttl = "24h"

[providers.texts]
url = "$PROVIDER/bare"

[effects.coupon]
provider = "coupons"
retry = { base = "10ms", cap = "50ms" }

[effects.sms]
provider = "texts"

[admin]
listen = "$ANY"
"#;

const TOKENS: &str = r#"tokens = [
    { name = "board", role = "viewer", secret = "viewer-secret" },
    { name = "shop", role = "app", secret = "app-secret" },
    { name = "points", role = "worker", secret = "worker-secret" },
    { name = "on-call", role = "operator", secret = "operator-secret" },
]"#;

fn operators_token(node: &Node) -> String {
    node.token().unwrap_or("operator-secret".to_owned())
}

async fn read(node: &Node, path: &str) -> Answer {
    Answer::to(get(node.url("admin", path)).bearer_auth(operators_token(node))).await
}

async fn write(node: &Node, path: &str, body: Value) -> Answer {
    Answer::to(post(node.url("admin", path)).bearer_auth(operators_token(node)).json(&body)).await
}

async fn enqueue(node: &Node, kind: &str, event_id: &str) -> u16 {
    write(node, "/v1/effects", json!({ "type": kind, "event_id": event_id, "payload": { "id": event_id } }))
        .await
        .status
}

async fn deliver(node: &Node, event: Value) -> Answer {
    Answer::to(post(node.url("intake", "/events/shop")).json(&event)).await
}

async fn reaches(node: &Node, key: &str, state: &str) {
    let path = format!("/v1/effects/{key}");
    eventually(&format!("{key} is {state}"), async || {
        (read(node, &path).await.json()["state"] == state).then_some(())
    })
    .await;
}

async fn lose_answer(world: &World, service: &str) {
    world.sandbox.add_fault(json!({ "service": service, "when": "after", "action": "drop" })).await;
}

/// Leaves an unknown effect `sms:evt-1`, an unknown request `order-1` and a rejected event.
async fn make_trouble(world: &World, node: &Node) {
    lose_answer(world, "provider").await;
    lose_answer(world, "shop").await;
    deliver(node, json!({ "id": "evt-1", "points": 5, "sms": true })).await;
    assert_eq!(deliver(node, json!({ "id": "evt-0" })).await.status, 400);
    assert_eq!(
        Answer::to(post(node.url("gateway", "/")).header("idempotency-key", "order-1")).await.status,
        502
    );
    reaches(node, "sms:evt-1", "unknown").await;
}

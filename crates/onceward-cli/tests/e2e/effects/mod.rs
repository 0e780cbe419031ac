//! The outbox and its worker.

mod accounts;
mod answers;
mod auth;
mod doubt;
mod endpoints;
mod fairness;
mod flow;
mod load;
mod mail;
mod meanings;
mod outside;
mod publishing;
mod recipes;
mod requests;
mod secrets;
mod settings;
mod stores;
mod styles;

use serde_json::{Value, json};

use crate::support::{Answer, Node, World, eventually, get, on_stores, post};

on_stores!([sqlite, postgres, mysql]:
    enqueueing_again_is_a_duplicate_or_a_conflict,
    a_keyed_effect_outlives_failures_before_and_after_acting,
    doubt_without_a_key_is_never_sent_again,
    a_refusal_after_doubt_is_unknown_and_not_failed,
);

const CONFIG: &str = r#"
[admin]
listen = "$ANY"

[providers.keyed]
url = "$PROVIDER"
key = { header = "Idempotency-Key" }
key_ttl = "24h"

[providers.bare]
url = "$PROVIDER/bare"

[effects.coupon]
provider = "keyed"
path = "/coupons/{{ payload.member }}"
retry = { base = "10ms", cap = "50ms" }

[effects.sms]
provider = "bare"
retry = { base = "10ms", cap = "50ms" }
"#;

/// One provider and one type, both named `it`, with these settings and quick retries.
fn config(provider: &str, effect: &str) -> String {
    let retry = if effect.contains("retry =") { "" } else { r#"retry = { base = "10ms", cap = "50ms" }"# };
    format!(
        "[admin]\nlisten = '$ANY'\n[providers.it]\n{provider}\n[effects.it]\nprovider = 'it'\n{retry}\n{effect}\n"
    )
}

const KEYED: &str = "url = '$PROVIDER'\nkey = { header = 'Idempotency-Key' }\nkey_ttl = '24h'";
const BARE: &str = "url = '$PROVIDER/bare'";

async fn serve(world: &World, provider: &str, effect: &str) -> Node {
    world.configure(&config(provider, effect));
    world.serve().await
}

async fn serve_with(world: &World, variables: &[(&str, &str)]) -> Node {
    Node::start(world.command(&["serve"]).envs(variables.iter().copied())).await
}

/// Makes the provider do `action`, `when` before or after acting, with any `more` fields.
async fn fault(world: &World, action: &str, when: &str, mut more: Value) {
    (more["action"], more["when"]) = (action.into(), when.into());
    more.as_object_mut().unwrap().entry("service").or_insert("provider".into());
    world.sandbox.add_fault(more).await;
}

async fn lose_next_answer(world: &World) {
    fault(world, "drop", "after", json!({})).await;
}

/// Waits until the effect's last error contains `text`.
async fn reports(node: &Node, key: &str, text: &str) -> Value {
    let has_text = |effect: &Value| effect["last_error"].as_str().is_some_and(|error| error.contains(text));
    eventually(&format!("{key} reports {text}"), async || Some(show(node, key).await).filter(has_text)).await
}

async fn show(node: &Node, key: &str) -> Value {
    Answer::to(get(node.url("admin", &format!("/v1/effects/{key}")))).await.json()
}

async fn submit(node: &Node, effect: Value) -> u16 {
    Answer::to(post(node.url("admin", "/v1/effects")).json(&effect)).await.status
}

async fn enqueue(node: &Node, kind: &str, event_id: &str, payload: Value) -> u16 {
    submit(node, json!({ "type": kind, "event_id": event_id, "payload": payload })).await
}

/// Waits until the effect is in `state`, and returns it with its history.
async fn reaches(node: &Node, key: &str, state: &str) -> Value {
    let is_there = |effect: &Value| effect["state"] == state;
    eventually(&format!("{key} is {state}"), async || Some(show(node, key).await).filter(is_there)).await
}

fn outcomes(effect: &Value) -> Vec<&str> {
    effect["history"].as_array().unwrap().iter().map(|attempt| attempt["outcome"].as_str().unwrap()).collect()
}

async fn enqueueing_again_is_a_duplicate_or_a_conflict(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    assert_eq!(enqueue(&node, "coupon", "e 1", json!({ "member": "u/1" })).await, 201);
    assert_eq!(enqueue(&node, "coupon", "e 1", json!({ "member": "u/1" })).await, 200);
    assert_eq!(enqueue(&node, "coupon", "e 1", json!({ "member": "u/2" })).await, 409);
    assert_eq!(enqueue(&node, "coupon", "", json!({})).await, 400);

    reaches(&node, "coupon:e%201", "succeeded").await;
    let journal = world.sandbox.list("journal").await;
    assert_eq!(journal.len(), 1);
    assert_eq!((&journal[0]["key"], &journal[0]["path"]), (&json!("coupon:e%201"), &json!("/coupons/u%2F1")));
    assert_eq!(world.json(&["effects", "list", "--state", "succeeded"]).await[0]["key"], "coupon:e%201");
    assert_eq!(world.json(&["effects", "list", "--state", "pending"]).await, json!([]));
}

async fn a_keyed_effect_outlives_failures_before_and_after_acting(world: World) {
    world.configure(CONFIG);
    world.sandbox.add_fault(json!({ "service": "provider", "action": "fail", "status": 429 })).await;
    world.sandbox.add_fault(json!({ "service": "provider", "action": "fail", "when": "after" })).await;
    let node = world.serve().await;
    enqueue(&node, "coupon", "e1", json!({ "member": "u1" })).await;

    reaches(&node, "coupon:e1", "succeeded").await;
    assert_eq!(
        outcomes(&world.json(&["effects", "show", "coupon:e1"]).await),
        ["not_applied", "unknown", "applied"]
    );
    assert_eq!(world.sandbox.done().await, 1);
}

async fn doubt_without_a_key_is_never_sent_again(world: World) {
    world.configure(CONFIG);
    world.sandbox.add_fault(json!({ "service": "provider", "action": "drop", "when": "after" })).await;
    let node = world.serve().await;
    enqueue(&node, "sms", "e1", json!({})).await;
    assert_eq!(reaches(&node, "sms:e1", "unknown").await["due_at"], Value::Null);

    enqueue(&node, "sms", "e2", json!({})).await;
    reaches(&node, "sms:e2", "succeeded").await;
    assert_eq!(world.sandbox.list("calls").await.len(), 2);
}

async fn a_refusal_after_doubt_is_unknown_and_not_failed(world: World) {
    world.configure(CONFIG);
    world.sandbox.add_fault(json!({ "service": "provider", "action": "drop", "when": "after" })).await;
    world
        .sandbox
        .add_fault(json!({ "service": "provider", "action": "fail", "status": 400, "times": 2 }))
        .await;
    let node = world.serve().await;
    enqueue(&node, "coupon", "doubted", json!({ "member": "u1" })).await;
    assert_eq!(outcomes(&reaches(&node, "coupon:doubted", "unknown").await), ["unknown", "refused"]);

    enqueue(&node, "coupon", "certain", json!({ "member": "u1" })).await;
    assert_eq!(outcomes(&reaches(&node, "coupon:certain", "failed").await), ["refused"]);
    assert_eq!(world.sandbox.done().await, 1);
}

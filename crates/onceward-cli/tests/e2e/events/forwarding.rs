//! `forward`, when the receiver's answer is lost.

use serde_json::{Value, json};

use crate::support::{Answer, World, eventually, on_stores, post};

on_stores!([sqlite]: by_default_it_is_unknown, with_a_stated_key_it_is_sent_again, it_is_repeated_where_that_is_asked);

/// The state that the relay comes to, and how many calls the receiver got.
async fn lose_an_answer(world: &World, settings: &str) -> (Value, usize) {
    world.configure(&format!(
        "[intake]\nlisten = '$ANY'\n[consumers.hooks]\nverify = {{ scheme = 'none' }}\nforward = '$PROVIDER/hooks'\n{settings}"
    ));
    world.sandbox.add_fault(json!({ "service": "provider", "action": "drop", "when": "after" })).await;
    let node = world.serve().await;
    Answer::to(post(node.url("intake", "/events/hooks")).header("webhook-id", "1").body("{}")).await;
    let settled = eventually("nothing more is due", async || {
        let effect = world.json(&["effects", "show", "forward.hooks:1"]).await;
        (effect["state"] != "sending" && effect["due_at"].is_null()).then_some(effect)
    });
    (settled.await["state"].clone(), world.sandbox.list("calls").await.len())
}

async fn by_default_it_is_unknown(world: World) {
    assert_eq!(lose_an_answer(&world, "").await, (json!("unknown"), 1));
}

async fn with_a_stated_key_it_is_sent_again(world: World) {
    assert_eq!(lose_an_answer(&world, "forward_key_ttl = '1h'").await, (json!("succeeded"), 2));
    assert_eq!(world.sandbox.done().await, 1);
}

async fn it_is_repeated_where_that_is_asked(world: World) {
    assert_eq!(lose_an_answer(&world, "forward_on_unknown = 'repeat'").await, (json!("succeeded"), 2));
}

//! A pause and `money` stay until an operator clears them.

use serde_json::json;

use crate::support::{Answer, Finished, Node, World, eventually, on_stores, post};

on_stores!([sqlite, postgres, mysql]:
    a_renamed_provider_stays_paused,
    a_type_takes_its_pause_to_a_new_provider,
    money_outlasts_a_config_that_lacks_it,
);
on_stores!(released [sqlite, postgres]: a_released_worker_lifts_neither_money_nor_a_pause);

fn configure(world: &World, provider: &str, path: &str, kind: &str, settings: &str) {
    world.configure(&format!(
        "[intake]\nlisten = '$ANY'\n[consumers.shop]\nverify = {{ scheme = 'none' }}\neffects = [{{ type = '{kind}' }}]\n\
         [providers.{provider}]\nurl = '$PROVIDER{path}'\n[effects.{kind}]\nprovider = '{provider}'\n{settings}"
    ));
}

async fn enqueue(node: &Node, event_id: &str) {
    let event = post(node.url("intake", "/events/shop")).header("webhook-id", event_id).body("{}");
    assert_eq!(Answer::to(event).await.status, 200);
}

/// Shows that `provider` holds a new effect back, and sends it once it is resumed.
async fn assert_paused(world: &World, provider: &str, node: Node) {
    enqueue(&node, "held").await;
    let listed = world.json(&["providers", "list"]).await;
    assert!(
        listed.as_array().unwrap().iter().any(|one| one["name"] == provider && one["paused"] == true),
        "{listed}"
    );
    let before = world.sandbox.done().await;
    assert_eq!(world.json(&["effects", "list", "--state", "pending"]).await.as_array().unwrap().len(), 1);
    world.order(&["providers", "resume", provider]).await.json();
    world.sandbox.wait_for("journal", before + 1).await;
}

async fn pay_once(world: &World) {
    let node = world.serve().await;
    enqueue(&node, "1").await;
    let state = async || world.json(&["effects", "show", "pay:1"]).await["state"].clone();
    eventually("it is paid", async || (state().await == "succeeded").then_some(())).await;
}

async fn resend(world: &World) -> Finished {
    world.order(&["effects", "resend", "pay:1"]).await
}

async fn a_renamed_provider_stays_paused(world: World) {
    configure(&world, "first", "", "pay", "");
    world.serve().await;
    configure(&world, "bank", "", "pay", "");
    world.serve().await;
    world.order(&["providers", "pause", "bank"]).await.json();

    configure(&world, "new_bank", "", "payout", "");
    assert!(world.refusal(&["serve"]).await.contains("its pause would be lifted"));
    world.order(&["names", "accept"]).await.json();
    assert_paused(&world, "new_bank", world.serve().await).await;
}

async fn a_type_takes_its_pause_to_a_new_provider(world: World) {
    configure(&world, "bank", "/v1", "pay", "");
    world.order(&["providers", "pause", "bank"]).await.json();
    configure(&world, "new_bank", "/v2", "pay", "");
    assert_paused(&world, "new_bank", world.serve().await).await;
}

async fn money_outlasts_a_config_that_lacks_it(world: World) {
    configure(&world, "bank", "", "pay", "money = true");
    pay_once(&world).await;
    configure(&world, "bank", "", "pay", "on_unknown = 'repeat'");
    let refused = world.run(&["serve"]).await;
    assert!(refused.code != 0 && refused.stderr.contains("clear-money"), "{refused:?}");

    configure(&world, "bank", "", "pay", "");
    let _node = world.serve().await;
    world.order(&["effects", "clear-money", "pay", "--dry-run"]).await.json();
    assert_eq!((resend(&world).await.code, world.sandbox.done().await), (1, 1));
    world.order(&["effects", "clear-money", "pay"]).await.json();
    assert_eq!(world.json(&["audit"]).await[0]["action"], json!("types.clear_money"));
    resend(&world).await.json();
    world.sandbox.wait_for("journal", 2).await;
}

async fn a_released_worker_lifts_neither_money_nor_a_pause(world: World) {
    configure(&world, "bank", "", "pay", "money = true");
    pay_once(&world).await;
    world.order(&["providers", "pause", "bank"]).await.json();

    configure(&world, "old_bank", "", "pay", "");
    let old = world.serve_released().await;
    assert_eq!(resend(&world).await.code, 1);
    assert_paused(&world, "old_bank", old).await;
}

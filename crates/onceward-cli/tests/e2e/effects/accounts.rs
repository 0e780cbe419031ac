//! An effect in doubt is sent again only to the address and the account that may know its key.

use serde_json::json;

use super::*;

on_stores!([sqlite, postgres, mysql]: an_address_that_is_switched_away_and_back_gets_no_repeat, a_call_keeps_the_timeout_that_it_was_given);
on_stores!([sqlite]: new_credentials_may_be_another_account, a_named_account_may_rotate_its_credentials);

/// Leaves the effect done at the provider, and its node dead before the answer.
async fn die_in_doubt(world: &World, node: Node, event_id: &str) {
    let done = world.sandbox.done().await;
    fault(world, "hang", "after", json!({})).await;
    enqueue(&node, "it", event_id, json!({})).await;
    world.sandbox.wait_for("journal", done + 1).await;
    node.kill().await;
}

async fn an_address_that_is_switched_away_and_back_gets_no_repeat(world: World) {
    fault(&world, "fail", "before", json!({ "status": 429, "retry_after": "3" })).await;
    let node = serve(&world, KEYED, "").await;
    enqueue(&node, "it", "e1", json!({})).await;
    reports(&node, "it:e1", "429").await;
    node.kill().await;

    fault(&world, "hang", "after", json!({})).await;
    let elsewhere = serve(&world, &KEYED.replace("$PROVIDER", "$PROVIDER/resend/emails"), "").await;
    world.sandbox.wait_for("journal", 1).await;
    elsewhere.kill().await;

    assert_eq!(reports(&serve(&world, KEYED, "").await, "it:e1", "has changed").await["state"], "unknown");
    assert_eq!(world.sandbox.done().await, 1);
}

const CREDENTIALS: [&str; 5] = [
    "auth.bearer = '${WHO}'",
    "auth.basic = { username = 'api', password = '${WHO}' }",
    "auth.aws = { region = 'r', service = 's', access_key_id = '${WHO}', secret_access_key = 'secret' }",
    "headers = { Stripe-Account = '${WHO}' }",
    "headers = { X-Api-Key = \"{{ '${WHO}' }}\" }",
];

async fn new_credentials_may_be_another_account(world: World) {
    for (row, credentials) in CREDENTIALS.iter().enumerate() {
        world.configure(&config(&format!("{KEYED}\n{credentials}"), ""));
        die_in_doubt(&world, serve_with(&world, &[("WHO", "shop-0001")]).await, &row.to_string()).await;
        let node = serve_with(&world, &[("WHO", "shop-0002")]).await;
        assert_eq!(reports(&node, &format!("it:{row}"), "has changed").await["state"], "unknown");
        assert_eq!(world.sandbox.list("calls").await.len(), row + 1);
    }
}

async fn a_named_account_may_rotate_its_credentials(world: World) {
    let serve_as = async |account: &str, secret: &str| {
        serve(&world, &format!("{KEYED}\naccount = '{account}'\nauth.bearer = '{secret}'"), "").await
    };
    die_in_doubt(&world, serve_as("shop", "old").await, "e1").await;
    let node = serve_as("shop", "new").await;
    reaches(&node, "it:e1", "succeeded").await;

    die_in_doubt(&world, node, "e2").await;
    reaches(&serve_as("other", "new").await, "it:e2", "unknown").await;

    world.configure(&config(&format!("{KEYED}\naccount = 'shop'\n{}", CREDENTIALS[3]), ""));
    die_in_doubt(&world, serve_with(&world, &[("WHO", "shop-0001")]).await, "e3").await;
    reaches(&serve_with(&world, &[("WHO", "shop-0002")]).await, "it:e3", "unknown").await;
    assert_eq!((world.sandbox.list("calls").await.len(), world.sandbox.done().await), (4, 3));
}

async fn a_call_keeps_the_timeout_that_it_was_given(world: World) {
    die_in_doubt(&world, serve(&world, &format!("{BARE}\ntimeout = '10m'"), "").await, "e1").await;
    reaches(&serve(&world, &format!("{BARE}\ntimeout = '1s'"), "").await, "it:e1", "unknown").await;
    let refused = world.order(&["effects", "resolve", "it:e1", "--as", "not-applied"]).await;
    assert!(refused.stderr.contains("may be at work until"), "{refused:?}");
}

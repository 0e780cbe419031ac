//! Calls whose outcome is lost, and how that is settled.

use serde_json::json;

use super::*;
use crate::support::Relay;

on_stores!([sqlite, postgres, mysql]:
    a_killed_worker_is_followed_by_the_same_key,
    a_killed_worker_with_no_key_is_followed_by_the_lookup,
    a_timeout_and_then_an_outage_is_unknown_and_not_failed,
    doubt_that_outlasts_the_key_is_not_sent_again,
    a_success_after_recovery_is_kept,
    only_found_and_absent_settle_a_lookup,
    a_forced_resend_needs_a_name_a_reason_and_no_money,
    doubt_is_repeated_only_if_the_type_says_so,
    doubt_is_not_sent_to_another_address,
    another_address_cannot_say_that_it_is_absent,
    a_few_bad_effects_do_not_hold_back_a_good_one,
    a_lookup_waits_out_the_timeout_of_a_call_whose_link_broke,
    a_replay_of_someone_elses_request_is_unknown,
);

const LOOKUP: &str = r#"lookup = { path = "/lookup/{{ key }}", after = "100ms", found = "{{ response.status == 200 }}", absent = "{{ response.status == 404 }}" }"#;

/// Leaves `it:e1` done at the provider, which has not answered yet.
async fn hang_after_acting(world: &World, node: &Node) {
    fault(world, "hang", "after", json!({})).await;
    enqueue(node, "it", "e1", json!({})).await;
    world.sandbox.wait_for("journal", 1).await;
}

async fn a_killed_worker_is_followed_by_the_same_key(world: World) {
    let node = serve(&world, KEYED, "path = '/first'").await;
    hang_after_acting(&world, &node).await;
    node.kill().await;

    let node = serve(&world, KEYED, "path = '/edited'\nbody = { other = 1 }").await;
    assert_eq!(outcomes(&reaches(&node, "it:e1", "succeeded").await), ["unknown", "applied"]);
    let calls = world.sandbox.list("calls").await;
    assert_eq!((&calls[1]["path"], &calls[1]["result"]), (&json!("/first"), &json!("replayed")));
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_killed_worker_with_no_key_is_followed_by_the_lookup(world: World) {
    let (provider, effect) = (format!("{BARE}\ntimeout = '5s'"), "body = { reference = '{{ key }}' }");
    let node = serve(&world, &provider, effect).await;
    hang_after_acting(&world, &node).await;
    node.kill().await;
    let node = world.serve().await;
    reaches(&node, "it:e1", "unknown").await;

    world.configure(&config(&provider, &format!("{effect}\n{LOOKUP}")));
    assert_eq!(world.json(&["effects", "lookup", "it:e1"]).await["state"], "succeeded");
    assert_eq!(world.sandbox.list("calls").await.len(), 1);
}

async fn a_timeout_and_then_an_outage_is_unknown_and_not_failed(world: World) {
    fault(&world, "hang", "after", json!({})).await;
    fault(&world, "fail", "before", json!({ "status": 429, "times": 0 })).await;
    let provider = format!("{}\ntimeout = '1s'", KEYED.replace("24h", "8s"));
    let node = serve(&world, &provider, "retry = { attempts = 2, base = '10ms', cap = '200ms' }").await;
    enqueue(&node, "it", "e1", json!({})).await;
    assert!(outcomes(&reaches(&node, "it:e1", "unknown").await).len() > 2);
    assert_eq!(world.sandbox.done().await, 1);
}

async fn doubt_that_outlasts_the_key_is_not_sent_again(world: World) {
    let provider = format!("{}\ntimeout = '2s'", KEYED.replace("24h", "3s"));
    let node = serve(&world, &provider, "").await;
    hang_after_acting(&world, &node).await;
    node.kill().await;
    // The dead worker's lease alone outlasts the key's window.
    let node = world.serve().await;
    reaches(&node, "it:e1", "unknown").await;
    enqueue(&node, "it", "e2", json!({})).await;
    reaches(&node, "it:e2", "succeeded").await;
    assert_eq!(world.sandbox.list("calls").await.len(), 2);
}

async fn a_success_after_recovery_is_kept(world: World) {
    let frozen = serve(&world, &format!("{BARE}\ntimeout = '5m'"), "").await;
    hang_after_acting(&world, &frozen).await;
    let lock = onceward::Database::connect(&world.database).await.unwrap();
    // SQLite's one write lock must not be frozen with the worker.
    let freeze = lock.transaction(async |_tx| {
        frozen.signal("STOP");
        Ok::<_, onceward::Error>(())
    });
    freeze.await.unwrap();
    let other = world.serve().await;
    reaches(&other, "it:e1", "unknown").await;

    world.sandbox.clear_faults().await;
    frozen.signal("CONT");
    assert_eq!(outcomes(&reaches(&other, "it:e1", "succeeded").await), ["applied"]);
    assert_eq!(world.sandbox.list("calls").await.len(), 1);
}

async fn only_found_and_absent_settle_a_lookup(world: World) {
    let effect = r#"body = { reference = "{{ key }}" }
        [effects.it.lookup]
        path = "/lookup?contains={{ key }}"
        after = "100ms"
        found = "{{ response.status == 200 and response.body['items'] | length > 0 }}"
        absent = "{{ response.status == 200 and response.body['items'] == [] }}""#;
    let node = serve(&world, &format!("{BARE}\ntimeout = '2s'"), effect).await;
    lose_next_answer(&world).await;
    let proxy = json!({ "status": 404, "lookups": true, "contains": "lookup", "times": 0 });
    fault(&world, "fail", "before", proxy).await;
    enqueue(&node, "it", "done", json!({})).await;
    assert_eq!(reports(&node, "it:done", "proved nothing").await["state"], "unknown");
    world.sandbox.clear_faults().await;
    let found = reaches(&node, "it:done", "succeeded").await;
    assert_eq!((outcomes(&found), &found["response"]["status"]), (vec!["unknown"], &json!(200)));

    fault(&world, "drop", "before", json!({})).await;
    enqueue(&node, "it", "lost", json!({})).await;
    assert_eq!(outcomes(&reaches(&node, "it:lost", "succeeded").await), ["unknown", "applied"]);
    assert_eq!(world.sandbox.done().await, 2);
}

async fn a_forced_resend_needs_a_name_a_reason_and_no_money(world: World) {
    let node = serve(&world, KEYED, "[effects.pay]\nprovider = 'it'\nmoney = true").await;
    for kind in ["it", "pay"] {
        enqueue(&node, kind, "e1", json!({})).await;
        reaches(&node, &format!("{kind}:e1"), "succeeded").await;
    }
    for given in [&[][..], &["--operator", "mina"], &["--operator", "mina", "--reason", " "]] {
        assert_ne!(world.run(&[&["effects", "resend", "it:e1"], given].concat()).await.code, 0);
    }
    assert!(world.order(&["effects", "resend", "pay:e1"]).await.stderr.contains("money"));

    assert_eq!(world.order(&["effects", "resend", "it:e1"]).await.code, 0);
    assert_eq!(world.order(&["effects", "resend", "it:e1"]).await.code, 1);
    reaches(&node, "it:e1", "succeeded").await;
    let journal = world.sandbox.list("journal").await;
    assert_eq!(Vec::from_iter(journal.iter().map(|entry| &entry["key"])), ["it:e1", "pay:e1", "it:e1~2"]);
}

async fn doubt_is_repeated_only_if_the_type_says_so(world: World) {
    let node = serve(&world, BARE, "method = 'PUT'\non_unknown = 'repeat'").await;
    lose_next_answer(&world).await;
    enqueue(&node, "it", "e1", json!({})).await;
    reaches(&node, "it:e1", "succeeded").await;
    assert_eq!(world.sandbox.done().await, 2);
}

async fn doubt_is_not_sent_to_another_address(world: World) {
    let node = serve(&world, KEYED, "").await;
    hang_after_acting(&world, &node).await;
    node.kill().await;
    let node = serve(&world, &KEYED.replace("$PROVIDER", "$SHOP"), "").await;
    assert_eq!(reports(&node, "it:e1", "has changed").await["state"], "unknown");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn another_address_cannot_say_that_it_is_absent(world: World) {
    let lookup = "lookup = { path = '/lookup/{{ key }}', after = '1ms', found = '{{ response.status == 200 }}', absent = '{{ response.status == 404 }}' }";
    fault(&world, "drop", "after", json!({})).await;
    let node = serve(&world, BARE, "").await;
    enqueue(&node, "it", "e1", json!({})).await;
    reaches(&node, "it:e1", "unknown").await;
    node.kill().await;

    world.configure(&config("url = '$SHOP'", lookup));
    let effect = world.json(&["effects", "lookup", "it:e1"]).await;
    assert!(
        effect["state"] == "unknown" && effect["last_error"].as_str().unwrap().contains("another address"),
        "{effect}"
    );
}

async fn a_few_bad_effects_do_not_hold_back_a_good_one(world: World) {
    fault(&world, "fail", "before", json!({ "contains": "bad", "times": 0 })).await;
    let node = serve(&world, KEYED, "").await;
    for n in 0..40 {
        enqueue(&node, "it", &format!("bad{n}"), json!({})).await;
    }
    eventually("the circuit opens", async || node.log().contains("circuit opened").then_some(())).await;
    tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    enqueue(&node, "it", "good", json!({})).await;
    reaches(&node, "it:good", "succeeded").await;
}

async fn a_lookup_waits_out_the_timeout_of_a_call_whose_link_broke(world: World) {
    let relay = Relay::to(&world.sandbox.url("provider")).await;
    let provider = format!("url = '{}/bare'\ntimeout = '6s'", relay.url);
    let node = serve(&world, &provider, &format!("body = {{ reference = '{{{{ key }}}}' }}\n{LOOKUP}")).await;
    fault(&world, "delay", "before", json!({ "delay": "3s" })).await;
    enqueue(&node, "it", "e1", json!({})).await;
    world.sandbox.wait_for("calls", 1).await;
    relay.cut();
    reaches(&node, "it:e1", "unknown").await;
    relay.restore();

    assert_eq!(outcomes(&reaches(&node, "it:e1", "succeeded").await), ["unknown"]);
    assert_eq!(world.sandbox.list("calls").await.len(), 1);
}

async fn a_replay_of_someone_elses_request_is_unknown(world: World) {
    let staging = post(world.sandbox.url("provider")).header("idempotency-key", "it:e1").body("{}");
    assert_eq!(Answer::to(staging).await.status, 201);
    let node = serve(&world, &format!("{KEYED}\ntimeout = '1s'"), LOOKUP).await;
    enqueue(&node, "it", "e1", json!({})).await;
    let effect = reports(&node, "it:e1", "already had this key").await;
    assert_eq!((&effect["state"], &effect["due_at"]), (&json!("unknown"), &Value::Null));

    crate::support::after_the_timeout().await;
    // That key is of no use to us, so ours goes out under the next.
    assert_eq!(
        world.order(&["effects", "resolve", "it:e1", "--as", "not-applied"]).await.json()["state"],
        "failed"
    );
    world.order(&["effects", "retry", "it:e1"]).await.json();
    assert_eq!(world.sandbox.wait_for("journal", 2).await[1]["key"], "it:e1~2");
}

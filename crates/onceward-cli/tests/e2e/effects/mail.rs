//! Mail against the sandbox, which can fail at each step.

use serde_json::json;

use super::*;

on_stores!([sqlite, postgres, mysql]: the_final_dot_is_the_line_of_doubt, a_refused_recipient_causes_no_repeat);
on_stores!([sqlite]: mail_is_not_sent_in_the_clear_if_tls_is_required, a_bad_address_fails_its_effect, too_many_recipients_go_in_a_second_transaction,
    a_second_transaction_with_no_reply_is_not_called_a_refusal);

const SMTP: &str = "url = '$SMTP'";

fn letter(to: Value) -> Value {
    json!({ "from": "shop@shop.test", "to": to, "subject": "Paid", "text": "Thank you" })
}

async fn the_final_dot_is_the_line_of_doubt(world: World) {
    let node = serve(&world, &format!("{SMTP}\ntimeout = '2s'"), "").await;
    fault(&world, "drop", "before", json!({ "service": "smtp" })).await;
    fault(&world, "drop", "after", json!({ "service": "smtp" })).await;
    enqueue(&node, "it", "e1", letter("a@x.test".into())).await;
    assert_eq!(outcomes(&reaches(&node, "it:e1", "unknown").await), ["not_applied", "unknown"]);
    assert_eq!(world.sandbox.done().await, 1);

    let line = |entry: &Value, name| {
        entry["body"].as_str().unwrap().lines().find(|it| it.starts_with(name)).map(str::to_owned)
    };
    crate::support::after_the_timeout().await;
    world.order(&["effects", "resolve", "it:e1", "--as", "not-applied"]).await.json();
    reaches(&node, "it:e1", "succeeded").await;
    world.order(&["effects", "resend", "it:e1"]).await.json();
    let journal = world.sandbox.wait_for("journal", 3).await;
    for name in ["Message-ID:", "Date:"] {
        assert_eq!(line(&journal[0], name).unwrap(), line(&journal[1], name).unwrap());
    }
    assert_ne!(line(&journal[0], "Message-ID:"), line(&journal[2], "Message-ID:"));
}

async fn a_refused_recipient_causes_no_repeat(world: World) {
    let node = serve(&world, SMTP, "").await;
    let payload = letter(json!(["a@x.test", "refused@x.test", "later@x.test", "a@x.test"]));
    submit(&node, json!({ "type": "it", "event_id": "e1", "recipient": "u1", "payload": payload })).await;
    let effect = reaches(&node, "it:e1:u1", "partial").await;
    assert!(effect["last_error"].as_str().unwrap().contains("refused@x.test"), "{effect}");
    world.write("export.txt", "it:e1:u1");
    assert_eq!(
        world.order(&["effects", "resolve", "--keys-from", "export.txt", "--as", "applied"]).await.code,
        1
    );
    world.order(&["effects", "resolve", "--state", "partial", "--as", "applied"]).await.json();
    reaches(&node, "it:e1:u1", "succeeded").await;
    enqueue(&node, "it", "e2", letter("refused@x.test".into())).await;
    reaches(&node, "it:e2", "failed").await;

    let journal = world.sandbox.list("journal").await;
    assert_eq!(Vec::from_iter(journal.iter().map(|entry| &entry["recipient"])), ["a@x.test", "later@x.test"]);
    for (filter, value, key) in [("--recipient", "u1", "it:e1:u1"), ("--event-id", "e2", "it:e2")] {
        let history = world.json(&["effects", "list", filter, value]).await;
        assert_eq!((&history[0]["key"], &history[1]), (&json!(key), &Value::Null));
    }
}

async fn too_many_recipients_go_in_a_second_transaction(world: World) {
    let node = serve(&world, SMTP, "").await;
    enqueue(&node, "it", "e1", letter(json!(["a@x.test", "toomany@x.test"]))).await;
    assert_eq!(outcomes(&reaches(&node, "it:e1", "succeeded").await), ["applied"]);
    let journal = world.sandbox.list("journal").await;
    assert_eq!(
        Vec::from_iter(journal.iter().map(|entry| &entry["recipient"])),
        ["a@x.test", "toomany@x.test"]
    );
}

async fn mail_is_not_sent_in_the_clear_if_tls_is_required(world: World) {
    let node = serve(&world, &format!("{SMTP}\nstarttls = true"), "").await;
    enqueue(&node, "it", "e1", letter("a@x.test".into())).await;
    reports(&node, "it:e1", "STARTTLS").await;
    assert_eq!(world.sandbox.done().await, 0);
}

async fn a_bad_address_fails_its_effect(world: World) {
    let node = serve(&world, SMTP, "").await;
    for (id, to) in [("two", "a@x.test, b@x.test"), ("lines", "a@x.test\r\nBcc: b@x.test"), ("none", "")] {
        enqueue(&node, "it", id, letter(to.into())).await;
        assert_eq!(reports(&node, &format!("it:{id}"), "body: to").await["state"], "failed");
    }
    assert_eq!(world.sandbox.done().await, 0);
}

async fn a_second_transaction_with_no_reply_is_not_called_a_refusal(world: World) {
    let node = serve(&world, SMTP, "").await;
    fault(&world, "drop", "after", json!({ "service": "smtp", "every": 2 })).await;
    enqueue(&node, "it", "e1", letter(json!(["a@x.test", "toomany@x.test"]))).await;
    let effect = reaches(&node, "it:e1", "partial").await;
    assert!(effect["last_error"].as_str().unwrap().contains("may have been sent to others"), "{effect}");
    assert_eq!(world.sandbox.done().await, 2);
}

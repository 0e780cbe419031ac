//! An operator's "not applied" is about the attempts so far, and never about a later one.

use super::*;
use crate::support::on_stores;

on_stores!([sqlite, postgres]: a_list_that_is_used_twice_sends_once, status_says_who_paused_a_provider);

async fn a_list_that_is_used_twice_sends_once(world: World) {
    world.configure(&CONFIG.replace("/bare\"", "/bare\"\ncircuit = { failures = 0 }"));
    let node = world.serve().await;
    let unknown_after = async |attempts: u32| {
        let ask = async || {
            let effect = read(&node, "/v1/effects/sms:1").await.json();
            (effect["state"] == "unknown" && effect["attempts"] == attempts).then(jiff::Timestamp::now)
        };
        eventually("it is unknown", ask).await.to_string()
    };
    let lose_call = async || {
        world.sandbox.add_fault(json!({ "service": "provider", "when": "before", "action": "drop" })).await;
    };
    let resolve = async |which: &[&str]| {
        world.order(&[&["effects", "resolve", "--as", "not-applied"], which].concat()).await
    };
    world.write("absent.txt", "sms:1");

    lose_call().await;
    enqueue(&node, "sms", "1").await;
    let first_check = unknown_after(1).await;
    lose_call().await;
    resolve(&["--keys-from", "absent.txt"]).await.json();
    let second_check = unknown_after(2).await;
    assert_eq!(resolve(&["sms:1", "--as-of", &first_check]).await.code, 1);

    // This time the provider acts.
    lose_answer(&world, "provider").await;
    resolve(&["--keys-from", "absent.txt", "--as-of", &second_check]).await.json();
    unknown_after(3).await;
    for (which, code, cause) in [
        (&["--keys-from", "absent.txt"][..], 1, "mina resolved it at"),
        (&["--type", "sms"], 1, "mina resolved it at"),
        (&["sms:1"], 1, "mina resolved it at"),
        (&["--keys-from", "absent.txt", "--as-of", &second_check], 1, "its last attempt ended at"),
        (&["sms:1", "--as-of", "2999-01-01T00:00Z"], 2, "in the future"),
    ] {
        let refused = resolve(which).await;
        assert!(refused.code == code && format!("{refused:?}").contains(cause), "{refused:?}");
    }
    for as_of in [Value::Null, json!(second_check)] {
        let mut order = json!({ "operator": "mina", "reason": "again", "as": "not-applied", "as_of": as_of });
        assert_eq!(write(&node, "/v1/effects/sms:1/resolve", order.clone()).await.summary(), "409 refused");
        order["filter"] = json!({ "type": "sms" });
        let step = write(&node, "/v1/effects/actions/resolve", order).await.json();
        assert_eq!((&step["done"], &step["refused"][0]["key"]), (&json!([]), &json!("sms:1")));
    }

    world.order(&["effects", "resolve", "sms:1", "--as", "applied"]).await.json();
    assert_eq!((world.sandbox.list("calls").await.len(), world.sandbox.done().await), (3, 1));
}

async fn status_says_who_paused_a_provider(world: World) {
    world.configure(CONFIG);
    for (action, operator, reason) in
        [("pause", "jun", "a drill"), ("resume", "jun", "done"), ("pause", "mina", "500s")]
    {
        world.json(&["providers", action, "texts", "--operator", operator, "--reason", reason]).await;
    }
    let said = world.run(&["status"]).await.stdout;
    assert!(
        said.contains("Paused by mina at ") && said.contains(": 500s") && !said.contains("jun"),
        "{said}"
    );
    let pause = async || world.json(&["status"]).await["providers"][0].get("pause").cloned().unwrap();
    assert_eq!(pause().await["operator"], "mina");
    world.order(&["providers", "resume", "texts"]).await.json();
    assert_eq!(pause().await, Value::Null);
}

//! The runbook for a provider outage, followed on the command line.

use super::*;
use crate::support::{after_the_timeout, on_stores};

on_stores!([sqlite, postgres, mysql]: an_outage_is_put_right_with_no_duplicate, one_search_tells_an_events_story);

async fn an_outage_is_put_right_with_no_duplicate(world: World) {
    // With no circuit, so that every fault fires whatever the timing.
    world.configure(&CONFIG.replace("/bare\"", "/bare\"\ncircuit = { failures = 0 }\ntimeout = '2s'"));
    for (contains, when, status) in
        [("acted", "after", 500), ("dropped", "before", 500), ("refused", "before", 400)]
    {
        let fault = json!({ "service": "provider", "action": "fail", "when": when, "status": status, "contains": contains, "times": 0 });
        world.sandbox.add_fault(fault).await;
    }
    let node = world.serve().await;
    for id in (0..10).flat_map(|n| ["acted", "dropped", "refused"].map(|fate| format!("{fate}{n}"))) {
        enqueue(&node, "sms", &id).await;
    }
    let sms = async |state: &str| world.json(&["status"]).await["types"][1][state].clone();
    eventually("the provider has failed them all", async || {
        (sms("unknown").await == 20 && sms("failed").await == 10).then_some(())
    })
    .await;
    world.order(&["providers", "pause", "texts"]).await.json();
    for n in 0..50 {
        enqueue(&node, "sms", &format!("waiting{n}")).await;
    }
    world.sandbox.clear_faults().await;

    let status = world.json(&["status"]).await;
    let attention = status["attention"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| (item["kind"].as_str().unwrap(), item["count"].as_i64().unwrap()));
    assert!(attention.eq([("unknown_effects", 20), ("paused", 50), ("failed_effects", 10)]), "{status}");
    assert!(world.run(&["status"]).await.stdout.contains("the provider answered 500"));

    let ids = async || {
        Vec::from_iter(
            world
                .sandbox
                .list("journal")
                .await
                .iter()
                .map(|entry| entry["body"].as_str().unwrap().split('"').nth(3).unwrap().to_owned()),
        )
    };
    world.write(
        "applied.txt",
        format!("\u{feff}{}", String::from_iter(ids().await.iter().map(|id| format!("sms:{id}\r\n")))),
    );
    let done =
        async |arguments: &[&str]| world.order(arguments).await.json()["done"].as_array().unwrap().len();
    let as_of = after_the_timeout().await;
    let not_applied = async |which: &[&str]| {
        world
            .order(&[&["effects", "resolve", "--as", "not-applied", "--as-of", &as_of], which].concat())
            .await
    };
    assert_eq!(
        not_applied(&["--type", "sms", "--dry-run"]).await.json()["done"].as_array().unwrap().len(),
        20
    );
    assert_eq!(world.order(&["effects", "lookup", "--type", "sms", "--dry-run"]).await.code, 1);
    assert_eq!(world.order(&["effects", "cancel", "--type", "sms"]).await.code, 2);
    assert_eq!(done(&["effects", "resolve", "--keys-from", "applied.txt", "--as", "applied"]).await, 10);
    assert_eq!(not_applied(&["--keys-from", "applied.txt"]).await.code, 1);
    assert_eq!(not_applied(&["--type", "sms"]).await.json()["done"].as_array().unwrap().len(), 10);
    assert_eq!(done(&["effects", "retry", "--provider", "texts", "--error", "400"]).await, 10);
    world.order(&["providers", "resume", "texts"]).await.json();

    eventually("all have succeeded", async || (sms("succeeded").await == 80).then_some(())).await;
    let sent = ids().await;
    assert_eq!((sent.len(), std::collections::HashSet::<_>::from_iter(&sent).len()), (80, 80));
    assert_eq!(world.json(&["status"]).await["attention"], json!([]));
    assert_eq!(world.json(&["audit"]).await.as_array().unwrap().len(), 32);
}

async fn one_search_tells_an_events_story(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    make_trouble(&world, &node).await;
    for (text, expected) in [
        ("evt-1", "arrivals effects entries stories"),
        ("sms:evt-1", "arrivals effects entries stories"),
        ("evt-0", "events stories"),
        ("user-100", "balances"),
        ("order-1", "requests"),
        ("evt", ""),
    ] {
        let found = read(&node, &format!("/v1/search?q={text}")).await.json();
        let mut kinds = Vec::from_iter(
            found
                .as_object()
                .unwrap()
                .iter()
                .filter(|(_, items)| items[0].is_object())
                .map(|(kind, _)| &**kind),
        );
        kinds.sort();
        assert_eq!(kinds.join(" "), expected, "{text}");
    }
}

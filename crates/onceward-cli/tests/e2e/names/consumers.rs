//! A consumer that is renamed, or that reads its ids in a new way.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Answer, Node, World, on_stores, post};

on_stores!([sqlite, postgres, mysql]:
    a_renamed_consumer_is_refused_until_accepted_and_then_keeps_its_marks,
    nodes_with_different_consumers_start_together,
);
on_stores!([sqlite]:
    each_way_of_knowing_a_consumer_sees_a_rename,
    a_new_prefix_does_not_hide_a_rename,
    another_nodes_consumer_can_be_accepted_beside,
    another_event_id_is_a_change_once_there_are_marks,
    names_are_stored_as_they_always_were,
);

const POINTS: &str = "ledger = [{ type = 'point', account = 'ana', amount = '{{ event.amount }}' }]";

fn consumer(name: &str, settings: &str) -> String {
    let verify = if settings.contains("source") { "" } else { "verify = { scheme = 'none' }" };
    format!("[consumers.{name}]\n{verify}\n{settings}\n")
}

fn configure(world: &World, consumers: &str) {
    world.configure(&format!("[intake]\nlisten = '$ANY'\n{consumers}"));
}

async fn pay(node: &Node, consumer: &str, id: &str, amount: i64) -> Value {
    let request = post(node.url("intake", &format!("/events/{consumer}"))).header("webhook-id", id);
    Answer::to(request.json(&json!({ "amount": amount }))).await.json()["result"].clone()
}

async fn a_renamed_consumer_is_refused_until_accepted_and_then_keeps_its_marks(world: World) {
    let settings = format!("forward = '$PROVIDER/hooks'\n{POINTS}");
    configure(&world, &consumer("shop", &settings));
    let old = world.serve().await;
    assert_eq!(
        [pay(&old, "shop", "debit", -5).await, pay(&old, "shop", "credit", 9).await],
        ["refused", "processed"]
    );
    world.sandbox.wait_for("journal", 1).await;

    configure(&world, &consumer("store", &settings));
    world.order(&["names", "accept", "--dry-run"]).await;
    let said = world.refusal(&["serve"]).await;
    assert!(
        said.contains("was `shop` and is now `store`") && said.contains("onceward names accept"),
        "{said}"
    );
    assert_eq!(world.order(&["events", "retry", "1"]).await.code, 2);

    world.order(&["names", "accept"]).await.json();
    assert_eq!(world.json(&["audit"]).await[0]["action"], "names.accept");
    let new = world.serve().await;
    assert_eq!(
        [pay(&new, "store", "debit", -5).await, pay(&new, "store", "credit", 9).await],
        ["refused", "duplicate"]
    );
    assert_eq!(
        [pay(&new, "store", "next", 1).await, pay(&old, "shop", "next", 1).await],
        ["processed", "duplicate"]
    );
    world.sandbox.wait_for("journal", 2).await;
    assert_eq!(world.json(&["effects", "list"]).await.as_array().unwrap().len(), 2);
    assert_eq!(world.json(&["ledger", "balance", "ana"]).await["balance"], 10);
    assert_eq!(world.order(&["events", "retry", "1"]).await.json()["result"], "processed");

    configure(&world, &(consumer("store", &settings) + &consumer("shop", "")));
    assert!(world.refusal(&["serve"]).await.contains("would share the marks"));
}

async fn nodes_with_different_consumers_start_together(world: World) {
    for name in ["a", "b", "c", "d"] {
        configure(&world, &consumer(name, &POINTS.replace("point", name)));
        std::fs::rename(world.folder.path().join("onceward.toml"), world.folder.path().join(name)).unwrap();
    }
    let start = async |name| Node::start(&mut world.command(&["serve", "--config", name])).await;
    join_all(["a", "b", "c", "d", "a"].map(start)).await;
    let names = world.json(&["names", "list", "--config", "a"]).await;
    assert_eq!(names.as_object().unwrap().len(), 8, "{names}");
}

async fn each_way_of_knowing_a_consumer_sees_a_rename(world: World) {
    let nowhere = world.sandbox.url("shop").replace("http://", "");
    for (place, settings) in [
        POINTS,
        "effects = [{ type = 'mail' }]",
        "forward = '$PROVIDER/hooks'",
        &format!("source = {{ amqp = {{ url = 'amqp://{nowhere}', queue = 'q' }} }}"),
        &format!("source = {{ nats = {{ url = 'nats://{nowhere}', stream = 's', consumer = 'c' }} }}"),
        &format!("source = {{ kafka = {{ brokers = '{nowhere}', topics = 't', group = 'g' }} }}"),
    ]
    .into_iter()
    .enumerate()
    {
        configure(&world, &consumer(&format!("old{place}"), settings));
        world.serve().await;
        configure(&world, &consumer(&format!("new{place}"), settings));
        assert!(world.refusal(&["serve"]).await.contains(&format!("was `old{place}`")), "{settings}");
    }
}

async fn a_new_prefix_does_not_hide_a_rename(world: World) {
    let with_prefix = |name, prefix| consumer(name, &format!("prefix = '{prefix}'\n{POINTS}"));
    configure(&world, &consumer("shop", POINTS));
    world.serve().await;
    configure(&world, &with_prefix("store", "store"));
    assert!(world.refusal(&["serve"]).await.contains("was `shop` and is now `store`"));
    configure(&world, &(with_prefix("shop", "") + &with_prefix("store", "store")));
    world.serve().await;
}

async fn another_nodes_consumer_can_be_accepted_beside(world: World) {
    let serve = async |name| {
        configure(&world, &consumer(name, "forward = '$PROVIDER/hooks'"));
        world.order(&["names", "accept", "--beside"]).await;
        world.serve().await
    };
    let (shop, app) = (serve("shop").await, serve("app").await);
    assert_eq!(
        [pay(&shop, "shop", "1", 1).await, pay(&app, "app", "1", 1).await],
        ["processed", "processed"]
    );
    configure(&world, &consumer("shop", "forward = '$PROVIDER/hooks'"));
    assert_eq!(world.order(&["names", "accept"]).await.json()["accepted"], json!([]));
}

async fn another_event_id_is_a_change_once_there_are_marks(world: World) {
    let by = |id: &str| configure(&world, &consumer("shop", &format!("event_id = '{id}'\n{POINTS}")));
    by("{{ event.typo }}");
    world.serve().await;
    by("{{ event.amount }}");
    assert_eq!(pay(&world.serve().await, "shop", "1", 5).await, "processed");
    by("{{event.amount}}");
    world.serve().await;
    by("content");
    assert!(world.refusal(&["serve"]).await.contains("the event_id of shop was `{{ event.amount }}`"));
    world.order(&["names", "accept"]).await.json();
    world.serve().await;
}

/// These are in users' databases: add to them, and never edit one.
async fn names_are_stored_as_they_always_were(world: World) {
    let nowhere = world.sandbox.url("shop").replace("http://", "");
    let consumers = [
        consumer(
            "a",
            &format!(
                "prefix = 'p'\nitems = ''\nevent_id = '{{{{event.id}}}}'\nforward = 'http://localhost:1/a?b'\n{POINTS}"
            ),
        ),
        consumer(
            "b",
            &format!(
                "event_id = 'content'\nsource = {{ amqp = {{ url = 'amqp://{nowhere}', queue = 'q' }} }}"
            ),
        ),
        consumer(
            "c",
            &format!("source = {{ nats = {{ url = 'nats://{nowhere}', stream = 's', consumer = 'n' }} }}"),
        ),
        consumer(
            "d",
            &format!("source = {{ kafka = {{ brokers = '{nowhere}', topics = 't', group = 'g' }} }}"),
        ),
    ];
    configure(&world, &(consumers.concat() + "[providers.mail]\nurl = 'http://localhost:1/a'"));
    world.serve().await;
    let stored = json!({
        "the consumer of the AMQP queue q": ["b"],
        "the consumer of the Kafka topic t in the group g": ["d"],
        "the consumer of the NATS stream s as n": ["c"],
        "the consumer that forwards to the URL #825457ba3e22 and the prefix p": ["a"],
        "the consumer with the entry type point and the prefix p": ["a"],
        "the event_id of a": ["{{ event.id }} of each item at \"\""],
        "the event_id of b": ["content"],
        "the event_id of c": ["the sender's"],
        "the event_id of d": ["the sender's"],
        "the provider at the URL #825457ba3e22": ["mail"],
    });
    assert_eq!(world.json(&["names", "list"]).await, stored);
}

//! Stores that go away, lose replies and fill up.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::json;
use sqlx::{Connection, Executor, PgConnection, SqliteConnection};

use super::redis::private_redis;
use super::{retry_past, summary};
use crate::stores::healing::alter_database;
use crate::support::{Relay, Store, World, eventually, on_stores};

on_stores!([sqlite, postgres, mysql, redis]:
    an_outage_runs_nothing_and_strands_nothing,
    an_answer_that_cannot_be_saved_yet_is_given_and_then_saved,
    expired_keys_leave_nothing_behind,
);
on_stores!([postgres, mysql, redis]:
    a_lost_reply_to_the_claim_strands_nothing,
    a_claim_that_was_confirmed_too_late_does_not_run,
    links_that_die_without_a_word_are_replaced,
    many_running_requests_keep_their_leases_on_a_distant_store,
);

on_stores!([postgres, mysql]:
    a_claim_that_arrives_after_its_key_was_released_is_void,
    a_node_that_stalls_in_a_claim_holds_up_no_other_node,
);
on_stores!([postgres]: a_refreshed_token_runs_nothing_twice_whatever_the_default_isolation);

/// Takes the key store away: by cutting the link to it, or by holding SQLite's write lock.
enum Switch {
    Link(Relay),
    Lock(SqliteConnection),
}

impl Switch {
    async fn install(world: &mut World) -> Self {
        if world.store == Store::Sqlite {
            return Self::Lock(
                SqliteConnection::connect(&format!("{}?mode=rwc", world.database)).await.unwrap(),
            );
        }
        let url = world.redis.as_mut().unwrap_or(&mut world.database);
        let relay = Relay::to(url).await;
        url.clone_from(&relay.url);
        Self::Link(relay)
    }

    async fn turn(&mut self, on: bool) {
        match self {
            Self::Link(relay) if on => relay.restore(),
            Self::Link(relay) => relay.cut(),
            Self::Lock(holder) => {
                _ = holder.execute(if on { "ROLLBACK" } else { "BEGIN IMMEDIATE" }).await.unwrap()
            }
        }
    }
}

async fn an_outage_runs_nothing_and_strands_nothing(mut world: World) {
    let mut store = Switch::install(&mut world).await;
    world.gateway("max_in_flight = 2");
    let node = world.serve().await;
    store.turn(false).await;
    // Refused requests must not keep their seats. SQLite takes ten seconds over each.
    for _ in 0..if world.store == Store::Sqlite { 1 } else { 4 } {
        assert_eq!(summary(world.purchase(&node)).await, "503 store_unavailable");
    }
    assert_eq!(world.sandbox.done().await, 0);

    store.turn(true).await;
    assert_eq!(
        retry_past(&["409 in_flight", "503 store_unavailable"], world.purchase(&node)).await.summary(),
        "201"
    );
    assert_eq!(world.sandbox.done().await, 1);
}

async fn an_answer_that_cannot_be_saved_yet_is_given_and_then_saved(mut world: World) {
    let mut store = Switch::install(&mut world).await;
    world.gateway("");
    let node = world.serve().await;
    let request = world.stalled_purchase(&node).await;
    store.turn(false).await;
    world.sandbox.clear_faults().await;
    assert_eq!(request.await.unwrap().unwrap().status(), 201);

    store.turn(true).await;
    let passing = ["409 in_flight", "502 outcome_unknown", "503 store_unavailable"];
    assert_eq!(retry_past(&passing, world.purchase(&node)).await.summary(), "201 replayed");
    assert_eq!(world.sandbox.done().await, 1);
}

/// What a node sends, in turn, to commit a claim of the key `k`.
fn claim_texts(world: &World) -> Vec<String> {
    match world.store {
        Store::MySql => vec![hex::encode(world.key("k")), "COMMIT".to_owned()],
        _ => vec![world.key("k")],
    }
}

/// What is only in the message that inserts a claim of the key `k`.
fn insert_text(world: &World) -> String {
    match world.store {
        Store::MySql => format!("{}',", hex::encode(world.key("k"))),
        _ => world.key("k"),
    }
}

async fn a_lost_reply_to_the_claim_strands_nothing(mut world: World) {
    let Switch::Link(relay) = Switch::install(&mut world).await else { unreachable!() };
    world.gateway("");
    let node = world.serve().await;
    // This also loads the scripts into Redis, so that the reply that is lost is a real one.
    assert_eq!(summary(world.keyed(&node, "/orders", "warm")).await, "201");
    relay.lose_reply_to(&Vec::from_iter(claim_texts(&world).iter().map(String::as_str)));

    assert_eq!(
        retry_past(&["409 in_flight", "503 store_unavailable"], world.purchase(&node)).await.summary(),
        "201"
    );
    assert!(relay.has_lost_it());
    assert_eq!(world.sandbox.done().await, 2);
}

async fn links_that_die_without_a_word_are_replaced(mut world: World) {
    let Switch::Link(relay) = Switch::install(&mut world).await else { unreachable!() };
    world.gateway("");
    let node = world.serve().await;
    assert_eq!(summary(world.keyed(&node, "/orders", "warm")).await, "201");
    // After a second of rest, a connection is checked before its use. Sooner, a statement has 15 s.
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    relay.fall_silent();

    let passing = ["409 in_flight", "503 store_unavailable"];
    assert_eq!(retry_past(&passing, world.purchase(&node)).await.summary(), "201");
    assert_eq!(world.sandbox.done().await, 2);
}

async fn a_claim_that_arrives_after_its_key_was_released_is_void(mut world: World) {
    let Switch::Link(relay) = Switch::install(&mut world).await else { unreachable!() };
    world.gateway("");
    let node = world.serve().await;
    // Every pooled connection should have the statement prepared, so that the claim is one message.
    for warm in 0..40 {
        assert_eq!(summary(world.keyed(&node, "/orders", &format!("warm-{warm}"))).await, "201");
    }
    world.sandbox.add_fault(json!({ "service": "shop", "action": "fail", "status": 429 })).await;
    let (deliver, answered) = relay.delay(&insert_text(&world));
    assert_eq!(summary(world.purchase(&node)).await, "429");

    drop(deliver);
    answered.await.unwrap();
    assert_eq!(summary(world.purchase(&node)).await, "201");
}

async fn a_node_that_stalls_in_a_claim_holds_up_no_other_node(mut world: World) {
    world.gateway("");
    let healthy = world.serve().await;
    let Switch::Link(relay) = Switch::install(&mut world).await else { unreachable!() };
    world.gateway("");
    let stalled = world.serve().await;
    assert_eq!(summary(world.keyed(&stalled, "/orders", "warm")).await, "201");
    let _holding = relay.hold_reply_to(&[&insert_text(&world)]);
    tokio::spawn(world.purchase(&stalled).send());
    eventually("the claim is written", async || relay.is_holding_it().then_some(())).await;

    // Behind an open transaction, the retry would wait for 12 s, with every claim that follows it.
    let answer =
        tokio::time::timeout(Duration::from_secs(8), summary(world.purchase(&healthy))).await.unwrap();
    assert!(["409 in_flight", "502 outcome_unknown"].contains(&&*answer), "{answer}");
    assert_eq!(summary(world.keyed(&healthy, "/orders", "other")).await, "201");
    assert_eq!(world.sandbox.done().await, 2);
}

async fn a_claim_that_was_confirmed_too_late_does_not_run(mut world: World) {
    let settings = r#"on_unknown = "repeat""#;
    world.gateway(settings);
    let prompt = world.serve().await;
    let Switch::Link(relay) = Switch::install(&mut world).await else { unreachable!() };
    world.gateway(settings);
    let slow = world.serve().await;
    assert_eq!(summary(world.keyed(&slow, "/orders", "warm")).await, "201");
    let holding = relay.hold_reply_to(&Vec::from_iter(claim_texts(&world).iter().map(String::as_str)));
    let late = tokio::spawn(summary(world.purchase(&slow)));
    eventually("the claim is on its way", async || relay.has_lost_it().then_some(())).await;

    assert_eq!(retry_past(&["409 in_flight"], world.purchase(&prompt)).await.summary(), "201");
    drop(holding);
    assert_ne!(late.await.unwrap(), "201");
    assert_eq!(world.sandbox.done().await, 2);
}

/// A round trip for each renewal would take three times the lease.
async fn many_running_requests_keep_their_leases_on_a_distant_store(mut world: World) {
    const RUNNING: usize = 200;
    world.gateway("");
    let near = world.serve().await;
    let Switch::Link(relay) = Switch::install(&mut world).await else { unreachable!() };
    world.gateway("");
    let far = world.serve().await;
    let orders =
        |node| (0..RUNNING).map(|key| world.keyed(node, "/orders", &key.to_string())).collect::<Vec<_>>();
    world.shop_fault("after", "hang", json!({ "times": RUNNING })).await;
    let running = tokio::spawn(join_all(orders(&far).into_iter().map(summary)));
    world.sandbox.wait_for("journal", RUNNING).await;

    relay.slow_down(Duration::from_millis(30));
    tokio::time::sleep(Duration::from_secs(4)).await;
    assert_eq!(join_all(orders(&near).into_iter().map(summary)).await, ["409 in_flight"; RUNNING]);
    world.sandbox.clear_faults().await;
    assert_eq!(running.await.unwrap(), ["201"; RUNNING]);
    assert_eq!(world.sandbox.done().await, RUNNING);
}

/// More than one sweep's worth. `ONCEWARD_TEST_KEYS` asks for another number.
async fn expired_keys_leave_nothing_behind(mut world: World) {
    let count = std::env::var("ONCEWARD_TEST_KEYS").map_or(2500, |count| count.parse().unwrap());
    let redis = if world.store == Store::Redis { Some(private_redis(&mut world, &[]).await) } else { None };
    let stored = async || -> i64 {
        match (world.store, &redis) {
            (_, Some(redis)) => redis.command(&["DBSIZE"]).await.parse().unwrap(),
            (Store::Sqlite, _) => {
                let mut db = SqliteConnection::connect(&world.database).await.unwrap();
                sqlx::query_scalar("SELECT count(*) FROM onceward_request_keys")
                    .fetch_one(&mut db)
                    .await
                    .unwrap()
            }
            (Store::MySql, _) => world.mysql_rows("onceward_request_keys").await.len() as i64,
            _ => {
                let mut db = PgConnection::connect(&world.database).await.unwrap();
                sqlx::query_scalar("SELECT count(*) FROM onceward.request_keys")
                    .fetch_one(&mut db)
                    .await
                    .unwrap()
            }
        }
    };
    world.gateway(r#"ttl = "2s""#);
    let node = world.serve().await;
    let (client, _) = world.purchase(&node).build_split();
    let order = async |n: usize| {
        let request = client.post(node.url("gateway", "/orders")).header("idempotency-key", n);
        assert_eq!(summary(request).await, "201");
    };
    stream::iter(0..count).for_each_concurrent(64, order).await;
    assert!(stored().await > 0);

    eventually("every key is gone", async || (stored().await == 0).then_some(())).await;
    order(0).await;
}

async fn a_refreshed_token_runs_nothing_twice_whatever_the_default_isolation(world: World) {
    alter_database(&world, "SET default_transaction_isolation = 'repeatable read'").await;
    world.gateway("");
    let nodes = [world.serve().await, world.serve().await];
    let order = |node: usize, key: usize| {
        summary(world.keyed(&nodes[node], "/orders", &key.to_string()).bearer_auth(node))
    };
    for key in 0..100 {
        let mut answers = <[_; 2]>::from(tokio::join!(order(0, key), order(1, key)));
        answers.sort();
        assert_eq!(answers, ["201", "409 credential_changed"]);
    }
    assert_eq!(world.sandbox.done().await, 100);
}

//! Many events, repeated, while consumers die.

use std::time::{Duration, Instant};

use super::broker::{Broker, Event, event, on_brokers, paid};
use super::{connect, select};
use crate::support::World;

on_brokers!(ten_thousand_events_sent_three_times_take_effect_once);

const EVENTS: usize = 10_000;
const KILLS: usize = 6;

/// Waits for a count to reach `goal`, for as long as it keeps rising.
async fn watch(world: &World, count: &str, goal: usize) {
    let (mut db, mut last) = (connect(world).await, (0, Instant::now()));
    while last.0 < goal {
        let now = select(&mut db, &format!("SELECT count(*) FROM {count}")).await.unwrap().parse().unwrap();
        if now > last.0 {
            last = (now, Instant::now());
        }
        assert!(last.1.elapsed() < Duration::from_secs(90), "{count} is stuck at {now} of {goal}");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn ten_thousand_events_sent_three_times_take_effect_once(world: World, broker: Broker) {
    broker.configure(&world, 8);
    let ids = Vec::from_iter((0..EVENTS).map(|n| format!("{n:05}")));
    // The copies of an event are close together, and in different partitions, so that they race.
    let copy =
        |n: usize| Event { partition: n as i32, ..event(&ids[n / 3], &format!("m{}", n / 3 % 100), 1) };
    broker.publish(&Vec::from_iter((0..3 * EVENTS).map(copy))).await;

    let mut nodes = vec![world.serve().await, world.serve().await];
    let mut moments: [usize; KILLS] = std::array::from_fn(|_| rand::random_range(1..EVENTS));
    moments.sort();
    for moment in moments {
        watch(&world, "onceward.ledger_entries", moment).await;
        nodes.swap_remove(rand::random_range(0..2)).kill().await;
        nodes.push(world.serve().await);
    }
    watch(&world, "onceward.effects WHERE state = 'succeeded'", EVENTS).await;
    nodes.remove(0).kill().await;
    broker.drain(&world, nodes.remove(0)).await;

    assert!(paid(&world, EVENTS).await == ids, "the provider paid {} times", world.sandbox.done().await);
    let entries = "SELECT (count(*), sum(amount)) FROM onceward.ledger_entries";
    assert_eq!(select(&mut connect(&world).await, entries).await.unwrap(), "(10000,10000)");
    assert_eq!(world.json(&["ledger", "verify"]).await["balances"], 100);
}

//! Many events, repeated, while consumers die.

use super::broker::{event, paid};
use super::{connect, select};
use crate::support::brokers::{Broker, Event, on_brokers};
use crate::support::{World, load};

on_brokers!(ten_thousand_events_sent_three_times_take_effect_once);

const KILLS: usize = 6;

async fn ten_thousand_events_sent_three_times_take_effect_once(world: World, broker: Broker) {
    let events = load(10_000);
    broker.configure(&world, 8);
    let ids = Vec::from_iter((0..events).map(|n| format!("{n:05}")));
    // The copies of an event are close together, and in different partitions, so that they race.
    let copy =
        |n: usize| Event { partition: n as i32, ..event(&ids[n / 3], &format!("m{}", n / 3 % 100), 1) };
    broker.publish(&Vec::from_iter((0..3 * events).map(copy))).await;

    let mut nodes = vec![world.serve().await, world.serve().await];
    let mut moments: [usize; KILLS] = std::array::from_fn(|_| rand::random_range(1..events));
    moments.sort();
    for moment in moments {
        world.watch("onceward.ledger_entries", moment).await;
        nodes.swap_remove(rand::random_range(0..2)).kill().await;
        nodes.push(world.serve().await);
    }
    world.watch("onceward.effects WHERE state = 'succeeded'", events).await;
    nodes.remove(0).kill().await;
    broker.drain(&world, nodes.remove(0)).await;

    assert!(paid(&world, events).await == ids, "the provider paid {} times", world.sandbox.done().await);
    let entries = "SELECT (count(*), sum(amount)) FROM onceward.ledger_entries";
    assert_eq!(select(&mut connect(&world).await, entries).await.unwrap(), format!("({events},{events})"));
    assert_eq!(world.json(&["ledger", "verify"]).await["balances"], 100);
}

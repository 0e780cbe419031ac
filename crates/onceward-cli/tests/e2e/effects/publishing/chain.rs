//! One service's outbox, a broker and another service's inbox, while all three are killed.

use async_nats::jetstream::consumer::pull;
use rand::seq::SliceRandom;

use super::*;
use crate::support::brokers::PrivateBroker;
use crate::support::{Store, load};

const KEYS: usize = 100;
const VICTIMS: [Victim; 10] = {
    use Victim::*;
    [Outbox, Outbox, Outbox, Outbox, Inbox, Inbox, Inbox, Inbox, Broker, Broker]
};
const PUBLISHED: &str = "onceward.effects WHERE state = 'succeeded'";
const APPLIED: &str = "onceward.ledger_entries";

#[derive(Clone, Copy, Debug)]
enum Victim {
    Outbox,
    Broker,
    Inbox,
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL and Kafka"]
async fn kafka() {
    ten_thousand_events_are_applied_once_and_in_order("kafka").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL and NATS"]
async fn nats() {
    ten_thousand_events_are_applied_once_and_in_order("nats").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL and RabbitMQ"]
async fn rabbitmq() {
    ten_thousand_events_are_applied_once_and_in_order("rabbitmq").await;
}

async fn ten_thousand_events_are_applied_once_and_in_order(broker: &str) {
    let (sender, receiver) = (World::new(Store::Postgres).await, World::new(Store::Postgres).await);
    let mut server = PrivateBroker::start(broker).await;
    configure(&sender, &receiver, &Broker::at(&server.url, &sender.unique).await).await;
    let (mut outbox, mut inbox) = (sender.serve().await, receiver.serve().await);

    // Each kill comes while a new wave of events is on its way.
    let wave_size = load(1000).next_multiple_of(KEYS);
    let mut victims = VICTIMS;
    victims.shuffle(&mut rand::rng());
    for (wave, victim) in victims.into_iter().enumerate() {
        enqueue_range(&sender, wave * wave_size, wave_size).await;
        let moment = wave * wave_size + rand::random_range(1..wave_size / 2);
        println!("{victim:?} is killed after {moment} events");
        match victim {
            Victim::Outbox => {
                sender.watch(PUBLISHED, moment).await;
                outbox.kill().await;
                outbox = sender.serve().await;
            }
            Victim::Broker => {
                sender.watch(PUBLISHED, moment).await;
                server.kill_and_restart().await;
            }
            Victim::Inbox => {
                receiver.watch(APPLIED, moment).await;
                inbox.kill().await;
                inbox = receiver.serve().await;
            }
        }
    }

    let events = VICTIMS.len() * wave_size;
    sender.watch(PUBLISHED, events).await;
    // One more for each key, which arrives behind any repeat that is still on its way.
    enqueue_range(&sender, events, KEYS).await;
    receiver.watch(APPLIED, events + KEYS).await;
    receiver.assert_counted_up(KEYS, (events / KEYS + 1) as i64).await;
    assert_eq!(receiver.json(&["events", "list"]).await, json!([]));
}

async fn configure(sender: &World, receiver: &World, broker: &Broker) {
    if broker.deduplicates() {
        // Only this keeps JetStream's order through a crash.
        let ack_wait = std::time::Duration::from_secs(2);
        broker
            .stream()
            .set_consumer(pull::Config { max_ack_pending: 1, ack_wait, ..Default::default() })
            .await;
    }
    let on_unknown = if broker.deduplicates() { "" } else { REPEAT };
    let effect = [&broker.destination(&broker.name), on_unknown, "retry = { base = '100ms' }"].join("\n");
    sender.configure(&config(&format!("url = '{}'\ntimeout = '10s'", broker.url), &effect));
    receiver.configure(&format!(
        "[consumers.orders]\n{}\n\
         ledger = [{{ type = 'point', account = '{{{{ event.key }}}}', amount = '{{{{ event.count }}}}' }}]",
        broker.source(&broker.url, "")
    ));
}

/// The events of each key count up from 1.
async fn enqueue_range(sender: &World, first: usize, count: usize) {
    let enqueue = "SELECT onceward.enqueue('it', n::text, jsonb_build_object('key', key, 'count', n / $3 + 1), ordering_key => key)
                   FROM generate_series($1, $1 + $2 - 1) AS n, concat('k', n % $3) AS key ORDER BY n";
    let mut db = PgConnection::connect(&sender.database).await.unwrap();
    sqlx::query(enqueue)
        .bind(first as i32)
        .bind(count as i32)
        .bind(KEYS as i32)
        .execute(&mut db)
        .await
        .unwrap();
}

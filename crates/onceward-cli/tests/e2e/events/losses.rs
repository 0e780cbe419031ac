//! A broker set up in a way that loses events is refused, and one bad message or gap stops nothing.

use std::time::Duration;

use async_nats::jetstream::consumer::pull;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::broker::{attention, event, paid, rejected, wait_for_log};
use crate::support::brokers::{Broker, Event, nats, on_brokers};
use crate::support::{Answer, Store, World, eventually, get, service};

on_brokers!(a_consumer_that_cannot_connect_needs_attention_until_it_can);

fn events(ids: std::ops::Range<usize>) -> Vec<Event> {
    ids.map(|id| event(&format!("{id:03}"), "ana", 1)).collect()
}

/// A way to a broker on which each `~~~` that a producer sends becomes three bytes that are not UTF-8.
async fn garbling(url: &str) -> String {
    let target = url.split(['/', '@']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = url.replace(&target, &listener.local_addr().unwrap().to_string());
    tokio::spawn(async move {
        let (mut asked, mut answer) = listener.accept().await.unwrap().0.into_split();
        let (mut answered, mut ask) = TcpStream::connect(&target).await.unwrap().into_split();
        tokio::spawn(async move { tokio::io::copy(&mut answered, &mut answer).await });
        let mut buffer = vec![0; 1024 * 1024];
        while let Ok(length @ 1..) = asked.read(&mut buffer).await {
            while let Some(at) = buffer[..length].windows(3).position(|bytes| bytes == b"~~~") {
                buffer[at..at + 3].fill(0xff);
            }
            ask.write_all(&buffer[..length]).await.unwrap();
        }
    });
    url
}

async fn a_consumer_that_cannot_connect_needs_attention_until_it_can(world: World, broker: Broker) {
    broker.configure_with(&world, "");
    let node = world.serve().await;
    wait_for_log(&node, "consuming", 1).await;
    for (is_reachable, expected) in [(false, vec![json!("stuck_consumer")]), (true, vec![])] {
        broker.set_reachable(is_reachable);
        eventually("status shows it", async || (attention(&world).await == expected).then_some(())).await;
        let metrics =
            Answer::to(get(node.url("admin", "/metrics")).bearer_auth(node.token().unwrap())).await.body;
        let sample = format!("onceward_consumer_stuck{{consumer=\"orders\"}} {}", expected.len());
        assert!(String::from_utf8_lossy(&metrics).contains(&sample), "{metrics:?}");
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn rabbitmq_messages_that_are_not_text_are_set_aside_and_a_quorum_queue_drops_none() {
    use lapin::types::{AMQPValue, FieldTable};
    use lapin::{BasicProperties, Connection};

    let world = World::new(Store::Sqlite).await;
    let broker = Broker::rabbitmq_queue(&world.unique, "quorum").await;
    broker.configure(&world, 1);
    broker.publish(&events(0..50)).await;

    let url = garbling(&service("ONCEWARD_TEST_RABBITMQ")).await;
    let connection = Connection::connect(&url, Default::default()).await.unwrap();
    let channel = connection.create_channel().await.unwrap();
    channel.confirm_select(Default::default()).await.unwrap();
    let queue = world.unique.as_str();
    let mut headers = FieldTable::default();
    headers.insert("~~~".into(), AMQPValue::Boolean(true));
    let mut large = FieldTable::default();
    large.insert("note".into(), AMQPValue::LongString("x".repeat(131_020).into()));
    let plain = BasicProperties::default;
    for (id, properties) in [
        ("a", plain().with_correlation_id("~~~".into())),
        ("b", plain().with_headers(headers)),
        ("d", plain().with_headers(large)),
        ("c", plain().with_reply_to("~~~".into()).with_app_id("~~~".into())),
    ] {
        let (body, properties) = (event(id, "ana", 1).body, properties.with_message_id(id.into()));
        channel.basic_publish("".into(), queue.into(), Default::default(), &body, properties).await.unwrap();
    }
    channel.wait_for_confirms().await.unwrap();
    broker.publish(&events(50..100)).await;

    let node = world.serve().await;
    paid(&world, 100).await;
    let reasons = rejected(&world, 4).await.join("\n");
    for part in ["out: correlation_id", "out: a header", "out: reply_to, app_id"] {
        assert!(reasons.contains(part), "{reasons}");
    }
    assert!(!node.log().contains("connect again"), "{}", node.log());
    broker.drain(&world, node).await;
    assert_eq!(world.sandbox.done().await, 100);
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_rabbitmq_stream_is_refused() {
    let world = World::new(Store::Sqlite).await;
    let broker = Broker::rabbitmq_queue(&world.unique, "stream").await;
    broker.configure(&world, 1);
    assert!(world.refusal(&["serve"]).await.contains("is a stream"));
}

#[tokio::test]
#[ignore = "needs NATS"]
async fn nats_messages_that_are_not_text_are_set_aside() {
    let world = World::new(Store::Sqlite).await;
    let broker = Broker::nats(&world.unique).await;
    broker.configure(&world, 1);
    broker.publish(&events(0..5)).await;
    let client = nats::connect(&garbling(&broker.url).await).await;
    for (name, value) in [("trace", "~~~"), ("~~~", "1")] {
        let mut headers = async_nats::HeaderMap::new();
        headers.insert(name, value);
        headers.insert("Nats-Msg-Id", name.len().to_string());
        client.request_with_headers(world.unique.clone(), headers, name.into()).await.unwrap();
    }
    broker.publish(&events(5..10)).await;

    let node = world.serve().await;
    paid(&world, 10).await;
    assert!(rejected(&world, 2).await.iter().all(|reason| reason.contains("a header is not valid UTF-8")));
    broker.drain(&world, node).await;
    assert_eq!(world.sandbox.done().await, 10);
}

#[tokio::test]
#[ignore = "needs NATS"]
async fn a_nats_message_that_looks_like_a_status_is_set_aside_wherever_it_comes() {
    futures_util::future::join_all([0, 1, 3].map(a_status_comes_among_three_events)).await;
}

async fn a_status_comes_among_three_events(place: usize) {
    let world = World::new(Store::Sqlite).await;
    let broker = Broker::nats(&world.unique).await;
    broker.configure(&world, 1);
    broker.publish(&events(0..place)).await;
    publish_status(&world).await;
    broker.publish(&events(place..3)).await;

    let node = world.serve().await;
    paid(&world, 3).await;
    rejected(&world, 1).await;
    broker.drain(&world, node).await;
}

async fn publish_status(world: &World) {
    let server: async_nats::ServerAddr = service("ONCEWARD_TEST_NATS").parse().unwrap();
    let login =
        json!({ "verbose": false, "headers": true, "user": server.username(), "pass": server.password() });
    let (headers, subject) = ("NATS/1.0 404 No Messages\r\n\r\n", &world.unique);
    let publish = format!("CONNECT {login}\r\nHPUB {subject} {0} {0}\r\n{headers}\r\n", headers.len());
    let mut producer = TcpStream::connect((server.host(), server.port())).await.unwrap();
    producer.write_all(publish.as_bytes()).await.unwrap();
    // The message must be in the stream before any that come on another connection.
    producer.write_all(b"PING\r\n").await.unwrap();
    let mut replies = BufReader::new(producer).lines();
    while replies.next_line().await.unwrap().unwrap() != "PONG" {}
}

#[tokio::test]
#[ignore = "needs NATS"]
async fn a_dismissed_nats_message_stays_dismissed_while_an_earlier_one_is_stuck() {
    let world = World::new(Store::Sqlite).await;
    let broker = Broker::nats(&world.unique).await;
    broker.configure(&world, 1);
    broker
        .stream()
        .set_consumer(pull::Config { ack_wait: Duration::from_mins(5), ..Default::default() })
        .await;
    broker.publish(&events(0..1)).await;
    broker.stream().take_without_acknowledging().await;
    publish_status(&world).await;

    let _node = world.serve().await;
    rejected(&world, 1).await;
    world.order(&["events", "dismiss", "1"]).await.json();
    // The next search comes within ten seconds.
    tokio::time::sleep(Duration::from_secs(11)).await;
    assert_eq!(world.json(&["events", "list"]).await, json!([]));
}

#[tokio::test]
#[ignore = "needs NATS"]
async fn what_nats_deleted_unread_needs_attention() {
    let world = World::new(Store::Sqlite).await;
    let broker = Broker::nats(&world.unique).await;
    broker.configure(&world, 1);
    broker.stream().change(|stream| stream.max_messages = 2).await;
    broker.publish(&events(0..1)).await;
    broker.drain(&world, world.serve().await).await;
    // The server goes on answering the last request for a while.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    broker.publish(&events(1..6)).await;
    let _node = world.serve().await;
    assert_eq!(paid(&world, 3).await, ["000", "004", "005"]);
    assert!(rejected(&world, 1).await[0].contains("deleted the messages 2 to 4"));
}

#[tokio::test]
#[ignore = "needs NATS"]
async fn a_nats_consumer_that_would_drop_or_miss_events_is_refused() {
    let world = World::new(Store::Sqlite).await;
    let broker = Broker::nats(&world.unique).await;
    broker.configure(&world, 1);
    world.serve().await.kill().await;
    broker.configure_source(&world, &format!("subject = '{}'", world.unique));
    assert!(world.refusal(&["serve"]).await.contains("where this config says"));

    broker.configure(&world, 1);
    let config = std::fs::read_to_string(world.folder.path().join("onceward.toml")).unwrap();
    let source = config.lines().find(|line| line.contains("source =")).unwrap();
    world.write(
        "onceward.toml",
        format!("{config}[consumers.mail]\n{source}\neffects = [{{ type = 'payout', recipient = 'm' }}]"),
    );
    assert!(world.refusal(&["serve"]).await.contains("consumers.mail"));

    broker.configure(&world, 1);
    let limited = |max_deliver| pull::Config { max_deliver, ..Default::default() };
    broker.stream().set_consumer(limited(3)).await;
    assert!(world.refusal(&["serve"]).await.contains("max_deliver to -1"));

    // A broker that is down at the start is checked when it answers.
    broker.publish(&events(0..1)).await;
    broker.set_reachable(false);
    let node = world.serve().await;
    broker.set_reachable(true);
    wait_for_log(&node, "max_deliver to -1", 2).await;
    assert_eq!((broker.unacknowledged().await, world.sandbox.done().await), (1, 0));
    broker.stream().set_consumer(limited(-1)).await;
    assert_eq!(paid(&world, 1).await, ["000"]);
}

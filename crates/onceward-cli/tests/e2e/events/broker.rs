//! A queue of one test's own on each broker, seen from the producer's side.

use std::cell::Cell;
use std::time::Duration;

use async_nats::jetstream;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, ConnectionProperties};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde_json::json;

use crate::support::{Node, Relay, World, eventually, service};

/// Declares each of these async functions, which take a `World` and a [`Broker`], as a test on each broker.
macro_rules! on_brokers {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            $crate::events::broker::on_brokers!(@one $test kafka "needs PostgreSQL");
            $crate::events::broker::on_brokers!(@one $test nats "needs PostgreSQL and NATS");
            $crate::events::broker::on_brokers!(@one $test rabbitmq "needs PostgreSQL and RabbitMQ");
        }
    )+};
    (@one $test:ident $broker:ident $needs:literal) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        #[ignore = $needs]
        async fn $broker() {
            let world = $crate::support::World::new($crate::support::Store::Postgres).await;
            let broker = $crate::events::broker::Broker::$broker(&world.unique).await;
            super::$test(world, broker).await;
        }
    };
}
pub(crate) use on_brokers;

const PARTITIONS: i32 = 4;
const WAIT: Duration = Duration::from_secs(60);

pub struct Broker {
    name: String,
    link: Link,
}

enum Link {
    Kafka { cluster: MockCluster<'static, DefaultProducerContext>, published: Cell<u64> },
    Nats { context: Box<jetstream::Context>, relay: Relay },
    Rabbitmq { channel: lapin::Channel, relay: Relay, _connection: Box<lapin::Connection> },
}

/// It goes out as a binary CloudEvent, in each broker's spelling.
#[derive(Clone)]
pub struct Event {
    pub id: String,
    pub body: Vec<u8>,
    /// Only Kafka has these.
    pub partition: i32,
}

pub fn event(id: &str, member: &str, points: i64) -> Event {
    Event {
        id: id.to_owned(),
        body: json!({ "member": member, "points": points }).to_string().into(),
        partition: 0,
    }
}

impl Broker {
    pub async fn kafka(name: &str) -> Self {
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic(name, PARTITIONS, 1).unwrap();
        Self { name: name.to_owned(), link: Link::Kafka { cluster, published: Cell::new(0) } }
    }

    pub async fn nats(name: &str) -> Self {
        let url = service("ONCEWARD_TEST_NATS");
        let server: async_nats::ServerAddr = url.parse().unwrap();
        let login = async_nats::ConnectOptions::with_user_and_password(
            server.username().unwrap().into(),
            server.password().unwrap().into(),
        );
        let mut context = jetstream::new(login.connect(server).await.unwrap());
        context.set_timeout(WAIT);
        context.create_stream(name).await.unwrap();
        Self {
            name: name.to_owned(),
            link: Link::Nats { context: Box::new(context), relay: Relay::to(&url).await },
        }
    }

    pub async fn rabbitmq(name: &str) -> Self {
        Self::rabbitmq_queue(name, "classic").await
    }

    pub async fn rabbitmq_queue(name: &str, queue_type: &str) -> Self {
        let url = service("ONCEWARD_TEST_RABBITMQ");
        let connection = lapin::Connection::connect(&url, ConnectionProperties::default()).await.unwrap();
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(ConfirmSelectOptions::default()).await.unwrap();
        let durable = QueueDeclareOptions { durable: true, ..QueueDeclareOptions::default() };
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString(queue_type.into()));
        channel.queue_declare(name.into(), durable, arguments).await.unwrap();
        let link =
            Link::Rabbitmq { channel, relay: Relay::to(&url).await, _connection: Box::new(connection) };
        Self { name: name.to_owned(), link }
    }

    /// Each event moves its member's points and pays them out at the provider.
    pub fn configure(&self, world: &World, concurrency: usize) {
        self.configure_with(world, &format!("concurrency = {concurrency}"));
    }

    pub fn configure_with(&self, world: &World, settings: &str) {
        let name = &self.name;
        let source = match &self.link {
            Link::Kafka { cluster, .. } => format!(
                r#"kafka = {{ brokers = "{}", topics = ["{name}"], group = "{name}", properties = {{ "session.timeout.ms" = 3000, "heartbeat.interval.ms" = 300 }} }}"#,
                cluster.bootstrap_servers()
            ),
            Link::Nats { relay, .. } => {
                format!(r#"nats = {{ url = "{}", stream = "{name}", consumer = "{name}" }}"#, relay.url)
            }
            Link::Rabbitmq { relay, .. } => {
                format!(r#"amqp = {{ url = "{}", queue = "{name}" }}"#, relay.url)
            }
        };
        world.configure(&format!(
            r#"
            [consumers.orders]
            source = {{ {source} }}
            {settings}
            ledger = [{{ type = "point", account = "{{{{ event.member }}}}", amount = "{{{{ event.points }}}}" }}]
            effects = [{{ type = "payout", payload = "{{{{ headers['ce-id'] }}}}" }}]
            [providers.bank]
            url = "$PROVIDER"
            key = {{ header = "Idempotency-Key" }}
            key_ttl = "24h"
            [effects.payout]
            provider = "bank"
            retry = {{ base = "10ms" }}
            "#
        ));
    }

    /// Adds settings to the source in the config that was last written.
    pub fn amend_source(&self, world: &World, settings: &str) {
        let config = std::fs::read_to_string(world.folder.path().join("onceward.toml")).unwrap();
        let (before, after) = config.split_once("source = { ").unwrap();
        world.write(
            "onceward.toml",
            format!("{before}source = {{ {}", after.replacen("{ ", &format!("{{ {settings}, "), 1)),
        );
    }

    /// Makes or changes the durable consumer on NATS, as its owner would.
    pub async fn limit_deliveries(&self, max_deliver: i64) {
        let Link::Nats { context, .. } = &self.link else { panic!("only NATS has max_deliver") };
        let durable_name = Some(self.name.clone());
        let config = jetstream::consumer::pull::Config { durable_name, max_deliver, ..Default::default() };
        let stream = context.get_stream(&self.name).await.unwrap();
        let _ = stream.delete_consumer(&self.name).await;
        stream.create_consumer(config).await.unwrap();
    }

    pub async fn keep_only(&self, max_messages: i64) {
        let Link::Nats { context, .. } = &self.link else { panic!("only NATS has max_messages") };
        let config = context.get_stream(&self.name).await.unwrap().cached_info().config.clone();
        context.update_stream(jetstream::stream::Config { max_messages, ..config }).await.unwrap();
    }

    pub fn has_partitions(&self) -> bool {
        matches!(self.link, Link::Kafka { .. })
    }

    pub async fn publish<'a>(&self, events: &'a [Event]) {
        let name = self.name.as_str();
        match &self.link {
            Link::Kafka { cluster, published } => {
                let mut config = ClientConfig::new();
                config.set("bootstrap.servers", cluster.bootstrap_servers()).set("batch.num.messages", "200");
                let producer: BaseProducer = config.create().unwrap();
                for Event { id, body, partition } in events {
                    let headers = OwnedHeaders::new()
                        .insert(Header { key: "ce_id", value: Some(id) })
                        .insert(Header { key: "ce_source", value: Some("shop") });
                    let record = BaseRecord::<(), _>::to(name).payload(body).headers(headers);
                    producer
                        .send(record.partition(partition % PARTITIONS))
                        .map_err(|(error, _)| error)
                        .unwrap();
                }
                producer.flush(WAIT).unwrap();
                published.set(published.get() + events.len() as u64);
            }
            Link::Nats { context, .. } => {
                for events in events.chunks(500) {
                    let mut receipts = Vec::new();
                    for Event { id, body, .. } in events {
                        let mut headers = async_nats::HeaderMap::new();
                        headers.insert("ce-id", id.as_str());
                        headers.insert("ce-source", "shop");
                        receipts.push(
                            context
                                .publish_with_headers(name.to_owned(), headers, body.clone().into())
                                .await
                                .unwrap(),
                        );
                    }
                    for receipt in receipts {
                        receipt.await.unwrap();
                    }
                }
            }
            Link::Rabbitmq { channel, .. } => {
                let publish = |Event { id, body, .. }: &'a Event| {
                    let mut headers = FieldTable::default();
                    headers.insert("cloudEvents_id".into(), AMQPValue::LongString(id.as_str().into()));
                    headers.insert("cloudEvents:source".into(), AMQPValue::LongString("shop".into()));
                    let properties = BasicProperties::default().with_headers(headers);
                    channel.basic_publish(
                        "".into(),
                        name.into(),
                        BasicPublishOptions::default(),
                        body,
                        properties,
                    )
                };
                for events in events.chunks(500) {
                    futures_util::future::try_join_all(events.iter().map(publish)).await.unwrap();
                }
                channel.wait_for_confirms().await.unwrap();
            }
        }
    }

    /// Messages not acknowledged. RabbitMQ leaves out those that a consumer holds, and so says if there is one.
    async fn backlog(&self) -> (u64, bool) {
        let name = self.name.as_str();
        match &self.link {
            Link::Kafka { cluster, published } => {
                let mut config = ClientConfig::new();
                let observer: BaseConsumer = config
                    .set("bootstrap.servers", cluster.bootstrap_servers())
                    .set("group.id", name)
                    .create()
                    .unwrap();
                let mut partitions = TopicPartitionList::new();
                partitions.add_partition_range(name, 0, PARTITIONS - 1);
                let committed = observer.committed_offsets(partitions, WAIT).unwrap();
                let done = committed.elements().into_iter().map(|partition| match partition.offset() {
                    Offset::Offset(next) => next as u64,
                    _ => 0,
                });
                (published.get() - done.sum::<u64>(), false)
            }
            Link::Nats { context, .. } => {
                let info = context.get_stream(name).await.unwrap().consumer_info(name).await.unwrap();
                (info.num_pending + info.num_ack_pending as u64, false)
            }
            Link::Rabbitmq { channel, .. } => {
                let look_only = QueueDeclareOptions { passive: true, ..QueueDeclareOptions::default() };
                let queue =
                    channel.queue_declare(name.into(), look_only, FieldTable::default()).await.unwrap();
                (queue.message_count().into(), queue.consumer_count() > 0)
            }
        }
    }

    pub async fn wait_for_backlog(&self, at_most: u64) {
        eventually("the backlog shrinks", async || (self.backlog().await.0 <= at_most).then_some(())).await;
    }

    /// What the broker would deliver again, once every node has ended.
    pub async fn unacknowledged(&self) -> u64 {
        eventually("consumers are gone", async || Some(self.backlog().await).filter(|(_, held)| !held))
            .await
            .0
    }

    /// Runs until the broker has an acknowledgement for everything, and stops the node.
    pub async fn drain(&self, world: &World, node: Node) {
        let mut first = Some(node);
        let draining = eventually("everything is acknowledged", async || {
            let node = match first.take() {
                Some(node) => node,
                None => world.serve().await,
            };
            wait_for_log(&node, "consuming", 1).await;
            self.wait_for_backlog(0).await;
            node.signal("TERM");
            assert_eq!(node.exit_code().await, Some(0));
            (self.unacknowledged().await == 0).then_some(())
        });
        draining.await;
    }

    pub fn set_reachable(&self, is_reachable: bool) {
        match (&self.link, is_reachable) {
            (Link::Kafka { cluster, .. }, false) => cluster.broker_down(1).unwrap(),
            (Link::Kafka { cluster, .. }, true) => cluster.broker_up(1).unwrap(),
            (Link::Nats { relay, .. } | Link::Rabbitmq { relay, .. }, false) => relay.cut(),
            (Link::Nats { relay, .. } | Link::Rabbitmq { relay, .. }, true) => relay.restore(),
        }
    }
}

pub async fn wait_for_log(node: &Node, text: &str, times: usize) {
    eventually(&format!("it logs {text:?}"), async || {
        (node.log().matches(text).count() >= times).then_some(())
    })
    .await;
}

/// The ids of the events that the provider has paid out, sorted, once there are `count`.
pub async fn paid(world: &World, count: usize) -> Vec<String> {
    let journal = world.sandbox.wait_for("journal", count).await;
    let mut ids =
        Vec::from_iter(journal.iter().map(|entry| entry["body"].as_str().unwrap().replace('"', "")));
    ids.sort();
    ids
}

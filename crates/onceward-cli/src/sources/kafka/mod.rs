//! Kafka, as a member of a consumer group.

mod lanes;
mod settings;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bytes::Bytes;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance, StreamConsumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{ClientContext, Message as _, Statistics};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use self::lanes::{Lanes, Partition};
use super::ask;
use crate::config::sources;
use crate::consumers::{Configured, Message};

/// While a broker is down, librdkafka says so many times a second.
const WARNING_INTERVAL: Duration = Duration::from_secs(5);

type Client = StreamConsumer<Member>;

#[derive(Debug)]
pub struct Kafka(sources::Kafka);

/// Hears from librdkafka, during a poll.
struct Member {
    consumer: Arc<Configured>,
    /// Emptied after every poll.
    revoked: mpsc::UnboundedSender<Partition>,
    warned_at: Mutex<Option<Instant>>,
}

impl Member {
    fn warn(&self, trouble: impl std::fmt::Display) {
        let mut warned_at = self.warned_at.lock().unwrap_or_else(PoisonError::into_inner);
        if warned_at.is_none_or(|then| then.elapsed() >= WARNING_INTERVAL) {
            *warned_at = Some(Instant::now());
            tracing::warn!(consumer = self.consumer.name(), "Kafka: {trouble}");
        } else {
            tracing::debug!(consumer = self.consumer.name(), "Kafka: {trouble}");
        }
    }
}

impl Kafka {
    pub fn new(kafka: &sources::Kafka) -> Result<Self> {
        settings::client_config(kafka).map(|_| Self(kafka.clone()))
    }

    pub async fn consume(&self, consumer: &Arc<Configured>, stop: &CancellationToken) -> Result<()> {
        let (revoked, revocations) = mpsc::unbounded_channel();
        let member = Member { consumer: Arc::clone(consumer), revoked, warned_at: Mutex::default() };
        let client: Client =
            settings::client_config(&self.0)?.create_with_context(member).map_err(settings::without_value)?;
        client.subscribe(&Vec::from_iter(self.0.topics.0.iter().map(String::as_str)))?;
        let ended = stop.run_until_cancelled(work(&client, consumer, revocations)).await;

        // Closing commits the stored offsets. It blocks, for long if the brokers are gone.
        let (closed, closing) = oneshot::channel();
        std::thread::spawn(move || {
            drop(client);
            closed.send(())
        });
        if let Err(error) = ask("leave the group", closing).await {
            tracing::warn!(consumer = consumer.name(), "{error}");
        }
        ended.unwrap_or(Ok(()))
    }
}

async fn work(
    client: &Client,
    consumer: &Arc<Configured>,
    mut revocations: mpsc::UnboundedReceiver<Partition>,
) -> Result<()> {
    let mut lanes = Lanes::new(client, consumer);
    loop {
        let polled = tokio::select! {
            biased;
            Some(partition) = revocations.recv() => {
                lanes.forget(&partition);
                continue;
            }
            finished = lanes.finish_one() => {
                finished?;
                continue;
            }
            polled = client.recv() => polled,
        };
        // One poll can take a partition away, give it back and bring its first message.
        while let Ok(partition) = revocations.try_recv() {
            lanes.forget(&partition);
        }
        match polled {
            Ok(record) => lanes.push(
                (record.topic().to_owned(), record.partition()),
                record.offset(),
                message(&record),
            )?,
            Err(error @ KafkaError::MessageConsumptionFatal(_)) => bail!("{error}"),
            // librdkafka connects again by itself.
            Err(error) => client.context().warn(error),
        }
        tokio::task::coop::consume_budget().await;
    }
}

fn message(record: &BorrowedMessage<'_>) -> Message {
    let mut headers = Vec::new();
    if let Some(own) = record.headers() {
        // The crate panics on a name that is not UTF-8, and one message must not stop a partition.
        let readable =
            (0..own.count()).filter_map(|index| catch_unwind(AssertUnwindSafe(|| own.get(index))).ok());
        headers.extend(readable.filter_map(|header| Some((header.key, header.value?))));
    }
    headers.push(("kafka-topic", record.topic().as_bytes()));
    headers.extend(record.key().map(|key| ("kafka-key", key)));
    Message::received(headers, Bytes::copy_from_slice(record.payload().unwrap_or_default()))
}

impl ClientContext for Member {
    fn stats(&self, statistics: Statistics) {
        let partitions = statistics.topics.values().flat_map(|topic| topic.partitions.values());
        let known = partitions.filter(|partition| partition.desired && partition.hi_offset >= 0);
        let behind = known.map(|partition| {
            let done =
                partition.stored_offset.max(partition.committed_offset).max(partition.lo_offset).max(0);
            u64::try_from(partition.hi_offset - done).unwrap_or(0)
        });
        self.consumer.lag.set(behind.reduce(u64::saturating_add));
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.warn(format_args!("{error}: {reason}"));
    }
}

impl ConsumerContext for Member {
    fn pre_rebalance(&self, client: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        match rebalance {
            Rebalance::Assign(partitions) => {
                tracing::info!(consumer = self.consumer.name(), partitions = partitions.count(), "consuming");
            }
            Rebalance::Revoke(partitions) => {
                // A pause would outlast the assignment, and nothing would end it if the partition came back.
                let _ = client.resume(partitions);
                for partition in partitions.elements() {
                    let _ = self.revoked.send((partition.topic().to_owned(), partition.partition()));
                }
            }
            Rebalance::Error(error) => self.warn(error),
        }
    }
}

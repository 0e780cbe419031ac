//! RabbitMQ.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{TryStreamExt, future};
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions, QueueDeclareOptions};
use lapin::tcp::OwnedTLSConfig;
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{Channel, Connection, DefaultConnectionBuilder};
use tokio_util::sync::CancellationToken;

use super::{LAG_INTERVAL, ask, run_length, settle};
use crate::config::{sources, values};
use crate::consumers::{Configured, Message};

/// Messages that the broker sends ahead of our acknowledgements.
const PREFETCH: u16 = 64;
const DEFAULT_HEARTBEAT_SECONDS: u16 = 15;
const REPLY_SUCCESS: u16 = 200;

pub struct Amqp {
    uri: AMQPUri,
    queue: String,
    authorities: Option<String>,
}

impl Amqp {
    pub fn new(settings: &sources::Amqp) -> Result<Self> {
        // The parser's message would repeat the password.
        let mut uri: AMQPUri = settings
            .url
            .expose()
            .parse()
            .map_err(|_| anyhow!("url is not like amqp://user:password@host:5672/%2f"))?;
        uri.query.heartbeat.get_or_insert(DEFAULT_HEARTBEAT_SECONDS);
        ensure!((1..=255).contains(&settings.queue.len()), "a queue's name is 1 to 255 bytes long");
        ensure!(
            settings.ca_file.is_none() || uri.scheme == AMQPScheme::AMQPS,
            "ca_file needs an amqps:// url"
        );
        let authorities = settings.ca_file.as_deref().map(values::read_file).transpose()?;
        let authorities = authorities.map(String::from_utf8).transpose().context("ca_file is not PEM")?;
        Ok(Self { uri, queue: settings.queue.clone(), authorities })
    }

    pub async fn consume(&self, consumer: &Configured, stop: &CancellationToken) -> Result<()> {
        let tls = OwnedTLSConfig { identity: None, cert_chain: self.authorities.clone() };
        let builder = DefaultConnectionBuilder::new()?.with_uri(self.uri.clone()).with_tls_config(tls);
        let Some(connection) =
            stop.run_until_cancelled(ask("connect to RabbitMQ", builder.connect())).await.transpose()?
        else {
            return Ok(());
        };
        let ended = stop.run_until_cancelled(self.take_deliveries(&connection, consumer)).await;
        // This gives back whatever was not acknowledged.
        let _ = ask("close", connection.close(REPLY_SUCCESS, "".into())).await;
        ended.unwrap_or(Ok(()))
    }

    async fn take_deliveries(&self, connection: &Connection, consumer: &Configured) -> Result<()> {
        let channel = ask("open a channel", connection.create_channel()).await?;
        ask("limit the prefetch", channel.basic_qos(PREFETCH, BasicQosOptions::default())).await?;
        let subscribing = channel.basic_consume(
            self.queue.as_str().into(),
            "".into(),
            BasicConsumeOptions::default(),
            FieldTable::default(),
        );
        let deliveries = ask("consume from the queue", subscribing).await?;
        tracing::info!(consumer = consumer.name(), queue = self.queue, "consuming");

        let concurrency = consumer.config().concurrency.unwrap_or(1);
        let working = async {
            // Half of the prefetch, so that the next run arrives while this one commits.
            let runs = deliveries
                .try_ready_chunks(run_length(consumer).min(usize::from(PREFETCH / 2)))
                .map_err(|error| anyhow!(error.1));
            runs.try_for_each_concurrent(concurrency, |run| finish(consumer, run)).await?;
            bail!("the broker cancelled the subscription")
        };
        future::try_join(working, self.measure_lag(&channel, consumer)).await.map(|((), ())| ())
    }

    async fn measure_lag(&self, channel: &Channel, consumer: &Configured) -> Result<()> {
        let look_only = QueueDeclareOptions { passive: true, ..QueueDeclareOptions::default() };
        loop {
            let declaring =
                channel.queue_declare(self.queue.as_str().into(), look_only, FieldTable::default());
            consumer.lag.set(Some(ask("measure the queue", declaring).await?.message_count().into()));
            tokio::time::sleep(LAG_INTERVAL).await;
        }
    }
}

async fn finish(consumer: &Configured, run: Vec<Delivery>) -> Result<()> {
    settle(consumer, run.iter().map(message).collect()).await;
    let acks = run.iter().map(|delivery| delivery.acker.ack(BasicAckOptions::default()));
    let sent = ask("acknowledge", future::try_join_all(acks)).await?;
    ensure!(!sent.contains(&false), "the channel closed before an acknowledgement");
    Ok(())
}

fn message(delivery: &Delivery) -> Message {
    let properties = &delivery.properties;
    let table = properties.headers().iter().flat_map(FieldTable::inner);
    // The broker's count would make each redelivery look like another message.
    let table = table.filter(|(name, _)| name.as_str() != "x-delivery-count");
    let own = Vec::from_iter(table.filter_map(|(name, value)| Some((name.as_str(), text(value)?))));
    let standard = [
        ("content-type", properties.content_type().as_ref()),
        ("content-encoding", properties.content_encoding().as_ref()),
        ("message-id", properties.message_id().as_ref()),
        ("correlation-id", properties.correlation_id().as_ref()),
        ("amqp-routing-key", Some(&delivery.routing_key)),
    ];
    let standard = standard.into_iter().filter_map(|(name, value)| Some((name, value?.as_str().as_bytes())));
    Message::received(
        own.iter().map(|(name, value)| (*name, &value[..])).chain(standard),
        delivery.data.clone().into(),
    )
}

fn text(value: &AMQPValue) -> Option<Vec<u8>> {
    let printed = |value: &dyn fmt::Display| Some(value.to_string().into_bytes());
    match value {
        AMQPValue::LongString(text) => Some(text.as_bytes().to_vec()),
        AMQPValue::ShortString(text) => printed(text),
        AMQPValue::Boolean(flag) => printed(flag),
        AMQPValue::ShortShortInt(number) => printed(number),
        AMQPValue::ShortShortUInt(number) => printed(number),
        AMQPValue::ShortInt(number) => printed(number),
        AMQPValue::ShortUInt(number) => printed(number),
        AMQPValue::LongInt(number) => printed(number),
        AMQPValue::LongUInt(number) => printed(number),
        AMQPValue::LongLongInt(number) => printed(number),
        AMQPValue::Timestamp(number) => printed(number),
        _ => None,
    }
}

impl fmt::Debug for Amqp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Amqp").field("queue", &self.queue).finish_non_exhaustive()
    }
}

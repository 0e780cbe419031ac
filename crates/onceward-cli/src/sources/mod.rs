//! Where events come from. A broker is acknowledged only after the event's commit.

mod amqp;
pub mod http;
mod kafka;
mod nats;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use onceward::Retry;
use tokio_util::sync::CancellationToken;

use crate::config::sources::Source;
use crate::consumers::{Configured, Consumers, Message};

const BACKOFF: Retry = Retry::new(u32::MAX, Duration::from_millis(100), Duration::from_secs(5));
/// The most messages that are settled together, of those that are waiting. Nothing waits for more.
const RUN: usize = 128;
/// The longest wait for a broker to answer.
const BROKER_TIMEOUT: Duration = Duration::from_secs(15);
/// How often lag is measured. It is logged when it changes.
const LAG_INTERVAL: Duration = Duration::from_secs(5);

/// A consumer's link to its broker. Making it checks the settings and connects to nothing.
#[derive(Debug)]
pub struct Broker {
    consumer: Arc<Configured>,
    client: Client,
}

#[derive(Debug)]
enum Client {
    Kafka(kafka::Kafka),
    Nats(nats::Nats),
    Amqp(amqp::Amqp),
}

impl Broker {
    pub fn all(consumers: &Consumers, lease: Duration) -> Result<Vec<Self>> {
        let link = |consumer: &Arc<Configured>| {
            let client = match &consumer.config().source {
                Source::Http => return None,
                Source::Kafka(settings) => kafka::Kafka::new(settings).map(Client::Kafka),
                Source::Nats(settings) => nats::Nats::new(settings, lease).map(Client::Nats),
                Source::Amqp(settings) => amqp::Amqp::new(settings).map(Client::Amqp),
            };
            let client = client.with_context(|| format!("consumers.{}.source", consumer.name()));
            Some(client.map(|client| Self { consumer: Arc::clone(consumer), client }))
        };
        consumers.all().filter_map(link).collect()
    }

    /// Consumes until `stop`, connecting again after every failure. An event under way at the stop is
    /// rolled back or left unacknowledged, and so comes again.
    pub async fn run(self, stop: CancellationToken) {
        tokio::join!(self.stay_connected(&stop), stop.run_until_cancelled(log_lag(&self.consumer)));
    }

    async fn stay_connected(&self, stop: &CancellationToken) {
        let Self { consumer, client } = self;
        let mut failures = 0;
        while !stop.is_cancelled() {
            let started = Instant::now();
            let ended = match client {
                Client::Kafka(kafka) => kafka.consume(consumer, stop).await,
                Client::Nats(nats) => nats.consume(consumer, stop).await,
                Client::Amqp(amqp) => amqp.consume(consumer, stop).await,
            };
            let Err(error) = ended else { return };
            consumer.lag.set(None);
            tracing::warn!(consumer = consumer.name(), "cannot consume, and will connect again: {error:#}");
            failures = if started.elapsed() > 2 * BROKER_TIMEOUT { 1 } else { failures + 1 };
            stop.run_until_cancelled(tokio::time::sleep(BACKOFF.wait(failures))).await;
        }
    }
}

async fn log_lag(consumer: &Configured) {
    let mut logged = None;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let lag = consumer.lag.get();
        if std::mem::replace(&mut logged, lag) != lag && lag.is_some() {
            tracing::info!(consumer = consumer.name(), lag, "messages waiting");
        }
    }
}

/// How many messages to settle before acknowledging. With a window, an event that has committed must
/// not wait for others: if it came again after its window, it would happen twice.
fn run_length(consumer: &Configured) -> usize {
    if consumer.config().window.is_some() { 1 } else { RUN }
}

/// Returns once the messages are safe to acknowledge. An outage is waited out here, with them in hand:
/// giving them back would use up the broker's own limit on deliveries.
async fn settle(consumer: &Configured, messages: Vec<Message>) {
    let mut deliveries = messages.into_iter().flat_map(|message| consumer.deliveries(&message));
    let (mut run, mut failures) = (Vec::new(), 0u32);
    loop {
        // A few at a time, since one message may hold thousands of events.
        run.extend(deliveries.by_ref().take(RUN - run.len()));
        if run.is_empty() {
            return;
        }
        match consumer.inbox.handle_some(&run).await {
            Ok(handled) => {
                run.drain(..handled.len());
                failures = 0;
            }
            Err(error) => {
                failures = failures.saturating_add(1);
                tracing::warn!(consumer = consumer.name(), %error, "cannot store an event, and will try again");
                tokio::time::sleep(BACKOFF.wait(failures)).await;
            }
        }
    }
}

/// `doing` completes the words "cannot …".
async fn ask<T, E>(doing: &str, call: impl IntoFuture<Output = Result<T, E>>) -> Result<T>
where
    E: std::fmt::Display,
{
    match tokio::time::timeout(BROKER_TIMEOUT, call).await {
        Ok(answer) => answer.map_err(|error| anyhow::anyhow!("cannot {doing}: {error}")),
        Err(_) => anyhow::bail!("cannot {doing}: no answer in {BROKER_TIMEOUT:?}"),
    }
}

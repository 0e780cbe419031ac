//! Where events come from. A broker is acknowledged only after the event's commit.

mod amqp;
pub mod http;
mod kafka;
mod nats;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use onceward::Retry;
use onceward::admin::Admin;
use tokio_util::sync::CancellationToken;

use crate::config::sources::Source;
use crate::consumers::{Configured, Consumers, Message};
use crate::usage;

const BACKOFF: Retry = Retry::new(u32::MAX, Duration::from_millis(100), Duration::from_secs(5));
/// The most messages that are settled together, of those that are waiting. Nothing waits for more.
const RUN: usize = 128;
/// The longest wait for a broker to answer.
const BROKER_TIMEOUT: Duration = Duration::from_secs(15);
/// How often lag is measured. It is logged when it changes.
const LAG_INTERVAL: Duration = Duration::from_secs(5);
/// How long a start waits for a broker to say whether it is fit. One that is slower is asked again later.
const INSPECTION_TIMEOUT: Duration = Duration::from_secs(3);
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// The broker has been set up in a way that would lose events. Waiting will not change that.
#[derive(Debug)]
struct Unfit(String);

impl std::fmt::Display for Unfit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unfit {}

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
    pub fn all(consumers: &Consumers, lease: Duration, admin: &Admin) -> Result<Vec<Self>> {
        let link = |consumer: &Arc<Configured>| {
            let client = match &consumer.config().source {
                Source::Http => return None,
                Source::Kafka(settings) => kafka::Kafka::new(settings, admin).map(Client::Kafka),
                Source::Nats(settings) => nats::Nats::new(settings, lease).map(Client::Nats),
                Source::Amqp(settings) => amqp::Amqp::new(settings).map(Client::Amqp),
            };
            let client = client.with_context(|| format!("consumers.{}.source", consumer.name()));
            Some(client.map(|client| Self { consumer: Arc::clone(consumer), client }))
        };
        consumers.all().filter_map(link).collect()
    }

    /// Fails if the broker answers, and is unfit.
    pub async fn inspect(&self) -> Result<()> {
        let inspecting = async {
            match &self.client {
                Client::Kafka(kafka) => kafka.inspect().await,
                Client::Nats(nats) => nats.inspect().await,
                Client::Amqp(amqp) => amqp.inspect().await,
            }
        };
        match tokio::time::timeout(INSPECTION_TIMEOUT, inspecting).await {
            Ok(Err(error)) if error.is::<Unfit>() => {
                Err(usage(error.context(format!("consumers.{}", self.consumer.name()))))
            }
            _ => Ok(()),
        }
    }

    /// Consumes until `stop`, connecting again after every failure. An event under way at the stop is
    /// rolled back or left unacknowledged, and so comes again.
    pub async fn run(self, stop: CancellationToken) {
        self.consumer.health.link_is_down("the broker has not answered yet");
        // A task of its own, since Kafka's client blocks this one at times.
        let reporting = tokio::spawn(report(Arc::clone(&self.consumer), stop.clone()));
        self.stay_connected(&stop).await;
        let _ = reporting.await;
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
            consumer.health.set_lag(None);
            consumer.health.link_is_down(format_args!("{error:#}"));
            tracing::warn!(consumer = consumer.name(), "cannot consume, and will connect again: {error:#}");
            failures = if started.elapsed() > 2 * BROKER_TIMEOUT { 1 } else { failures + 1 };
            stop.run_until_cancelled(tokio::time::sleep(BACKOFF.wait(failures))).await;
        }
    }
}

/// Logs the lag when it changes, and keeps any trouble in the database, where `status` finds it.
async fn report(consumer: Arc<Configured>, stop: CancellationToken) {
    let (mut logged, mut is_reported) = (None, false);
    let reporting = async {
        loop {
            tokio::time::sleep(REPORT_INTERVAL).await;
            let (lag, trouble) = (consumer.health.lag(), consumer.health.trouble());
            if std::mem::replace(&mut logged, lag) != lag && lag.is_some() {
                tracing::info!(consumer = consumer.name(), lag, "messages waiting");
            }
            is_reported |= trouble.is_some();
            if is_reported && consumer.inbox.report_stuck(trouble.as_deref()).await.is_ok() {
                is_reported = trouble.is_some();
            }
        }
    };
    stop.run_until_cancelled(reporting).await;
    if is_reported {
        // If this fails, the report runs out by itself.
        let _ = tokio::time::timeout(REPORT_INTERVAL, consumer.inbox.report_stuck(None)).await;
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
    let storing = consumer.health.storing();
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
                storing.advanced();
            }
            Err(error) => {
                failures = failures.saturating_add(1);
                storing.failed(&error);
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

//! NATS JetStream, through a durable pull consumer.

mod filters;
mod publisher;
mod servers;
mod unreadable;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use async_nats::Client;
use async_nats::jetstream::consumer::{self, AckPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::RetentionPolicy;
use async_nats::jetstream::{self, AckKind};
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use onceward_server::config::sources;
use onceward_server::consumers::{ConfiguredConsumer, Message};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use self::filters::filters;
pub use self::publisher::JetStream;
use self::servers::Servers;
use crate::calls::{LAG_INTERVAL, WouldLoseEvents, ask};
use crate::client::BrokerClient;
use crate::storing::{MAX_BATCH, batch_limit, store_messages};

/// The most messages that are fetched and not yet acknowledged.
const MAX_UNACKED: usize = 2 * MAX_BATCH;
/// How long one request waits at the server for a message.
const IDLE_WAIT: Duration = Duration::from_secs(2);
/// The description of a JetStream consumer that we created, and whose filter therefore came from our config.
const OURS: &str = "made by Onceward";

#[derive(Debug)]
pub struct Nats {
    settings: sources::Nats,
    servers: Servers,
    /// The ack wait of a consumer that we create.
    lease: Duration,
    /// Kept across sessions, since an unreadable message may end a session.
    unreadable: unreadable::Watch,
}

struct Session {
    client: Client,
    source: PullConsumer,
    dropped: CancellationToken,
    /// Describes the messages that the stream deleted before delivering them, if that can be detected.
    gap: Option<String>,
}

struct Held {
    delivery: jetstream::Message,
    _permit: OwnedSemaphorePermit,
}

/// The messages that have been fetched and not yet acknowledged.
#[derive(Default)]
struct Unacked(Mutex<BTreeMap<u64, Arc<Held>>>);

impl Unacked {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Held>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends `kind` for every message. Errors are ignored: at worst, a message is delivered again.
    async fn send_all(&self, kind: AckKind) {
        let unfinished = Vec::from_iter(self.lock().values().cloned());
        for held in unfinished {
            let _ = held.delivery.ack_with(kind).await;
        }
    }
}

impl Nats {
    pub fn new(settings: &sources::Nats, lease: Duration) -> Result<Self> {
        for name in [&settings.stream, &settings.consumer] {
            let is_invalid =
                name.is_empty() || name.contains(|c: char| c.is_whitespace() || ".*>".contains(c));
            ensure!(
                !is_invalid,
                "{name:?} cannot name a stream or a consumer: NATS allows no space, `.`, `*` or `>`"
            );
        }
        let servers = Servers::new(settings.login())?;
        Ok(Self { settings: settings.clone(), servers, lease, unreadable: Default::default() })
    }

    async fn watch(
        &self,
        client: &Client,
        source: &PullConsumer,
        consumer: &ConfiguredConsumer,
    ) -> Result<()> {
        let mut info = source.cached_info().clone();
        loop {
            consumer.health.set_deliverable(info.num_pending + info.num_ack_pending as u64);
            tokio::time::sleep(LAG_INTERVAL).await;
            info = ask("measure the consumer", source.get_info()).await?;
            self.unreadable.look(client, &info, consumer).await;
        }
    }

    async fn subscribe(&self) -> Result<Session> {
        let sources::Nats { stream, consumer: name, subject, .. } = &self.settings;
        let dropped = CancellationToken::new();
        let client = self.servers.connect(dropped.clone()).await?;
        let stream = ask("find the stream", jetstream::new(client.clone()).get_stream(stream)).await?;
        let wanted = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: subject.clone().unwrap_or_default(),
            description: Some(OURS.to_owned()),
            ack_policy: AckPolicy::Explicit,
            ack_wait: self.lease,
            max_deliver: -1,
            ..pull::Config::default()
        };
        let source = ask("open the consumer", stream.get_or_create_consumer(name, wanted)).await?;
        match misconfiguration(&source.cached_info().config, subject.as_deref()) {
            Some(why) => Err(WouldLoseEvents(format!("the JetStream consumer {name} {why}")).into()),
            None => {
                Ok(Session { gap: gap(stream.cached_info(), source.cached_info()), client, source, dropped })
            }
        }
    }
}

#[async_trait]
impl BrokerClient for Nats {
    async fn inspect(&self) -> Result<()> {
        self.subscribe().await.map(drop)
    }

    async fn consume(&self, consumer: &Arc<ConfiguredConsumer>, stop: &CancellationToken) -> Result<()> {
        let Some(session) = stop.run_until_cancelled(self.subscribe()).await.transpose()? else {
            return Ok(());
        };
        let Session { client, source, dropped, gap } = session;
        tracing::info!(consumer = consumer.name(), stream = self.settings.stream, "consuming");
        if let (None, taken @ [_, ..]) = (&self.settings.subject, &filters(&source.cached_info().config)[..])
        {
            tracing::warn!(
                consumer = consumer.name(),
                "the JetStream consumer gets only {taken:?}, by a filter that the config does not name"
            );
        }
        consumer.health.connection_is_up();
        let unacked = Unacked::default();
        let working = async {
            store_messages(consumer, Vec::from_iter(gap.map(Message::notice))).await;
            self.unreadable.look(&client, source.cached_info(), consumer).await;
            let both =
                future::try_join(work(&source, consumer, &unacked), self.watch(&client, &source, consumer));
            dropped.run_until_cancelled(both).await.transpose()?;
            bail!("the connection was dropped")
        };
        let ended = stop.run_until_cancelled(working).await;
        // A NAK lets another process take these messages at once, and not only after the ack wait.
        let giving_back = async {
            unacked.send_all(AckKind::Nak(None)).await;
            client.flush().await
        };
        let _ = tokio::time::timeout(IDLE_WAIT, giving_back).await;
        ended.unwrap_or(Ok(()))
    }
}

/// Describes the unread messages that the stream has deleted. `None` with a filter, or in a stream that drops messages
/// once they are read: there, a deleted message may never have been meant for this consumer.
fn gap(stream: &jetstream::stream::Info, source: &consumer::Info) -> Option<String> {
    let (unread, first) = (source.delivered.stream_sequence + 1, stream.state.first_sequence);
    let takes_all = filters(&source.config).is_empty() && stream.config.retention == RetentionPolicy::Limits;
    (takes_all && source.delivered.consumer_sequence > 0 && unread < first).then(|| {
        format!(
            "NATS deleted the messages {unread} to {} of {} before they were read",
            first - 1,
            source.stream_name
        )
    })
}

/// Why an existing JetStream consumer would lose events, if it would.
fn misconfiguration(actual: &consumer::Config, subject: Option<&str>) -> Option<String> {
    let filters = filters(actual).join(" ");
    let wanted = subject.or((actual.description.as_deref() == Some(OURS)).then_some(""));
    if let Some(wanted) = wanted.filter(|wanted| *wanted != filters) {
        return Some(format!(
            "takes the subject {filters:?}, where this config says {wanted:?}; make the two agree"
        ));
    }
    match actual {
        consumer::Config {
            ack_policy: AckPolicy::Explicit, headers_only: false, max_deliver: ..=0, ..
        } => None,
        consumer::Config { headers_only: true, .. } => Some("delivers only headers".to_owned()),
        consumer::Config { max_deliver: limit @ 1.., .. } => {
            Some(format!("would drop an event after {limit} deliveries: set its max_deliver to -1"))
        }
        _ => Some("would lose events: its ack policy must be explicit".to_owned()),
    }
}

/// Fetches while it handles, so one stalled event holds back only its own batch.
async fn work(source: &PullConsumer, consumer: &ConfiguredConsumer, unacked: &Unacked) -> Result<()> {
    let config = &source.cached_info().config;
    let renewal = (config.backoff.iter().copied().fold(config.ack_wait, Duration::min) / 3)
        .max(Duration::from_millis(10));
    // The channel is bounded in practice, because each message holds a permit.
    let (fetched, mut waiting) = mpsc::unbounded_channel();
    // In one call, since tokio would cut a series of calls short, and so halve the batches.
    let batches = stream::poll_fn(|cx| {
        let mut batch = Vec::new();
        waiting
            .poll_recv_many(cx, &mut batch, batch_limit(consumer))
            .map(|count| (count > 0).then_some(batch))
    });
    let handling =
        batches.map(Ok).try_for_each_concurrent(consumer.config().concurrency.unwrap_or(1), |batch| {
            finish(consumer, unacked, batch)
        });
    // The ack wait of queued messages is extended too, or they would be redelivered while they wait.
    let renewing = async {
        loop {
            tokio::time::sleep(renewal).await;
            unacked.send_all(AckKind::Progress).await;
        }
    };
    tokio::select! {
        failed = fetch(source, unacked, fetched) => failed,
        failed = handling => failed,
        never = renewing => never,
    }
}

async fn fetch(
    source: &PullConsumer,
    unacked: &Unacked,
    fetched: mpsc::UnboundedSender<(u64, Arc<Held>)>,
) -> Result<()> {
    let limit = usize::try_from(source.cached_info().config.max_batch).ok().filter(|limit| *limit > 0);
    let size = limit.unwrap_or(MAX_BATCH).min(MAX_BATCH);
    let (permits, mut number, mut is_idle) = (Arc::new(Semaphore::new(MAX_UNACKED)), 0, false);
    loop {
        let mut reserved = Arc::clone(&permits).acquire_many_owned(size as u32).await?;
        let mut batch = match is_idle {
            false => ask("fetch", source.fetch().max_messages(size).messages()).await?,
            true => ask("fetch", source.batch().max_messages(1).expires(IDLE_WAIT).messages()).await?,
        };
        is_idle = true;
        while let Some(delivery) = ask("fetch", async { batch.next().await.transpose() }).await? {
            let _permit =
                reserved.split(1).ok_or_else(|| anyhow!("NATS sent more messages than were asked for"))?;
            let held = Arc::new(Held { delivery, _permit });
            (number, is_idle) = (number + 1, false);
            unacked.lock().insert(number, Arc::clone(&held));
            let _ = fetched.send((number, held));
        }
    }
}

async fn finish(
    consumer: &ConfiguredConsumer,
    unacked: &Unacked,
    batch: Vec<(u64, Arc<Held>)>,
) -> Result<()> {
    store_messages(consumer, batch.iter().map(|(_, held)| message(&held.delivery)).collect()).await;
    for (number, held) in batch {
        unacked.lock().remove(&number);
        ask("acknowledge", held.delivery.ack()).await?;
    }
    Ok(())
}

fn message(delivery: &jetstream::Message) -> Message {
    let mut headers = vec![("nats-subject", delivery.subject.as_bytes())];
    for (name, values) in delivery.headers.iter().flat_map(|headers| headers.iter()) {
        headers.extend(values.iter().map(|value| (name.as_ref(), value.as_str().as_bytes())));
    }
    Message::received(headers, delivery.payload.clone())
}

//! A JetStream stream, with a subject and a consumer of the same name.

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::{self, stream};
use async_nats::{ConnectOptions, HeaderMap, ServerAddr};
use futures_util::StreamExt;

use super::{Event, Message, WAIT, text};
use crate::support::service;

pub struct Stream {
    name: String,
    context: jetstream::Context,
}

pub async fn connect(url: &str) -> async_nats::Client {
    let server: ServerAddr = url.parse().unwrap();
    let options = match server.username().zip(server.password()) {
        Some((user, password)) => ConnectOptions::with_user_and_password(user.into(), password.into()),
        None if server.tls_required() => ConnectOptions::with_token(service("ONCEWARD_TEST_NATS_TOKEN"))
            .add_root_certificates(service("ONCEWARD_TEST_CA").into()),
        None => ConnectOptions::new(),
    };
    options.connection_timeout(WAIT).connect(server).await.unwrap()
}

impl Stream {
    pub async fn create(url: &str, name: &str) -> Self {
        let mut context = jetstream::new(connect(url).await);
        context.set_timeout(WAIT);
        context.create_stream(name).await.unwrap();
        Self { name: name.to_owned(), context }
    }

    pub async fn change(&self, change: impl FnOnce(&mut stream::Config)) {
        let mut config = self.get().await.cached_info().config.clone();
        change(&mut config);
        self.context.update_stream(config).await.unwrap();
    }

    pub async fn recreate(&self, retention: stream::RetentionPolicy) {
        self.context.delete_stream(&self.name).await.unwrap();
        self.context
            .create_stream(stream::Config { name: self.name.clone(), retention, ..Default::default() })
            .await
            .unwrap();
    }

    /// Makes or replaces the durable consumer, as its owner would.
    pub async fn set_consumer(&self, config: pull::Config) {
        let stream = self.get().await;
        let _ = stream.delete_consumer(&self.name).await;
        stream
            .create_consumer(pull::Config { durable_name: Some(self.name.clone()), ..config })
            .await
            .unwrap();
    }

    pub async fn publish(&self, events: &[Event]) {
        for events in events.chunks(500) {
            let mut receipts = Vec::new();
            for Event { id, body, .. } in events {
                let mut headers = HeaderMap::new();
                headers.insert("ce-id", id.as_str());
                headers.insert("ce-source", "shop");
                let sent = self.context.publish_with_headers(self.name.clone(), headers, body.clone().into());
                receipts.push(sent.await.unwrap());
            }
            for receipt in receipts {
                receipt.await.unwrap();
            }
        }
    }

    /// As another client of the consumer would, which then hangs.
    pub async fn take_without_acknowledging(&self) {
        let consumer = self.get().await.get_consumer::<pull::Config>(&self.name).await.unwrap();
        consumer.fetch().max_messages(1).messages().await.unwrap().next().await.unwrap().unwrap();
    }

    pub async fn messages(&self) -> Vec<Message> {
        let (stream, mut messages) = (self.get().await, Vec::new());
        for sequence in 1..=stream.cached_info().state.last_sequence {
            let stored = stream.get_raw_message(sequence).await.unwrap();
            let headers =
                stored.headers.iter().map(|(name, values)| (name.to_string(), values[0].to_string()));
            messages.push(Message {
                id: stored.headers.get("Nats-Msg-Id").map(ToString::to_string).unwrap_or_default(),
                headers: headers.collect(),
                body: text(&stored.payload),
                key: None,
                partition: 0,
            });
        }
        messages
    }

    pub async fn backlog(&self) -> u64 {
        let info = self.get().await.consumer_info(&self.name).await.unwrap();
        info.num_pending + info.num_ack_pending as u64
    }

    async fn get(&self) -> stream::Stream {
        self.context.get_stream(&self.name).await.unwrap()
    }
}

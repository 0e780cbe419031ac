//! Consuming from Kafka, NATS JetStream and RabbitMQ. A message is acknowledged only after its event's commit.
//!
//! This crate is a part of the `onceward` binary, and has no stable interface.

mod amqp;
mod broker;
mod calls;
#[cfg(feature = "kafka")]
mod kafka;
mod nats;
mod storing;

pub use broker::Broker;

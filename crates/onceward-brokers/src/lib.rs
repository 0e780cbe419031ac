//! Consuming from Kafka, NATS JetStream and RabbitMQ. A message is acknowledged only after its event's commit.
//!
//! This crate is a part of the `onceward` binary, and has no stable interface.

// What the clients share is unused in a build that leaves some of them out.
#![cfg_attr(not(all(feature = "amqp", feature = "kafka", feature = "nats")), allow(unreachable_code, unused))]

#[cfg(feature = "amqp")]
mod amqp;
mod broker;
mod calls;
mod client;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "nats")]
mod nats;
mod storing;

pub use broker::Broker;

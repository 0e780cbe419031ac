//! Messages that the client cannot read.
//!
//! NATS passes on any bytes as a subject or a header. If it cannot parse them, async-nats drops its connection at every
//! delivery of the message, or mistakes the message for a status from the server. So such a message is fetched as JSON,
//! set aside and acknowledged.

use std::collections::HashSet;

use anyhow::Result;
use async_nats::jetstream::consumer::Info;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::RawMessage;
use async_nats::{Client, HeaderName, jetstream};
use base64::prelude::*;
use onceward_server::consumers::{ConfiguredConsumer, Message};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::calls::ask;
use crate::storing::store_messages;

/// How many messages one search reads, starting at the oldest unacknowledged message.
const SEARCHED: usize = 512;
const MAX_LOOKS_BETWEEN_SEARCHES: u32 = 32;

#[derive(Deserialize)]
struct Found {
    message: RawMessage,
}

/// Searches for unreadable messages while the oldest unacknowledged message stays the same.
#[derive(Debug, Default)]
pub struct Watch(Mutex<Stall>);

#[derive(Debug, Default)]
struct Stall {
    /// Every message up to this sequence has been acknowledged. `None` if no message waits for that.
    floor: Option<u64>,
    repeats: u32,
    /// What this stall's searches have set aside. Doing so again would undo an operator's dismissal. With the time,
    /// since a stream that is made anew uses its sequences again.
    kept: HashSet<(u64, i128)>,
}

impl Watch {
    pub async fn look(&self, client: &Client, source: &Info, consumer: &ConfiguredConsumer) {
        let mut stall = self.0.lock().await;
        stall.observe((source.num_ack_pending > 0).then_some(source.ack_floor.stream_sequence));
        if stall.is_search_due()
            && let Err(error) = stall.search(client, source, consumer).await
        {
            tracing::warn!(consumer = consumer.name(), "cannot search for unreadable messages: {error:#}");
        }
    }
}

impl Stall {
    fn observe(&mut self, floor: Option<u64>) {
        match floor.is_some() && floor == self.floor {
            true => self.repeats += 1,
            false => *self = Self { floor, ..Self::default() },
        }
    }

    /// A search can fail or miss its message, so it is repeated. The pauses grow, since most stalls have other causes.
    fn is_search_due(&self) -> bool {
        let Self { repeats, .. } = *self;
        repeats > 0 && (repeats.is_power_of_two() || repeats.is_multiple_of(MAX_LOOKS_BETWEEN_SEARCHES))
    }

    async fn search(&mut self, client: &Client, source: &Info, consumer: &ConfiguredConsumer) -> Result<()> {
        let (context, stream) = (jetstream::new(client.clone()), &source.stream_name);
        let filters = super::filters(&source.config);
        for filter in if filters.is_empty() { vec![">"] } else { filters } {
            let mut sequence = source.ack_floor.stream_sequence;
            for _ in 0..SEARCHED {
                let next = json!({ "seq": sequence + 1, "next_by_subj": filter });
                let asking = context.request(format!("STREAM.MSG.GET.{stream}"), &next);
                let Response::Ok(Found { message }) = ask("read the stream", asking).await? else { break };
                sequence = message.sequence;
                if sequence > source.delivered.stream_sequence {
                    break;
                }
                let Some(flawed) = flawed(&message)? else { continue };
                let identity = (sequence, message.time.unix_timestamp_nanos());
                if !self.kept.contains(&identity) {
                    store_messages(consumer, vec![flawed]).await;
                    self.kept.insert(identity);
                }
                // A delivery's reply subject (ADR-15). Of its numbers, the server uses only the stream sequence.
                let receipt = format!("$JS.ACK.{stream}.{}.1.{sequence}.0.0.0", source.name);
                ask("acknowledge", client.request(receipt, "+ACK".into())).await?;
            }
        }
        Ok(())
    }
}

/// What can be kept of the message, if the client cannot read it.
fn flawed(raw: &RawMessage) -> Result<Option<Message>> {
    let block = BASE64_STANDARD.decode(raw.headers.as_deref().unwrap_or_default())?;
    let mut lines = block.split(|byte| *byte == b'\n');
    let has_plain_start = matches!(lines.next().unwrap_or_default().trim_ascii(), b"" | b"NATS/1.0");
    let headers = Vec::from_iter(lines.filter(|line| !line.trim_ascii().is_empty()).map(header));
    let part = match !has_plain_start || headers.contains(&None) {
        true => "a header",
        // The server has put the replacement character for each byte that is not UTF-8.
        false if raw.subject.contains(|c: char| c == '\u{fffd}' || c.is_whitespace()) => "its subject",
        false => return Ok(None),
    };
    let headers = headers.into_iter().flatten().chain([("nats-subject", raw.subject.as_bytes())]);
    let message = Message::received(headers, BASE64_STANDARD.decode(&raw.payload)?.into());
    Ok(Some(Message { flaw: Some(format!("{part} is not valid UTF-8 or cannot be read")), ..message }))
}

fn header(line: &[u8]) -> Option<(&str, &[u8])> {
    let (name, value) = str::from_utf8(line).ok()?.split_once(':')?;
    name.parse::<HeaderName>().ok().map(|_| (name, value.trim().as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_is_repeated_for_as_long_as_the_consumer_is_stuck() {
        let mut stall = Stall::default();
        let mut searches = |floor, looks| {
            Vec::from_iter((0..looks).filter(|_| {
                stall.observe(floor);
                stall.is_search_due()
            }))
        };
        assert_eq!(searches(Some(3), 100), [1, 2, 4, 8, 16, 32, 64, 96]);
        assert_eq!(searches(Some(4), 3), [1, 2]);
        assert!(searches(None, 3).is_empty());
    }
}

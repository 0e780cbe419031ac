//! A queue for each partition, worked through in order.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use rdkafka::TopicPartitionList;
use rdkafka::consumer::Consumer;
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};

use super::Client;
use crate::consumers::{Configured, Message};
use crate::sources::{run_length, settle};

/// A partition is paused at either of these, and resumed at half. Polling goes on meanwhile, which
/// keeps us in the group through an outage of any length.
const MAX_WAITING: usize = 1000;
const MAX_WAITING_BYTES: usize = 4 * 1024 * 1024;
const DEFAULT_CONCURRENCY: usize = 8;

/// A topic and a number.
pub type Partition = (String, i32);

#[derive(Default)]
struct Lane {
    waiting: VecDeque<(i64, Message)>,
    bytes: usize,
    working: Option<AbortHandle>,
    is_paused: bool,
}

pub struct Lanes<'a> {
    client: &'a Client,
    consumer: &'a Arc<Configured>,
    lanes: HashMap<Partition, Lane>,
    tasks: JoinSet<(Partition, i64)>,
    turns: Arc<Semaphore>,
}

impl<'a> Lanes<'a> {
    pub fn new(client: &'a Client, consumer: &'a Arc<Configured>) -> Self {
        let turns = Arc::new(Semaphore::new(consumer.config().concurrency.unwrap_or(DEFAULT_CONCURRENCY)));
        Self { client, consumer, lanes: HashMap::new(), tasks: JoinSet::new(), turns }
    }

    pub fn push(&mut self, partition: Partition, offset: i64, message: Message) -> Result<()> {
        let lane = self.lanes.entry(partition.clone()).or_default();
        lane.bytes += message.body.len();
        lane.waiting.push_back((offset, message));
        self.advance(partition)
    }

    /// Waits for a run of messages to be handled, stores its last offset and starts the next. Safe to cancel.
    pub async fn finish_one(&mut self) -> Result<()> {
        let (task, (partition, offset)) = match self.tasks.join_next_with_id().await {
            None => std::future::pending().await,
            Some(Err(error)) if error.is_cancelled() => return Ok(()),
            Some(finished) => finished?,
        };
        // A task from before a rebalance has no say in the lane that the partition has now.
        let lane = self.lanes.get_mut(&partition);
        if lane.and_then(|lane| lane.working.take_if(|working| working.id() == task)).is_none() {
            return Ok(());
        }
        let mut next = TopicPartitionList::new();
        next.add_partition_offset(&partition.0, partition.1, rdkafka::Offset::Offset(offset + 1))?;
        if let Err(error) = self.client.store_offsets(&next) {
            tracing::debug!(%error, "an offset was not stored, so its message will come again");
        }
        self.advance(partition)
    }

    /// Drops the work of a partition that is no longer ours. Its next owner starts at the committed offset.
    pub fn forget(&mut self, partition: &Partition) {
        if let Some(working) = self.lanes.remove(partition).and_then(|lane| lane.working) {
            working.abort();
        }
    }

    fn advance(&mut self, partition: Partition) -> Result<()> {
        let Some(lane) = self.lanes.get_mut(&partition) else { return Ok(()) };
        if lane.working.is_none() && !lane.waiting.is_empty() {
            let (offsets, run): (Vec<i64>, Vec<Message>) =
                lane.waiting.drain(..lane.waiting.len().min(run_length(self.consumer))).unzip();
            lane.bytes -= run.iter().map(|message| message.body.len()).sum::<usize>();
            let (consumer, turns, partition) =
                (Arc::clone(self.consumer), Arc::clone(&self.turns), partition.clone());
            lane.working = Some(self.tasks.spawn(async move {
                let _turn = turns.acquire().await;
                settle(&consumer, run).await;
                (partition, offsets[offsets.len() - 1])
            }));
        }
        let share = if lane.is_paused { 2 } else { 1 };
        let is_full = lane.waiting.len() >= MAX_WAITING / share || lane.bytes >= MAX_WAITING_BYTES / share;
        if std::mem::replace(&mut lane.is_paused, is_full) != is_full {
            let mut list = TopicPartitionList::new();
            list.add_partition(&partition.0, partition.1);
            if is_full { self.client.pause(&list) } else { self.client.resume(&list) }?;
        }
        Ok(())
    }
}

//! Where each partition is read from. No message that the broker still has is skipped, and unread messages that it has
//! lost are reported as a gap.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{Offset, TopicPartitionList};

/// The time limit of each call to the broker. These calls block the thread.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// A topic and a partition number.
pub type Partition = (String, i32);

pub type Offsets = BTreeMap<Partition, i64>;

/// Messages that were never read, and that the broker no longer has.
pub struct Gap {
    pub partition: Partition,
    /// The offset at which reading resumes.
    pub next: i64,
    pub description: String,
}

/// Where each partition of `topic` ends now, as `PARTITION:OFFSET`. Empty if the topic does not exist yet.
pub fn ends(client: &BaseConsumer, topic: &str) -> Result<BTreeSet<String>> {
    let metadata = client.fetch_metadata(Some(topic), TIMEOUT)?;
    let found = metadata.topics().first().context("the broker did not describe the topic")?;
    match found.error() {
        None => {}
        Some(RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) => return Ok(BTreeSet::new()),
        Some(error) => bail!("{topic}: {:?}", rdkafka::error::RDKafkaErrorCode::from(error)),
    }
    let mut partitions = TopicPartitionList::new();
    for partition in found.partitions() {
        partitions.add_partition(topic, partition.id());
    }
    let ends = edge(client, &partitions, Offset::End)?;
    Ok(ends.into_iter().map(|((_, partition), offset)| format!("{partition}:{offset}")).collect())
}

/// Reads what [`ends`] wrote.
pub fn parsed(topic: &str, ends: &BTreeSet<String>) -> Result<Offsets> {
    let parse = |end: &String| {
        let (partition, offset) = end.split_once(':')?;
        Some(((topic.to_owned(), partition.parse().ok()?), offset.parse().ok()?))
    };
    ends.iter().map(parse).collect::<Option<_>>().context("the stored start of the topic cannot be read")
}

/// Sets where to read each assigned partition: at the group's offset, or else at its entry in `starts`, or else at its
/// first message.
///
/// A partition's end is checked only if an offset `was_out_of_range`, since an open transaction makes the reported end
/// too low.
pub fn choose<C: ConsumerContext>(
    client: &BaseConsumer<C>,
    assigned: &TopicPartitionList,
    starts: &Offsets,
    was_out_of_range: bool,
) -> Result<Vec<Gap>> {
    let committed = offsets(&client.committed_offsets(assigned.clone(), TIMEOUT)?)?;
    let firsts = edge(client, assigned, Offset::Beginning)?;
    let ends = if was_out_of_range { edge(client, assigned, Offset::End)? } else { Offsets::new() };
    let mut gaps = Vec::new();
    for mut element in assigned.elements() {
        let partition = (element.topic().to_owned(), element.partition());
        let first = *firsts.get(&partition).context("the broker did not say where a partition begins")?;
        let wanted = *committed.get(&partition).or(starts.get(&partition)).unwrap_or(&first);
        let place = format!("partition {} of {}", partition.1, partition.0);
        let description = match ends.get(&partition) {
            _ if wanted < first => Some(format!(
                "Kafka deleted the offsets {wanted} to {} in {place}, and the group has no record of reading them",
                first - 1
            )),
            Some(end) if wanted > *end => Some(format!(
                "{place} ends at the offset {end}, but was read up to {wanted}; it was truncated or recreated, \
                 so Kafka may have lost messages, and it is read again from {first}"
            )),
            _ => None,
        };
        element.set_offset(Offset::Offset(if description.is_some() { first } else { wanted }))?;
        gaps.extend(description.map(|description| Gap { partition, next: first, description }));
    }
    Ok(gaps)
}

fn edge<C: ConsumerContext>(
    client: &BaseConsumer<C>,
    partitions: &TopicPartitionList,
    which: Offset,
) -> Result<Offsets> {
    let mut asked = partitions.clone();
    asked.set_all_offsets(which)?;
    offsets(&client.offsets_for_times(asked, TIMEOUT)?)
}

fn offsets(answer: &TopicPartitionList) -> Result<Offsets> {
    let mut offsets = Offsets::new();
    for element in answer.elements() {
        element.error()?;
        if let Offset::Offset(offset) = element.offset() {
            offsets.insert((element.topic().to_owned(), element.partition()), offset);
        }
    }
    Ok(offsets)
}

//! Completed records that retries have asked for, kept in memory for the next retry.
//!
//! Only an erasure changes a completed record, and it waits out [`CACHE_LIFE`]. So the cache needs no invalidation
//! between nodes.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::time::Instant;

use crate::model::request::{Record, RequestId};

/// The longest that a record is served from memory.
pub(crate) const CACHE_LIFE: Duration = Duration::from_secs(3);
const MAX_BYTES: usize = 4 * 1024 * 1024;
const MAX_RECORD_BYTES: usize = 64 * 1024;
/// The cache sizes its shards by this guess. Each shard must have room for the largest record.
const EXPECTED_RECORDS: usize = 512;

/// Each record is cached with its expiry time.
#[derive(Debug)]
pub(crate) struct Recent(Cache<RequestId, (Arc<Record>, Instant), BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<RequestId, (Arc<Record>, Instant)> for BySize {
    fn weight(&self, _: &RequestId, (record, _): &(Arc<Record>, Instant)) -> u64 {
        size(record) as u64
    }
}

impl Default for Recent {
    fn default() -> Self {
        Self(Cache::with_weighter(EXPECTED_RECORDS, MAX_BYTES as u64, BySize))
    }
}

impl Recent {
    pub fn get(&self, id: &RequestId) -> Option<Arc<Record>> {
        self.0.get(id).and_then(|(record, expiry)| (Instant::now() < expiry).then_some(record))
    }

    /// `asked_at` is from before the store was asked, so that the copy expires no later than the record.
    pub fn keep(&self, record: &Arc<Record>, asked_at: Instant) {
        if let Some(expires_at) = record.expires_at.filter(|_| size(record) <= MAX_RECORD_BYTES) {
            self.0.insert(
                record.id.clone(),
                (Arc::clone(record), asked_at + expires_at.since(record.now).min(CACHE_LIFE)),
            );
        }
    }
}

fn size(Record { id, summary, answer, .. }: &Record) -> usize {
    let answer = answer.as_ref().map_or(0, |answer| answer.len());
    2 * (size_of::<Record>() + id.key.len() + id.scope.len()) + summary.len() + answer
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::digest::Digest;
    use crate::model::time::Time;
    use crate::model::token::Token;

    fn record(key: usize, answer: Option<usize>) -> Arc<Record> {
        let digest = Digest::of("test", &[]);
        Arc::new(Record {
            id: RequestId { key: key.to_string(), scope: String::new(), caller: digest },
            token: Token(1),
            fingerprint: digest,
            by_credential: false,
            particulars: None,
            harmless: false,
            summary: String::new(),
            created_at: Time(0),
            lease_until: Time(30_000),
            deadline: Time(60_000),
            answer: answer.map(|bytes| vec![0; bytes].into()),
            expires_at: answer.map(|_| Time(3000)),
            now: Time(1000),
        })
    }

    #[tokio::test(start_paused = true)]
    async fn keeps_only_small_completed_records_and_only_until_they_expire() {
        let recent = Recent::default();
        let records = [record(1, Some(10)), record(2, None), record(3, Some(MAX_RECORD_BYTES))];
        records.iter().for_each(|record| recent.keep(record, Instant::now()));
        let kept = || records.each_ref().map(|record| recent.get(&record.id).is_some());
        tokio::time::advance(Duration::from_millis(1999)).await;
        assert_eq!(kept(), [true, false, false]);
        tokio::time::advance(Duration::from_millis(1)).await;
        assert_eq!(kept(), [false; 3]);
    }

    #[tokio::test]
    async fn stays_within_its_size_and_keeps_what_is_in_use() {
        let recent = Recent::default();
        for key in 0..1000 {
            recent.keep(&record(key, Some(10_000)), Instant::now());
            assert!(recent.get(&record(0, None).id).is_some());
        }
        assert!(recent.0.len() * 10_000 <= MAX_BYTES);
    }
}

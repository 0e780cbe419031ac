//! Completed records that retries have asked for, kept in memory for the next retry.
//!
//! Nothing changes a completed record until it expires, so no node has to tell another anything.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hashlink::LruCache;
use tokio::time::Instant;

use crate::model::request::{Record, RequestId};

const MAX_BYTES: usize = 4 * 1024 * 1024;
const MAX_RECORD_BYTES: usize = 64 * 1024;

#[derive(Debug)]
pub(crate) struct Recent(Mutex<Records>);

#[derive(Debug)]
struct Records {
    /// Each with when it expires.
    by_id: LruCache<RequestId, (Arc<Record>, Instant)>,
    bytes: usize,
}

impl Default for Recent {
    fn default() -> Self {
        Self(Mutex::new(Records { by_id: LruCache::new_unbounded(), bytes: 0 }))
    }
}

impl Recent {
    pub fn get(&self, id: &RequestId) -> Option<Arc<Record>> {
        let mut records = self.lock();
        let (record, expiry) = records.by_id.get(id)?;
        (Instant::now() < *expiry).then(|| Arc::clone(record))
    }

    /// `asked_at` is from before the store was asked, so that the copy expires no later than the record.
    pub fn keep(&self, record: &Arc<Record>, asked_at: Instant) {
        let Some(expires_at) = record.expires_at.filter(|_| size(record) <= MAX_RECORD_BYTES) else { return };
        let kept = (Arc::clone(record), asked_at + expires_at.since(record.now));
        let mut records = self.lock();
        records.bytes += size(record);
        if let Some((replaced, _)) = records.by_id.insert(record.id.clone(), kept) {
            records.bytes -= size(&replaced);
        }
        while records.bytes > MAX_BYTES
            && let Some((_, (oldest, _))) = records.by_id.remove_lru()
        {
            records.bytes -= size(&oldest);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Records> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn size(Record { id, summary, answer, .. }: &Record) -> usize {
    let answer = answer.as_ref().map_or(0, |answer| answer.len());
    2 * (size_of::<Record>() + id.key.len() + id.scope.len()) + summary.len() + answer
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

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
    async fn forgets_the_least_recently_used_when_full() {
        let recent = Recent::default();
        for key in 0..1000 {
            recent.keep(&record(key, Some(10_000)), Instant::now());
            assert!(recent.get(&record(0, None).id).is_some());
        }
        assert!(recent.get(&record(1, None).id).is_none());
        assert!(recent.lock().by_id.len() * 10_000 <= MAX_BYTES);
    }
}

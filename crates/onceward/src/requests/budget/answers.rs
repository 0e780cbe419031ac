//! Answers under the budget. Their requests have run, so they wait for room and are never refused.

use std::sync::Arc;

use bytes::Bytes;
use http::response::Parts;
use tokio::time::Instant;

use super::{Budget, Share, Tied, UNCOUNTED};
use crate::model::answer;
use crate::transport::{Body, BoxError};

impl Budget {
    /// Reads an answer, up to `limit`, and encodes it for the store. It counts until both the store and the
    /// client have had it. It waits for room for up to half the time until `deadline`.
    pub async fn read_answer(
        &self,
        head: &Parts,
        body: &mut Body,
        limit: usize,
        deadline: Instant,
    ) -> Result<Bytes, BoxError> {
        let (mut share, mut patience) = (Share::default(), None);
        let mut whole = body.fill(UNCOUNTED.min(limit)).await?;
        while !whole && body.bytes().len() <= limit {
            let size = body.bytes().len();
            if share.overdraft.is_none() && !self.cover(&mut share, size) {
                let halfway = || Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
                // After that it goes on without room: memory gives way before an answer does.
                let waiting = self.wait_to_cover(&mut share, size);
                let _ = tokio::time::timeout_at(*patience.get_or_insert_with(halfway), waiting).await;
            }
            whole = body.fill(size).await?;
        }
        let saved = answer::encode(head.status, &head.headers, whole.then(|| &body.bytes()[..]));
        if share.room.is_none() && share.overdraft.is_none() {
            return Ok(saved);
        }
        let share = Arc::new(share);
        let tie = |bytes| Bytes::from_owner(Tied { bytes, _share: Arc::clone(&share) });
        body.map_read(tie);
        Ok(tie(saved))
    }

    /// A saved answer on its way to a retry, which can be asked to come back. `None` if there is no room.
    pub fn for_replay(&self, body: Bytes) -> Option<Bytes> {
        let mut share = Share::default();
        self.cover(&mut share, body.len()).then(|| share.tie_to(body))
    }

    /// Meanwhile the rest stays with the service, and all freed room comes here, so no large request is admitted.
    async fn wait_to_cover(&self, share: &mut Share, size: usize) {
        tokio::select! {
            biased;
            Ok(room) = Arc::clone(&self.room).acquire_many_owned(self.lacking(share, size)) => share.add(room),
            Ok(turn) = Arc::clone(&self.overdraft).acquire_owned() => share.overdraft = Some(turn),
        }
    }
}

//! Group commit: writes that arrive while a commit is under way share the next one.
//!
//! There is no timer. A lone write goes at once, and batches grow exactly as fast as the load.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};

use super::background::{Background, where_it_may_block};
use crate::error::{Error, Result};

/// The most writes that may wait for a commit. Further writes fail as unavailable.
const MAX_WAITING: usize = 32 * 1024;
const DEADLOCK_RETRIES: usize = 8;
const MAX_BATCH: usize = 512;
/// A batch takes no more members once it holds this many bytes.
pub(crate) const MAX_BATCH_BYTES: usize = 8 * 1024 * 1024;

pub(crate) trait Committer: Send + 'static {
    type Member: Send + Sync;
    type Reply: Send;

    fn bytes(write: &Self::Member) -> usize;

    /// Commits `writes`, and replies to each in order. After an error, each may be committed again.
    fn commit(&mut self, writes: &[Self::Member]) -> impl Future<Output = Result<Vec<Self::Reply>>> + Send;
}

type Waiting<C> = (<C as Committer>::Member, oneshot::Sender<Result<<C as Committer>::Reply>>);

pub(crate) struct GroupCommit<C: Committer> {
    queue: mpsc::Sender<Waiting<C>>,
}

impl<C: Committer> GroupCommit<C> {
    /// With `blocks`, commits run on a thread that may block.
    pub(super) fn start(committer: C, blocks: bool, background: &Background) -> Self {
        let (queue, waiting) = mpsc::channel(MAX_WAITING);
        background.service(Group { committer, blocks, waiting }.run());
        Self { queue }
    }

    /// Returns once `write` is durable.
    pub async fn submit(&self, write: C::Member) -> Result<C::Reply> {
        let closed = || Error::unavailable("the store is closed");
        let (waiter, reply) = oneshot::channel();
        self.queue.try_send((write, waiter)).map_err(|error| match error {
            mpsc::error::TrySendError::Full(_) => {
                Error::unavailable("too many writes are waiting").unwritten()
            }
            mpsc::error::TrySendError::Closed(_) => closed().unwritten(),
        })?;
        reply.await.map_err(|_| closed())?
    }
}

struct Group<C: Committer> {
    committer: C,
    blocks: bool,
    waiting: mpsc::Receiver<Waiting<C>>,
}

impl<C: Committer> Group<C> {
    async fn run(mut self) {
        while let Some(first) = self.waiting.recv().await {
            let Some(group) = where_it_may_block(self.blocks, self.drain(first)).await else {
                return;
            };
            self = group;
        }
    }

    /// Commits batch after batch, until nothing is waiting.
    async fn drain(mut self, first: Waiting<C>) -> Self {
        let mut next = Some(first);
        while let Some(first) = next {
            let mut bytes = C::bytes(&first.0);
            let mut batch = vec![first];
            while batch.len() < MAX_BATCH && bytes < MAX_BATCH_BYTES {
                let Some(member) = self.next_waiting() else { break };
                bytes += C::bytes(&member.0);
                batch.push(member);
            }
            self.commit(batch).await;
            next = self.next_waiting();
        }
        self
    }

    /// Skips writes whose callers have stopped waiting, so that the callers' own limits also bound the queue.
    fn next_waiting(&mut self) -> Option<Waiting<C>> {
        std::iter::from_fn(|| self.waiting.try_recv().ok()).find(|(_, waiter)| !waiter.is_closed())
    }

    async fn commit(&mut self, batch: Vec<Waiting<C>>) {
        let (writes, waiters): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let replies = match self.attempt(&writes).await {
            Ok(replies) => replies.into_iter().map(Ok).collect(),
            Err(error) if error.is_unavailable() => {
                // The queued writes have already waited through this outage, so fail them now instead of making each
                // wait again.
                for _ in 0..self.waiting.len() {
                    let Some((_, waiter)) = self.next_waiting() else { break };
                    let _ = waiter.send(Err(error.clone().unwritten()));
                }
                writes.iter().map(|_| Err(error.clone())).collect()
            }
            Err(error) if writes.len() == 1 => vec![Err(error)],
            // One of the writes caused the error. Commit each separately, so that only that write fails.
            Err(_) => {
                let mut replies = Vec::with_capacity(writes.len());
                for write in writes.chunks(1) {
                    let reply = self.attempt(write).await.map_err(Error::perhaps_written);
                    replies.push(reply.map(|mut only| only.remove(0)));
                }
                replies
            }
        };
        for (waiter, reply) in waiters.into_iter().zip(replies) {
            let _ = waiter.send(reply);
        }
    }

    /// A panic must not end the task that every later write needs.
    async fn attempt(&mut self, writes: &[C::Member]) -> Result<Vec<C::Reply>> {
        let committing = async {
            let mut result = self.committer.commit(writes).await;
            // A deadlock is no outage: the other transaction has gone ahead.
            for _ in 0..DEADLOCK_RETRIES {
                if result.as_ref().is_err_and(Error::is_deadlock) {
                    result = self.committer.commit(writes).await.map_err(Error::perhaps_written);
                }
            }
            result
        };
        let committed = AssertUnwindSafe(committing).catch_unwind().await;
        committed.unwrap_or_else(|_| Err(Error::store("a write panicked")))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use futures_util::future::join_all;

    use super::*;

    /// Doubles numbers, is down for 0, fails on 13, panics at 17, and notes the size of each commit.
    struct Doubler(Arc<Mutex<Vec<usize>>>);

    impl Committer for Doubler {
        type Member = u32;
        type Reply = u32;

        fn bytes(_: &u32) -> usize {
            4
        }

        async fn commit(&mut self, writes: &[u32]) -> Result<Vec<u32>> {
            if writes.contains(&13) {
                return Err(Error::store("unlucky"));
            }
            assert!(!writes.contains(&17));
            if writes.contains(&0) {
                return Err(Error::unavailable("down"));
            }
            self.0.lock().unwrap().push(writes.len());
            Ok(writes.iter().map(|n| n * 2).collect())
        }
    }

    #[tokio::test]
    async fn waiting_writes_share_a_commit_and_a_bad_one_fails_alone() {
        let (commits, background) = (Arc::default(), Background::default());
        let group = GroupCommit::start(Doubler(Arc::clone(&commits)), false, &background);

        let replies = join_all((1..=10).map(|n| group.submit(n))).await;
        assert!(replies.into_iter().map(Result::unwrap).eq((1..=10).map(|n| n * 2)));
        assert_eq!(*commits.lock().unwrap(), [10]);

        let replies = join_all([12, 13, 17, 14].map(|n| group.submit(n))).await;
        assert!(replies.into_iter().map(Result::ok).eq([Some(24), None, None, Some(28)]));
    }

    #[tokio::test]
    async fn an_outage_answers_the_whole_queue_and_abandoned_writes_are_dropped() {
        let (commits, background) = (Arc::default(), Background::default());
        let group = GroupCommit::start(Doubler(Arc::clone(&commits)), false, &background);
        let queued = (0..MAX_BATCH as u32 + 5).map(|n| group.submit(n.min(1)));
        let replies = tokio::task::unconstrained(join_all(queued)).await;
        let unwritten = replies.into_iter().filter(|reply| !reply.as_ref().unwrap_err().may_have_written());
        assert_eq!(unwritten.count(), 5);

        let mut wanted = Box::pin(group.submit(1));
        assert!((&mut wanted).now_or_never().is_none() && group.submit(2).now_or_never().is_none());
        assert_eq!((wanted.await.unwrap(), commits.lock().unwrap().clone()), (2, vec![1]));
    }
}

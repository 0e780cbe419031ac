//! A limit on the memory that buffered request and answer bodies use.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A body up to this size is not counted, so an ordinary request pays nothing. The limit on requests or
/// connections bounds how many of these small bodies are held at once.
pub const UNCOUNTED: usize = 16 * 1024;
const KIB: usize = 1024;

/// A limit on the bytes of all the bodies that are held at once. Clones share it.
#[derive(Clone, Debug)]
pub struct Budget {
    /// A permit is one KiB.
    room: Arc<Semaphore>,
    total: usize,
    /// Lets one answer at a time exceed the budget, so that half-read answers cannot deadlock while waiting for room.
    overdraft: Arc<Semaphore>,
}

/// One body's part of the budget, which is released when this value is dropped.
#[derive(Debug, Default)]
pub struct Share {
    room: Option<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        let total = bytes.div_ceil(KIB).clamp(1, u32::MAX as usize);
        Self { room: Arc::new(Semaphore::new(total)), total, overdraft: Arc::new(Semaphore::new(1)) }
    }

    /// Whether there is room to start reading a body of this size. Nothing is reserved: room is taken as bytes arrive,
    /// so that a sender cannot use up the budget just by announcing a `Content-Length`.
    pub fn admits(&self, size: usize) -> bool {
        self.room.available_permits() >= self.cost(size)
    }

    /// Grows `share` to cover `size` bytes, if there is room now.
    pub fn cover(&self, share: &mut Share, size: usize) -> bool {
        match self.lacking(share, size) {
            0 => true,
            more => Arc::clone(&self.room).try_acquire_many_owned(more).map(|room| share.add(room)).is_ok(),
        }
    }

    /// Like [`cover`](Self::cover), but it waits for room. Freed room goes to the waiter first, so no new large body is
    /// admitted meanwhile.
    pub async fn wait_to_cover(&self, share: &mut Share, size: usize) {
        if share.overdraft.is_some() || self.cover(share, size) {
            return;
        }
        tokio::select! {
            biased;
            Ok(room) = Arc::clone(&self.room).acquire_many_owned(self.lacking(share, size)) => share.add(room),
            Ok(permit) = Arc::clone(&self.overdraft).acquire_owned() => share.overdraft = Some(permit),
        }
    }

    /// The same bytes, counted until their last clone is dropped. `None` if there is no room.
    pub fn hold(&self, bytes: Bytes) -> Option<Bytes> {
        let mut share = Share::default();
        self.cover(&mut share, bytes.len()).then(|| share.tie_to(bytes))
    }

    fn lacking(&self, share: &Share, size: usize) -> u32 {
        let held = share.room.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        self.cost(size).saturating_sub(held) as u32
    }

    /// A body larger than the whole budget takes all of it, and so is served alone.
    fn cost(&self, size: usize) -> usize {
        if size <= UNCOUNTED { 0 } else { size.div_ceil(KIB).min(self.total) }
    }
}

impl Share {
    fn add(&mut self, more: OwnedSemaphorePermit) {
        match &mut self.room {
            Some(room) => room.merge(more),
            None => self.room = Some(more),
        }
    }

    /// The same bytes, holding this share until their last clone is dropped.
    pub fn tie_to(self, bytes: Bytes) -> Bytes {
        self.tie_to_all()(bytes)
    }

    /// Like [`tie_to`](Self::tie_to), for several copies of one body. The share is released when every copy has been
    /// dropped.
    pub fn tie_to_all(self) -> impl Fn(Bytes) -> Bytes {
        let share = (self.room.is_some() || self.overdraft.is_some()).then(|| Arc::new(self));
        move |bytes| match &share {
            Some(share) => Bytes::from_owner(Tied { bytes, _share: Arc::clone(share) }),
            None => bytes,
        }
    }
}

struct Tied {
    bytes: Bytes,
    _share: Arc<Share>,
}

impl AsRef<[u8]> for Tied {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

//! The memory that requests and answers may take while they are held whole.

mod answers;

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A body up to this size is not counted, so an ordinary request pays nothing. Seats bound those.
pub(super) const UNCOUNTED: usize = 16 * 1024;
const KIB: usize = 1024;

/// Clones share it.
#[derive(Clone)]
pub(super) struct Budget {
    /// A permit is one KiB.
    room: Arc<Semaphore>,
    total: usize,
    /// Lets one answer at a time go over, so that answers that are half read cannot block each other.
    overdraft: Arc<Semaphore>,
}

/// One body's part of the budget, which goes back when this is dropped.
#[derive(Default)]
pub(super) struct Share {
    room: Option<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        let total = bytes.div_ceil(KIB).clamp(1, u32::MAX as usize);
        Self { room: Arc::new(Semaphore::new(total)), total, overdraft: Arc::new(Semaphore::new(1)) }
    }

    /// Whether to start on a request of this size. Nothing is set aside for it: room is taken as bytes
    /// arrive, so that a sender cannot hold any with a mere promise.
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
        if self.room.is_none() { bytes } else { Bytes::from_owner(Tied { bytes, _share: Arc::new(self) }) }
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

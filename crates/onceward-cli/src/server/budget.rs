//! The memory that the bodies of one port's requests may take together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A body up to this size is not counted, so an ordinary request pays nothing. Connections bound those.
const UNCOUNTED: usize = 16 * 1024;

#[derive(Debug)]
pub struct Budget {
    room: AtomicUsize,
    total: usize,
}

/// One request's part of a budget, which goes back when this is dropped.
#[derive(Debug)]
pub struct Share<'a> {
    budget: &'a Budget,
    held: usize,
}

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        Self { room: AtomicUsize::new(bytes), total: bytes }
    }

    pub fn share(&self) -> Share<'_> {
        Share { budget: self, held: 0 }
    }
}

impl Share<'_> {
    /// Whether [`cover`](Self::cover) would work now. It sets nothing aside.
    pub fn could_cover(&self, size: usize) -> bool {
        self.lacking(size) <= self.budget.room.load(Relaxed)
    }

    /// Grows to cover `size` bytes, if there is room now.
    pub fn cover(&mut self, size: usize) -> bool {
        let more = self.lacking(size);
        let take = |room: usize| room.checked_sub(more);
        let is_covered = more == 0 || self.budget.room.fetch_update(Relaxed, Relaxed, take).is_ok();
        if is_covered {
            self.held += more;
        }
        is_covered
    }

    /// A body larger than the whole budget takes all of it, and so is served alone.
    fn lacking(&self, size: usize) -> usize {
        if size <= UNCOUNTED { 0 } else { size.min(self.budget.total).saturating_sub(self.held) }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        if self.held > 0 {
            self.budget.room.fetch_add(self.held, Relaxed);
        }
    }
}

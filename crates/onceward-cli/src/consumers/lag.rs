//! How far a consumer is behind its broker.

use std::sync::{Arc, Mutex, PoisonError};

/// A gauge that its clones share.
#[derive(Clone, Debug, Default)]
pub struct Lag(Arc<Mutex<Option<u64>>>);

impl Lag {
    /// Messages waiting. `None` while the broker has not said, which is not the same as none.
    pub fn get(&self) -> Option<u64> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set(&self, messages: Option<u64>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = messages;
    }
}

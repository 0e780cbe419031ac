//! What a node can change on a port without closing it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use super::client::App;

/// The app that gets a port's next request, on any connection. Clones share it.
#[derive(Clone, Debug)]
pub struct Switch(Arc<RwLock<App>>);

impl Switch {
    pub fn new(app: App) -> Self {
        Self(Arc::new(RwLock::new(app)))
    }

    /// Requests that have begun stay with the old app.
    pub fn set(&self, app: App) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = app;
    }

    pub(super) fn app(&self) -> App {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Whether the node is about to close its ports. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Draining(Arc<AtomicBool>);

impl Draining {
    pub fn begin(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn has_begun(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

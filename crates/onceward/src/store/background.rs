//! The tasks that a store handle owns.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long closing waits for requests and their final writes. What is left then becomes unknown.
const DRAIN_LIMIT: Duration = Duration::from_secs(60);

/// Work that closing waits for, and services that it stops.
#[derive(Debug, Default)]
pub(crate) struct Background {
    work: TaskTracker,
    stop: CancellationToken,
}

impl Background {
    /// Runs `work` to its end, whoever stops waiting for it.
    pub fn work<F>(&self, work: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.work.spawn(work)
    }

    /// Runs `service` until the handle is closed or dropped.
    pub fn service(&self, service: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(service));
    }

    pub fn is_closed(&self) -> bool {
        self.stop.is_cancelled()
    }

    pub async fn close(&self) {
        self.work.close();
        if tokio::time::timeout(DRAIN_LIMIT, self.work.wait()).await.is_err() {
            tracing::warn!(requests = self.work.len(), "closing before all requests have ended");
        }
        self.stop.cancel();
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

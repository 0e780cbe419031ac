//! What each broker's client provides.

use std::fmt::Debug;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use onceward_server::consumers::ConfiguredConsumer;
use tokio_util::sync::CancellationToken;

#[async_trait]
pub trait BrokerClient: Debug + Send + Sync {
    /// Checks the broker's set-up. Fails with [`WouldLoseEvents`](crate::calls::WouldLoseEvents) if it is unsafe.
    async fn inspect(&self) -> Result<()>;

    /// Connects, and consumes until `stop` or until the connection fails.
    async fn consume(&self, consumer: &Arc<ConfiguredConsumer>, stop: &CancellationToken) -> Result<()>;
}

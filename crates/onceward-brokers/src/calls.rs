//! What every broker's client shares: time limits on its calls, and the error for a set-up that would lose events.

use std::time::Duration;

use anyhow::Result;
use onceward::Retry;

pub const BACKOFF: Retry = Retry::new(u32::MAX, Duration::from_millis(100), Duration::from_secs(5));

/// The longest wait for a broker to answer.
pub const BROKER_TIMEOUT: Duration = Duration::from_secs(15);

/// How often lag is measured. It is logged when it changes.
pub const LAG_INTERVAL: Duration = Duration::from_secs(5);

/// The broker has been set up in a way that would lose events. Waiting will not change that.
#[derive(Debug)]
pub struct WouldLoseEvents(pub String);

impl std::fmt::Display for WouldLoseEvents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WouldLoseEvents {}

/// Awaits a call to the broker for up to [`BROKER_TIMEOUT`]. In an error, `doing` completes the words "cannot …".
pub async fn ask<T, E>(doing: &str, call: impl IntoFuture<Output = Result<T, E>>) -> Result<T>
where
    E: std::fmt::Display,
{
    match tokio::time::timeout(BROKER_TIMEOUT, call).await {
        Ok(answer) => answer.map_err(|error| anyhow::anyhow!("cannot {doing}: {error}")),
        Err(_) => anyhow::bail!("cannot {doing}: no answer in {BROKER_TIMEOUT:?}"),
    }
}

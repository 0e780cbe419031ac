//! `[shutdown]`.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::values::Span;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shutdown {
    /// How long the ports stay open after SIGTERM, while load balancers notice.
    pub delay: Span,
    /// From the signal to the exit.
    pub limit: Span,
}

impl Default for Shutdown {
    /// Kubernetes kills a container 30 seconds after SIGTERM.
    fn default() -> Self {
        Self { delay: Span(Duration::from_secs(5)), limit: Span(Duration::from_secs(28)) }
    }
}

impl Shutdown {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.limit.0 <= Duration::from_hours(24), "shutdown.limit must be at most 24h");
        ensure!(self.delay.0 < self.limit.0, "shutdown.delay must be shorter than shutdown.limit");
        Ok(())
    }
}

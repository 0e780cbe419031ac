//! `[connections]`, which applies to every port.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::values::Span;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connections {
    pub max: usize,
    pub head_timeout: Span,
    pub client_timeout: Span,
}

impl Default for Connections {
    fn default() -> Self {
        Self {
            max: 16 * 1024,
            // This also closes idle connections, so it is longer than load balancers' default idle timeouts.
            head_timeout: Span(Duration::from_secs(75)),
            client_timeout: Span(Duration::from_secs(30)),
        }
    }
}

impl Connections {
    pub(super) fn check(&self) -> Result<()> {
        ensure!((1..=1_000_000).contains(&self.max), "connections.max must be from 1 to 1000000");
        for (name, timeout) in [("head_timeout", self.head_timeout), ("client_timeout", self.client_timeout)]
        {
            let allowed = Duration::from_millis(100)..=Duration::from_hours(24);
            ensure!(allowed.contains(&timeout.0), "connections.{name} must be from 100ms to 24h");
        }
        Ok(())
    }
}

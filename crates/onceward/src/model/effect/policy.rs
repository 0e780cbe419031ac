//! The rules for one effect type.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::request::OnUnknown;
use crate::model::retry::Retry;

/// Workers store this as JSON, so that operators' actions obey it from any machine.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Policy {
    #[serde(with = "StoredRetry")]
    pub retry: Retry,
    pub timeout: Duration,
    /// How long the provider remembers a key. `None` if it has no keys.
    pub key_ttl: Option<Duration>,
    pub lookup: Option<LookupRule>,
    pub on_unknown: OnUnknown,
    pub money: bool,
    pub expires_after: Option<Duration>,
    pub on_finish: Option<String>,
}

/// Keeps the stored form out of the public interface.
#[derive(Deserialize, Serialize)]
#[serde(remote = "Retry")]
struct StoredRetry {
    attempts: u32,
    base: Duration,
    cap: Duration,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct LookupRule {
    /// How long the provider may take to show what it has done.
    pub after: Duration,
    /// Whether the lookup asks by key, and so can tell one generation from another.
    pub by_key: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            retry: Retry::new(12, Duration::from_secs(1), Duration::from_secs(10 * 60)),
            timeout: Duration::from_secs(30),
            key_ttl: None,
            lookup: None,
            on_unknown: OnUnknown::Hold,
            money: false,
            expires_after: None,
            on_finish: None,
        }
    }
}

impl Policy {
    /// How long after the first send a repeat is sure to arrive while the provider still remembers the key: `key_ttl`,
    /// less a tenth for the provider's clock, less the call's timeout. With 1 hour and 30 seconds, that is 53.5
    /// minutes.
    pub fn key_window(&self) -> Option<Duration> {
        self.key_ttl.map(|ttl| (ttl - ttl / 10).saturating_sub(self.timeout))
    }
}

//! The settings of a fault, as a test or `POST /_sandbox/faults` gives them.

use std::time::Duration;

use ::http::HeaderValue;
use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::Service;

/// The longest that a hang or a delay holds a call.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

/// Whether a fault fires before or after the service acts on a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    /// The service has not acted yet. It will act only if the fault is a delay.
    #[default]
    Before,
    /// The service has acted and written its journal. The fault affects only the answer.
    After,
}

/// What a fault does to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Answers with the fault's status.
    Fail,
    /// Closes the connection without an answer.
    Drop,
    /// Stays silent until faults are cleared, or for ten minutes.
    Hang,
    /// Waits for the fault's delay, then carries on.
    Delay,
}

/// A failure or a delay to inject into future calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub service: Service,
    #[serde(default)]
    pub when: When,
    pub action: Action,
    /// The HTTP status or SMTP reply code of a failure.
    #[serde(default = "server_error")]
    pub status: u16,
    /// The service's own code for the failure. With a 2xx status, the failure is reported in the body.
    pub code: Option<String>,
    /// The `Retry-After` of a failure, sent as written.
    pub retry_after: Option<String>,
    #[serde(default, with = "duration_text")]
    pub delay: Option<Duration>,
    /// How many more times the fault fires; 0 means until it is cleared.
    #[serde(default = "one")]
    pub times: u64,
    /// The fault fires only on every Nth call that it matches.
    #[serde(default = "one")]
    pub every: u64,
    /// The fault matches only calls with this text in their path, key or body.
    pub contains: Option<String>,
    /// The fault matches lookups as well as writes.
    #[serde(default)]
    pub lookups: bool,
    /// The failure becomes the key's saved answer.
    #[serde(default)]
    pub saved: bool,
}

impl Fault {
    /// A fault that fires on the service's next write, once.
    pub fn new(service: Service, when: When, action: Action) -> Self {
        Self {
            service,
            when,
            action,
            status: server_error(),
            code: None,
            retry_after: None,
            delay: None,
            times: 1,
            every: 1,
            contains: None,
            lookups: false,
            saved: false,
        }
    }

    /// Parses a fault. Settings that are out of range or do not fit together are an error.
    pub(super) fn from_json(json: &[u8]) -> anyhow::Result<Self> {
        let fault: Self = serde_json::from_slice(json)?;
        let lowest_status = if fault.service == Service::Smtp { 400 } else { 200 };
        ensure!((lowest_status..600).contains(&fault.status), "`status` must be from {lowest_status} to 599");
        ensure!(fault.every > 0, "`every` must be at least 1");
        ensure!(
            fault.delay.is_some() == (fault.action == Action::Delay),
            "the action \"delay\" and a `delay`, such as \"2s\", go together"
        );
        ensure!(
            fault.delay.is_none_or(|delay| delay <= LONGEST_PAUSE),
            "`delay` must be at most {}",
            humantime::format_duration(LONGEST_PAUSE)
        );
        ensure!(!fault.saved || fault.action == Action::Fail, "`saved` needs the action \"fail\"");
        ensure!(fault.code.is_none() || fault.action == Action::Fail, "`code` needs the action \"fail\"");
        ensure!(
            fault.retry_after.as_deref().is_none_or(|text| HeaderValue::from_str(text).is_ok()),
            "`retry_after` must be text that a header can hold"
        );
        Ok(fault)
    }

    pub(super) fn prevents_the_act(&self) -> bool {
        self.when == When::Before && self.action != Action::Delay
    }

    pub(super) fn delays_the_act(&self) -> bool {
        self.when == When::Before && self.action == Action::Delay
    }

    /// Whether `contains` is absent, or satisfies `found`.
    pub(super) fn selects(&self, found: impl FnOnce(&str) -> bool) -> bool {
        self.contains.as_deref().is_none_or(found)
    }
}

fn server_error() -> u16 {
    500
}

fn one() -> u64 {
    1
}

mod duration_text {
    use std::time::Duration;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(delay: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        delay.map(|delay| humantime::format_duration(delay).to_string()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        Option::<String>::deserialize(from)?
            .map(|text| humantime::parse_duration(&text))
            .transpose()
            .map_err(|error| Error::custom(format!("`delay` is not a duration: {error}")))
    }
}

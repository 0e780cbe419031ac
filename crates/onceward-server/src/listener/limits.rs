//! How the process's descriptors and memory are shared out among its clients.

use std::sync::OnceLock;
use std::time::Duration;

use onceward_util::budget::Budget;

use crate::config::Config;
use crate::config::admin::Admin;
use crate::config::consumers::Intake;

/// How many connections over the limit may be getting their 503 at once. The rest wait in the listen queue.
pub(super) const MAX_EXCESS_CONNECTIONS: usize = 32;
/// File descriptors reserved for stores, brokers, DNS lookups and the runtime.
const OWN_DESCRIPTORS: usize = 128;
/// A worker's default `concurrency`.
const CALLS_TO_A_PROVIDER: usize = 64;
/// A port allows at least this many connections, however few descriptors there are.
const LEAST_CONNECTIONS: usize = 16;

static LIMITS: OnceLock<Limits> = OnceLock::new();

#[derive(Debug)]
pub struct Limits {
    /// On each port.
    pub connections: usize,
    pub(super) head_timeout: Duration,
    pub client_timeout: Duration,
    pub intake: Budget,
    pub admin: Budget,
}

impl Limits {
    /// Call this before any port is served. It also raises the open-file limit as far as the system allows.
    pub fn install(config: &Config) {
        LIMITS.get_or_init(|| Self::new(config));
    }

    /// The defaults, unless others were installed.
    pub fn get() -> &'static Self {
        LIMITS.get_or_init(|| Self::new(&Config::default()))
    }

    fn new(config: &Config) -> Self {
        let intake = config.intake.as_ref().map_or(Intake::default().max_buffered, |own| own.max_buffered);
        let admin = config.admin.as_ref().map_or(Admin::default().max_buffered, |own| own.max_buffered);
        Self {
            connections: connections(config),
            head_timeout: config.connections.head_timeout.0,
            client_timeout: config.connections.client_timeout.0,
            intake: Budget::new(intake.0),
            admin: Budget::new(admin.0),
        }
    }
}

/// Clients must never take the descriptors that a running request needs to reach its store.
fn connections(config: &Config) -> usize {
    let wanted = config.connections.max;
    let Ok(descriptors) = rlimit::increase_nofile_limit(u64::MAX) else { return wanted };
    let has_gateway = usize::from(config.gateway.is_some());
    let ports = has_gateway + usize::from(config.intake.is_some()) + usize::from(config.admin.is_some());
    let providers = config.providers.values().map(|provider| provider.concurrency);
    let relays = config.consumers.values().filter(|consumer| consumer.forward.is_some()).map(|_| None);
    let calls: usize = providers.chain(relays).map(|calls| calls.unwrap_or(CALLS_TO_A_PROVIDER)).sum();
    let spare = usize::try_from(descriptors)
        .unwrap_or(usize::MAX)
        .saturating_sub(OWN_DESCRIPTORS + calls + ports * MAX_EXCESS_CONNECTIONS);
    // Each of the gateway's clients needs a second descriptor, for the upstream.
    let allowed = spare.checked_div(ports + has_gateway).unwrap_or(wanted).max(LEAST_CONNECTIONS);
    allowed.min(wanted)
}

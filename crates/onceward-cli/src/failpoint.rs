//! Crashing on purpose, for `scripts/drill boundaries`. Only debug builds have this module.

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};

const TARGET: &str = "onceward::boundary";

/// Aborts the process when it first passes the boundary that `ONCEWARD_CRASH_AT` names.
pub struct Failpoint(Option<String>);

impl Failpoint {
    pub fn from_env() -> Self {
        Self(std::env::var("ONCEWARD_CRASH_AT").ok())
    }

    /// Lets the tracing events that mark boundaries through the log filter.
    pub fn admit(&self, filter: Targets) -> Targets {
        if self.0.is_some() { filter.with_target(TARGET, Level::TRACE) } else { filter }
    }
}

impl<S: Subscriber> Layer<S> for Failpoint {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let Some(wanted) = self.0.as_ref().filter(|_| event.metadata().target() == TARGET) else { return };
        event.record(&mut |_: &Field, passed: &dyn std::fmt::Debug| {
            if format!("{passed:?}") == format!("{wanted:?}") {
                std::process::abort();
            }
        });
    }
}

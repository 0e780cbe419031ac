//! The points between two steps at which crash tests end the process. See `docs/guarantees.md`.

/// In debug builds, emits a trace event that the binary can turn into a crash. In release builds, does nothing.
#[inline]
pub(crate) fn pass(name: &'static str) {
    if cfg!(debug_assertions) {
        tracing::trace!(target: "onceward::boundary", boundary = name);
    }
}

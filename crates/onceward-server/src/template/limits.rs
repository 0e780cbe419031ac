//! Limits on a template's work and output.

pub(super) const MAX_OUTPUT: usize = 8 * 1024 * 1024;

pub(super) const TOO_LARGE: &str = "the output is over the limit of 8 MiB";

/// The most steps that one template may take. Each instruction costs a step, and so do each 64 bytes that it makes.
pub(super) const FUEL: u64 = 1_000_000;

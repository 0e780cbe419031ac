//! How much the sandbox remembers.

/// The most records in any one list: journal entries, calls, keys and so on.
pub const MAX_RECORDS: usize = 1_000_000;

/// The most text in any one list.
pub(super) const MAX_TEXT_BYTES: usize = 512 << 20;

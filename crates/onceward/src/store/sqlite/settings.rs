//! How every connection to SQLite is set up, whichever driver opens it.

use std::time::Duration;

pub(super) const BEGIN: &str = "BEGIN IMMEDIATE";

/// The longest wait for the writer, whether this process or another has it.
pub(super) const BUSY_LIMIT: Duration = Duration::from_secs(10);

/// How often a writer checks whether another process has finished. SQLite's own waits grow to 100 ms.
pub(super) const BUSY_POLL: Duration = Duration::from_millis(1);

/// Four times the size that the write-ahead log reaches between checkpoints.
pub(super) const MAX_LOG_BYTES: u64 = 64 * 1024 * 1024;

pub(super) const PREPARED_STATEMENTS: usize = 256;

pub(super) const PRAGMAS: [(&str, &str); 5] = [
    ("journal_mode", "WAL"),
    ("synchronous", "FULL"),
    // On macOS, a plain fsync leaves the data in the drive's cache.
    ("fullfsync", "ON"),
    // In pages. Keys land all over their indexes, and a later checkpoint copies each page fewer times.
    ("wal_autocheckpoint", "4000"),
    // `MAX_LOG_BYTES`.
    ("journal_size_limit", "67108864"),
];

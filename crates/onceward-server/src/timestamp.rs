//! Times that users give.

use std::time::{Duration, SystemTime};

/// Converts a time, rounded down to the millisecond. A time before 1970 becomes 1970.
pub fn system_time(time: jiff::Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(time.as_millisecond().try_into().unwrap_or(0))
}

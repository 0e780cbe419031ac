//! How a handler says that it did not process an event.

use std::fmt;

use crate::error::ErrorKind;

/// Why a handler did not process its event. All its writes are undone.
///
/// `?` turns any error into one that is retried. Onceward's and sqlx's own errors are told apart: an outage uses none
/// of the event's attempts, and an invalid argument rejects the event at once.
#[derive(Debug)]
pub struct Error(pub(super) Cause);

#[derive(Debug)]
pub(super) enum Cause {
    Outage(crate::Error),
    Failed(String),
    Rejected(String),
    Refused(String),
}

impl Error {
    /// The handler may succeed next time. When the event's attempts are used up, the event is rejected.
    pub fn retry(why: impl fmt::Display) -> Self {
        Self(Cause::Failed(why.to_string()))
    }

    /// The event can never work as it is. It is kept whole for an operator, and is not marked as
    /// processed, so a corrected event with the same id still runs.
    pub fn reject(why: impl fmt::Display) -> Self {
        Self(Cause::Rejected(why.to_string()))
    }

    /// The event is valid, but your rules say no to it. It is kept whole, and stays refused when it is delivered again.
    pub fn refuse(why: impl fmt::Display) -> Self {
        Self(Cause::Refused(why.to_string()))
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let error: Box<dyn std::error::Error> = Box::new(error);
        let ours = error.downcast::<crate::Error>().map(|ours| *ours).or_else(|other| {
            other.downcast::<sqlx::Error>().map(|sqlx| crate::store::engines::classify(*sqlx))
        });
        match ours {
            Ok(error) if error.is_unavailable() => Self(Cause::Outage(error)),
            Ok(error) if error.kind() == ErrorKind::Invalid => Self::reject(error),
            Ok(error) => Self::retry(error),
            Err(error) => Self::retry(error),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Outage(error) => error.fmt(f),
            Cause::Failed(why) | Cause::Rejected(why) | Cause::Refused(why) => f.write_str(why),
        }
    }
}

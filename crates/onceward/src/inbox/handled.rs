//! What became of a delivery.

use crate::model::records::Mark;

/// What became of a delivery. Every result is durable, and safe to acknowledge.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Handled {
    /// The handler ran, and its writes are committed.
    Processed,
    /// This consumer had processed the event before.
    Duplicate,
    /// The handler refused the event, now or at an earlier delivery.
    Refused,
    /// The event cannot be processed, for this reason, and is kept for an operator.
    Rejected(String),
    /// An earlier event had this id and a different [`Plan`](super::Plan). This event is not applied, and is kept for
    /// an operator.
    Conflict,
}

impl Handled {
    /// The result for a delivery of an event that has been handled before.
    pub(super) fn for_repeat(mark: Option<&Mark>) -> Self {
        if mark.is_some_and(|mark| mark.refused) { Self::Refused } else { Self::Duplicate }
    }

    /// `processed`, `duplicate`, `refused`, `rejected` or `conflict`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Processed => "processed",
            Self::Duplicate => "duplicate",
            Self::Refused => "refused",
            Self::Rejected(_) => "rejected",
            Self::Conflict => "conflict",
        }
    }
}

//! What a call to the ledger did.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What posting an entry did.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[must_use = "the entry may have been refused"]
#[non_exhaustive]
pub enum Posted {
    /// The balance moved.
    Posted,
    /// The same entry was posted before.
    Duplicate,
    /// This type and event id were used with another account, unit or amount.
    Conflict,
    /// The balance was too low, now or when the entry first came. Or a refund was for more than is left of its entry.
    Refused,
    /// The entry's reversal had come first, so it moved nothing.
    Reversed,
    /// The entry that a refund is for has not been posted. Nothing is stored.
    Missing,
}

impl Posted {
    /// Whether this call moved the balance.
    pub fn is_posted(self) -> bool {
        self == Self::Posted
    }

    /// Whether the ledger has the entry, so that nothing is left to do.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Posted | Self::Duplicate | Self::Reversed)
    }
}

/// What reversing an entry did.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[must_use = "the entry may be missing"]
#[non_exhaustive]
pub enum Reversed {
    /// The balance moved back.
    Posted,
    /// The entry was reversed before.
    Duplicate,
    /// The entry was refused, or has not come yet. If it comes, it will move nothing.
    Missing,
}

/// What recomputing a total did.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[must_use = "the total may have been stale or in conflict"]
#[non_exhaustive]
pub enum Recomputed {
    /// The difference was appended.
    Posted,
    /// The subject had this total already.
    Unchanged,
    /// A later run has been recorded.
    Stale,
    /// This run was recorded with another total.
    Conflict,
}

macro_rules! display_as_serialized {
    ($($result:ty),+) => {$(
        /// The word that the SQL function returns.
        impl fmt::Display for $result {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )+};
}
display_as_serialized!(Posted, Reversed, Recomputed);

//! The ledger, as operators read it.

use serde::Serialize;

use crate::model::time::Time;

/// An entry that moved a balance.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = Entry))]
#[non_exhaustive]
pub struct EntryRecord {
    /// Rises with each entry of an account.
    pub id: i64,
    /// When the entry was appended.
    pub created_at: Time,
    /// The account.
    pub account: String,
    /// The unit, such as `points`.
    pub unit: String,
    /// Negative for a debit.
    pub amount: i64,
    /// `post`, `reversal` or `recompute`.
    pub origin: String,
    /// The type of a post, or of the post that a reversal undoes.
    #[serde(rename = "type")]
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub kind: Option<String>,
    /// The event id of that post.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub event_id: Option<String>,
    /// The subject of a recompute.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub subject: Option<String>,
    /// The run of a recompute.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub run: Option<i64>,
}

/// A stored balance, with the sum of its entries.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BalanceCheck {
    /// The account.
    pub account: String,
    /// The unit, such as `points`.
    pub unit: String,
    /// The stored balance.
    pub balance: i64,
    /// The sum of the entries. It differs from the balance only if the tables were changed by hand.
    pub sum: i64,
}

/// The name of a balance, or of one subject's total within a balance.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LedgerName {
    /// The account.
    pub account: String,
    /// The unit, such as `points`.
    pub unit: String,
    /// `None` for the balance itself.
    pub subject: Option<String>,
}

/// What an account holds in one unit.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Balance {
    /// The account.
    pub account: String,
    /// The unit.
    pub unit: String,
    /// The sum of the account's entries in this unit.
    pub balance: i64,
}

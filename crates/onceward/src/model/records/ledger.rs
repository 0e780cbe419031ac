//! The ledger, as operators read it.

use serde::Serialize;

use crate::model::ledger::Amount;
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
    pub amount: Amount,
    /// `post`, `refund`, `transfer`, `reversal`, `recompute` or `expiry`.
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
    /// The expiry that a credit or a refund was given.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub expires_at: Option<Time>,
    /// The note that it was given.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub memo: Option<String>,
    /// A transfer's other account.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub counterpart: Option<String>,
    /// The type of the entry that a refund is for.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub of_type: Option<String>,
    /// The event id of that entry.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub of_event_id: Option<String>,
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
    pub balance: Amount,
    /// The sum of the entries. It differs from the balance only if the tables were changed by hand.
    pub sum: Amount,
    /// Whether each lot holds what its entries moved, and the lots together no more than the balance.
    pub lots_agree: bool,
}

impl BalanceCheck {
    /// Whether nothing is wrong.
    pub fn is_sound(&self) -> bool {
        self.balance == self.sum && self.lots_agree
    }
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
    pub balance: Amount,
}

/// An entry with the balance that it left.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct StatementLine {
    /// The entry.
    #[serde(flatten)]
    pub entry: EntryRecord,
    /// The balance just after it.
    pub balance: Amount,
    /// What it added to or took from points that expire, soonest first.
    pub lots: Vec<LotMove>,
}

/// An entry's part in the points that expire at one time.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct LotMove {
    /// When they expire.
    pub expires_at: Time,
    /// Negative if they were taken.
    pub amount: Amount,
}

/// Points that came with one entry, and expire together.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Lot {
    /// Identifies the lot.
    pub id: i64,
    /// The account.
    pub account: String,
    /// The unit.
    pub unit: String,
    /// When they expire.
    pub expires_at: Time,
    /// How many are left.
    pub remaining: Amount,
}

/// What all accounts held in one unit at one time.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Owed {
    /// The unit.
    pub unit: String,
    /// The sum of the balances above zero.
    pub owed: Amount,
    /// How many accounts had such a balance.
    pub accounts: i64,
    /// The sum of the balances below zero.
    pub debts: Amount,
}

/// A reversal that waits for its post.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct EarlyReversal {
    /// Rises with each.
    pub id: i64,
    /// When it came.
    pub created_at: Time,
    /// The type of the post.
    #[serde(rename = "type")]
    pub kind: String,
    /// The event id of the post.
    pub event_id: String,
}

//! The records that operators read, and the filters that select them.

mod audit;
pub(crate) mod counters;
mod effects;
mod errors;
mod events;
mod jobs;
mod ledger;

use std::collections::{BTreeMap, BTreeSet};

pub use audit::{AuditFilter, AuditRecord};
pub(crate) use audit::{PAUSE, RESUME};
pub(crate) use effects::OpenEffects;
pub use effects::{AttemptRecord, Blocked, EffectFilter, EffectRecord, FailedCalls, ProviderRecord};
pub use errors::ErrorGroup;
pub(crate) use errors::{ANY_TEXT, StoredErrors};
pub(crate) use events::Mark;
pub use events::{Arrival, EventFilter, EventRecord, EventState, KeptEvent, StuckConsumer};
pub use jobs::{JobRecord, JobState};
pub use ledger::{
    Balance, BalanceCheck, EarlyReversal, EntryRecord, LedgerName, Lot, LotMove, Owed, StatementLine,
};

/// For each subject, such as a broker's queue, the names that configs have used for it, such as its consumer's.
/// See [`Admin::names`](crate::admin::Admin::names).
pub type Names = BTreeMap<String, BTreeSet<String>>;

//! Ledger entries, and whether one may be posted, reversed or recomputed.
//!
//! A database may make these decisions in functions of its own. The store's conformance suite checks that they agree.

mod amount;
mod entry;
pub(crate) mod plain;
mod results;
mod total;

pub use self::amount::Amount;
pub(crate) use self::amount::{check_room, too_large};
pub(crate) use self::entry::{Call, NewEntry, check_account, check_identity, check_unit};
pub use self::entry::{DEFAULT_UNIT, Entry};
pub use self::results::{Posted, Recomputed, Reversed};
pub use self::total::Total;
pub(crate) use self::total::{Run, Step, judge_run};

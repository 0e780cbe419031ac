//! An effect's life.
//!
//! ```text
//! pending ─► sending ─┬─ applied ─────► succeeded
//!    ▲ └► cancelled   ├─ refused ─────► failed
//!    │                ├─ in part ─────► partial ─ operator ─► succeeded
//!    ├────────────────┼─ not applied, or maybe applied while the provider still holds the key
//!    │                └─ maybe applied ► unknown ─ lookup or operator: applied ─► succeeded
//!    └─────────────────────────────────────┘ not applied
//! ```

mod actions;
mod key;
mod new;
mod notice;
mod outcome;
mod policy;
mod progress;
#[cfg(test)]
mod tests;
mod transitions;

pub(crate) use actions::Action;
#[cfg(test)]
pub(crate) use key::effect_key;
pub(crate) use key::provider_key;
pub(crate) use new::NewEffect;
pub use new::{Effect, Enqueued};
pub(crate) use notice::{finish_notice, notice_ids};
pub(crate) use outcome::OutcomeKind;
pub use outcome::{Finding, Outcome};
pub(crate) use policy::{LookupRule, Policy};
pub use progress::EffectState;
pub(crate) use progress::{Doubt, Frozen, Identity, Progress};
pub(crate) use transitions::{Call, Due, LAPSED, Moment};

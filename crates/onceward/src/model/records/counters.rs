//! Counters that survive restarts, and that include the work of callers in other languages.

use std::collections::BTreeMap;

/// Stored names, which the SQL functions use too. The first counter is labelled by consumer, the rest by effect type.
pub(crate) const DUPLICATE_EVENTS: &str = "duplicate_events";
pub(crate) const DUPLICATE_EFFECTS: &str = "duplicate_effects";
pub(crate) const CALLS: &str = "calls";
pub(crate) const CALL_ERRORS: &str = "call_errors";
pub(crate) const CONFLICTS: &str = "conflicts";
pub(crate) const FAILURES: &str = "failures";
pub(crate) const RESENDS: &str = "resends";
/// Effects that succeeded by an operator's word or a lookup, and not by a call.
pub(crate) const SETTLED: &str = "settled";
/// These two count the effects that are in that state now, so they fall when an effect is reopened.
pub(crate) const SUCCEEDED: &str = "succeeded";
pub(crate) const CANCELLED: &str = "cancelled";

/// Amounts by name and label.
pub(crate) type Amounts<Text> = BTreeMap<(Text, Text), i64>;

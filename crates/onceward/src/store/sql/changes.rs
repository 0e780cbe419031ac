//! What saving effects adds to the tallies.

use super::queue::Locked;
use super::tallies::{self, Amounts};
use crate::model::effect::EffectState::{Cancelled, Failed, Partial, Succeeded, Unknown};
use crate::model::effect::Verdict;

pub(super) fn tally<'a>(effects: impl Iterator<Item = &'a Locked>) -> Amounts<&'a str> {
    let mut amounts = Amounts::new();
    for Locked { identity, stored, progress, attempts, .. } in effects {
        let entered = |state| i64::from(progress.state == state) - i64::from(stored.state == state);
        let outcomes = || attempts.iter().map(|(_, outcome)| outcome);
        let resent =
            progress.generation > stored.generation && matches!(stored.state, Succeeded | Partial | Unknown);
        for (name, amount) in [
            // Counted at the claim, so that a dead worker's call counts too.
            (tallies::CALLS, i64::from(progress.attempts - stored.attempts)),
            (
                tallies::CALL_ERRORS,
                outcomes().filter(|outcome| outcome.verdict != Verdict::Applied).count() as i64,
            ),
            (tallies::CONFLICTS, outcomes().filter(|outcome| outcome.key_seen).count() as i64),
            (tallies::FAILURES, entered(Failed).max(0)),
            (tallies::RESENDS, resent.into()),
            (tallies::SUCCEEDED, entered(Succeeded)),
            (tallies::CANCELLED, entered(Cancelled)),
        ] {
            if amount != 0 {
                *amounts.entry((name, &*identity.kind)).or_default() += amount;
            }
        }
    }
    amounts
}

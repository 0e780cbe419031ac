//! Locking and saving effects, for workers and operators.
//!
//! An effect that still needs a worker or a person is in `effect_queue`, which stays small. An effect that has
//! succeeded or was cancelled moves to `effect_results`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::connection::Connection;
use super::effect_rows::{attempt_rows, closed_progress, closed_row, identity, open_progress, open_row};
use super::statement::statements;
use super::value::{Row, column, params};
use crate::error::Result;
use crate::model::effect::{
    Call, EffectState, Identity, NewEffect, Outcome, OutcomeKind, Policy, Progress, finish_notice,
};
use crate::model::records::counters::{self, Amounts};
use crate::model::time::Time;

statements!("queue.sql": LOCK_DUE, LOCK_PAST_KEY_WINDOW, LOCK_OPEN, LOCK_CLOSED, DEQUEUE_HELD);
statements!("queue.sql": SAVE, CLOSE, DEQUEUE, REOPEN, FORGET_RESULT, SAVE_ATTEMPT);
statements!("queue.sql": WAKE_NEXT, HASTEN_LEAST_TRIED, SKIP_WAITS);

/// How many times an effect is looked for, in case it moves between the two tables during the search.
const LOCK_ROUNDS: usize = 4;

/// An effect that no other transaction can change until this one ends.
#[derive(Debug)]
pub(crate) struct LockedEffect {
    pub identity: Arc<Identity>,
    pub progress: Progress,
    /// Another effect with its ordering key must finish first.
    pub blocked: bool,
    /// Attempts to record along with it.
    pub attempts: Vec<(Call, Outcome)>,
    stored: Progress,
    /// The effect's row has left the queue already.
    dequeued: bool,
}

impl LockedEffect {
    fn new(identity: Arc<Identity>, progress: Progress) -> Self {
        Self {
            identity,
            stored: progress.clone(),
            progress,
            blocked: false,
            attempts: Vec::new(),
            dequeued: false,
        }
    }

    fn open(row: &Row) -> Result<Self> {
        Ok(Self::new(Arc::new(identity(row)?), open_progress(row)?))
    }

    fn closed(row: &Row) -> Result<Self> {
        Ok(Self::new(Arc::new(identity(row)?), closed_progress(row)?))
    }

    pub fn place(&self) -> Option<QueuePlace> {
        Some(QueuePlace { due_at: self.stored.due_at?, id: self.identity.id })
    }

    pub fn has_changed_state(&self) -> bool {
        self.progress.state != self.stored.state
    }
}

/// Where an effect stands among the due effects of its type and state.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct QueuePlace {
    due_at: Time,
    id: i64,
}

pub(crate) enum EffectSelection<'a> {
    /// Effects of a type and state whose time has come, longest due first. Locked ones are skipped.
    Due { kind: &'a str, state: EffectState, after: Option<QueuePlace>, limit: usize },
    /// Pending effects in doubt that were first sent over `window` ago. Locked ones are skipped.
    PastKeyWindow { kind: &'a str, window: Duration, limit: usize },
    /// These effects, in any state. It waits for their locks.
    Ids(Vec<i64>),
    /// Effects that the provider has applied, with the progress that their claims stored. Effects that are still under
    /// that claim are returned without being read again, and must be saved as succeeded.
    ///
    /// This is safe because any change to the generation, the attempts or `forced` also changes the token.
    Applied(BTreeMap<i64, (&'a Arc<Identity>, &'a Progress)>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reschedule<'a> {
    /// The first effect under each ordering key, if it was waiting for the one before it.
    FirstInOrder(&'a [String]),
    /// Moves one effect to the front of the queue: of the type's effects that could be sent now, the newest with the
    /// fewest attempts. With `despite_backoff`, effects that are in their backoff count too.
    LeastTried { kind: &'a str, despite_backoff: bool },
    /// Every effect of a type that is waiting out a delay or a backoff.
    Delayed { kind: &'a str },
}

pub(crate) async fn lock(
    db: &mut dyn Connection,
    selection: EffectSelection<'_>,
) -> Result<Vec<LockedEffect>> {
    match selection {
        EffectSelection::Due { kind, state, after, limit } => {
            let QueuePlace { due_at, id } = after.unwrap_or(QueuePlace { due_at: Time(i64::MIN), id: 0 });
            let rows = db.all(&LOCK_DUE, &params![kind, state.as_str(), limit, due_at, id]).await?;
            let due =
                |row: &Row| Ok(LockedEffect { blocked: row.get("blocked")?, ..LockedEffect::open(row)? });
            let mut effects = rows.iter().map(due).collect::<Result<Vec<_>>>()?;
            effects.sort_unstable_by_key(LockedEffect::place);
            Ok(effects)
        }
        EffectSelection::PastKeyWindow { kind, window, limit } => db
            .all(&LOCK_PAST_KEY_WINDOW, &params![kind, window, limit])
            .await?
            .iter()
            .map(LockedEffect::open)
            .collect(),
        EffectSelection::Ids(ids) => lock_ids(db, ids).await,
        EffectSelection::Applied(claimed) => {
            let held = claimed.iter().map(|(id, (_, progress))| params![*id, progress.token]);
            let ids: Vec<i64> = column(&db.batch(&DEQUEUE_HELD, held).await?, "id")?;
            let dequeued = ids.iter().map(|id| claimed[id]).map(|(identity, progress)| LockedEffect {
                dequeued: true,
                ..LockedEffect::new(Arc::clone(identity), progress.clone())
            });
            Ok(dequeued.collect())
        }
    }
}

async fn lock_ids(db: &mut dyn Connection, mut ids: Vec<i64>) -> Result<Vec<LockedEffect>> {
    ids.sort_unstable();
    ids.dedup();
    let mut found = BTreeMap::new();
    for is_closed in [false, true].repeat(LOCK_ROUNDS) {
        let statement = if is_closed { &LOCK_CLOSED } else { &LOCK_OPEN };
        for row in db.batch(statement, ids.iter().map(|id| params![*id])).await? {
            let effect = if is_closed { LockedEffect::closed(&row)? } else { LockedEffect::open(&row)? };
            found.insert(effect.identity.id, effect);
        }
        ids.retain(|id| !found.contains_key(id));
        if ids.is_empty() {
            break;
        }
    }
    Ok(found.into_values().collect())
}

pub(crate) async fn save(
    db: &mut dyn Connection,
    effects: &[(LockedEffect, &Policy)],
) -> Result<Vec<String>> {
    let all = || effects.iter().map(|(effect, _)| effect);
    let changed = |keep: fn(&LockedEffect) -> bool| {
        Vec::from_iter(all().filter(|effect| effect.progress != effect.stored && keep(effect)))
    };
    let ids =
        |effects: &[&LockedEffect]| Vec::from_iter(effects.iter().map(|effect| params![effect.identity.id]));
    let leaving = changed(|effect| effect.progress.state.is_closed() && !effect.dequeued);
    let reopened = changed(|effect| effect.stored.state.is_closed());
    let open = changed(|effect| !effect.progress.state.is_closed());
    let closed = changed(|effect| effect.progress.state.is_closed());

    db.batch(&FORGET_RESULT, ids(&reopened)).await?;
    db.batch(&REOPEN, ids(&reopened)).await?;
    db.batch(&SAVE, open.iter().map(|effect| open_row(&effect.identity, &effect.progress))).await?;
    db.batch(&DEQUEUE, ids(&leaving)).await?;
    db.batch(&CLOSE, closed.iter().map(|effect| closed_row(&effect.identity, &effect.progress))).await?;
    let freed = closed.iter().filter_map(|effect| effect.identity.ordering_key.as_ref());
    let woken = column(&db.batch(&WAKE_NEXT, freed.map(|key| params![key])).await?, "type")?;
    db.batch(&SAVE_ATTEMPT, all().flat_map(|effect| attempt_rows(effect.identity.id, &effect.attempts)))
        .await?;
    super::counters::add(db, &counts(all())).await?;
    Ok(woken)
}

/// The `on_finish` effects that saving these effects must enqueue.
pub(crate) fn finish_notices(effects: &[(LockedEffect, &Policy)]) -> Result<Vec<NewEffect>> {
    let notices = effects.iter().filter_map(|(effect, policy)| {
        finish_notice(&effect.identity, effect.stored.state, &effect.progress, policy).transpose()
    });
    notices.collect()
}

pub(crate) async fn reschedule(db: &mut dyn Connection, which: Reschedule<'_>) -> Result<()> {
    match which {
        Reschedule::FirstInOrder(keys) => {
            db.batch(&WAKE_NEXT, keys.iter().map(|key| params![key])).await.map(drop)
        }
        Reschedule::LeastTried { kind, despite_backoff } => {
            db.run(&HASTEN_LEAST_TRIED, &params![kind, despite_backoff]).await
        }
        Reschedule::Delayed { kind } => db.run(&SKIP_WAITS, &params![kind]).await,
    }
}

/// What saving these effects adds to the counters.
fn counts<'a>(effects: impl Iterator<Item = &'a LockedEffect>) -> Amounts<&'a str> {
    use EffectState::{Cancelled, Failed, Partial, Succeeded, Unknown};
    let mut amounts = Amounts::new();
    for LockedEffect { identity, stored, progress, attempts, .. } in effects {
        let entered = |state| i64::from(progress.state == state) - i64::from(stored.state == state);
        let outcomes = || attempts.iter().map(|(_, outcome)| outcome);
        let resent =
            progress.generation > stored.generation && matches!(stored.state, Succeeded | Partial | Unknown);
        for (name, amount) in [
            // Counted at the claim, so that a dead worker's call counts too.
            (counters::CALLS, i64::from(progress.attempts - stored.attempts)),
            (
                counters::CALL_ERRORS,
                outcomes().filter(|outcome| outcome.kind != OutcomeKind::Applied).count() as i64,
            ),
            (counters::CONFLICTS, outcomes().filter(|outcome| outcome.key_seen).count() as i64),
            (counters::FAILURES, entered(Failed).max(0)),
            (counters::RESENDS, resent.into()),
            (counters::SETTLED, i64::from(entered(Succeeded) > 0 && attempts.is_empty())),
            (counters::SUCCEEDED, entered(Succeeded)),
            (counters::CANCELLED, entered(Cancelled)),
        ] {
            if amount != 0 {
                *amounts.entry((name, &*identity.kind)).or_default() += amount;
            }
        }
    }
    amounts
}

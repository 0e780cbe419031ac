//! One turn of a worker at the database: record what has ended, renew what is running, claim what is due.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::job::{Claim, Errand, Job, Report};
use super::{EffectType, Shared};
use crate::boundary;
use crate::error::Result;
use crate::model::effect::{Due, EffectState, Moment, Policy};
use crate::model::time::Time;
use crate::store::sql;
use crate::store::sql::connection::{Connection, Dialect, Purpose};
use crate::store::sql::queue::{self, Locked};

/// The most effects of one type that a turn takes up without calling the provider.
pub(super) const RECOVERY_BATCH: usize = 256;
const WORTH_DIVIDING: usize = 16;

#[derive(Default)]
pub(super) struct Turn<'a> {
    pub reports: &'a [Report],
    pub renewals: Vec<&'a Claim>,
    /// The types and states that have effects due, in the order to serve them.
    pub due: Vec<(&'a Arc<EffectType>, EffectState)>,
    /// Types whose doubtful effects may have outlived their keys while nothing could be sent.
    pub stalled: &'a [Arc<EffectType>],
    /// How many calls may start, and how many of those may be sends.
    pub calls: usize,
    pub sends: usize,
    /// The send is an open circuit's trial.
    pub trial: bool,
}

/// What a turn did. It is filled as the turn goes, because after an error it may all have committed.
#[derive(Default)]
pub(super) struct Taken {
    pub jobs: Vec<Job>,
    /// The entries of `due` that have nothing more.
    pub exhausted: Vec<(String, EffectState)>,
}

impl Turn<'_> {
    pub fn is_empty(&self) -> bool {
        self.reports.is_empty() && self.renewals.is_empty() && self.due.is_empty() && self.stalled.is_empty()
    }

    pub async fn take(self, shared: &Shared, purpose: Purpose, taken: &mut Taken) -> Result<()> {
        if !self.is_worth_dividing(shared) {
            return self.commit(shared, purpose, taken).await;
        }
        let recording = Turn { reports: self.reports, renewals: self.renewals, ..Turn::default() };
        let claiming = Turn { reports: &[], renewals: Vec::new(), ..self };
        let mut nothing = Taken::default();
        let (recorded, claimed) = tokio::join!(
            recording.commit(shared, purpose, &mut nothing),
            claiming.commit(shared, purpose, taken)
        );
        recorded.and(claimed)
    }

    /// PostgreSQL can record on one connection while it claims on another. That costs a second commit, and
    /// the claim would miss what the records unblock, or take for dead a call that is being recorded.
    fn is_worth_dividing(&self, shared: &Shared) -> bool {
        shared.db.dialect() == Dialect::Postgres
            && self.reports.len() >= WORTH_DIVIDING
            && !self.due.is_empty()
            && self.due.iter().all(|(_, state)| *state != EffectState::Sending)
            && self.reports.iter().all(|report| report.applied.is_some() && !report.claim.ordered)
    }

    async fn commit(&self, shared: &Shared, purpose: Purpose, taken: &mut Taken) -> Result<()> {
        let mut session = shared.db.session(purpose).await?;
        let db = session.connection();
        let asked_at = Instant::now();
        let now = sql::clock(db).await?;
        let renewed = self.record(db, shared, now).await?;
        self.claim(db, shared, (now, asked_at), taken).await?;
        let steps = [
            (self.reports.iter().any(|report| !report.unsent), ["effect.recording", "effect.recorded"]),
            (
                taken.jobs.iter().any(|job| job.claim.errand == Errand::Send),
                ["effect.locked", "effect.claimed"],
            ),
        ];
        let boundaries = || steps.iter().filter(|(happened, _)| *happened).map(|(_, names)| names);
        boundaries().for_each(|[before, _]| boundary::pass(before));
        session.commit().await?;
        boundaries().for_each(|[_, after]| boundary::pass(after));
        renewed.iter().for_each(|claim| claim.lease.extend(asked_at + shared.lease));
        Ok(())
    }

    /// Returns the claims that were renewed.
    async fn record(&self, db: &mut dyn Connection, shared: &Shared, now: Time) -> Result<Vec<&Claim>> {
        let claims = self.reports.iter().map(|report| &report.claim).chain(self.renewals.iter().copied());
        let policies: HashMap<i64, &Policy> =
            claims.map(|claim| (claim.effect, &claim.effect_type.policy)).collect();
        let applied = self.reports.iter().filter_map(|report| report.applied.as_ref());
        let applied = applied.map(|(identity, claimed)| (identity.id, (identity, claimed)));
        let mut effects = queue::dequeue_held(db, applied.collect()).await?;
        let others = policies.keys().copied().filter(|id| !effects.contains_key(id)).collect();
        effects.extend(queue::lock(db, others).await?);
        for report in self.reports {
            if let Some(effect) = effects.get_mut(&report.claim.effect) {
                report.apply(effect, moment(&report.claim.effect_type.policy, now));
            }
        }
        let mut renewed = self.renewals.clone();
        renewed.retain(|claim| {
            effects
                .get_mut(&claim.effect)
                .is_some_and(|effect| effect.progress.renew(claim.call, now + shared.lease))
        });
        save(db, effects.into_iter().map(|(id, effect)| (effect, policies[&id])).collect()).await?;
        Ok(renewed)
    }

    async fn claim(
        &self,
        db: &mut dyn Connection,
        shared: &Shared,
        (now, asked_at): (Time, Instant),
        taken: &mut Taken,
    ) -> Result<()> {
        for effect_type in self.stalled {
            let (kind, policy) = (&effect_type.kind, &effect_type.policy);
            let Some(window) = policy.key_window() else { continue };
            let mut outlived = queue::lock_outlived(db, kind, window, RECOVERY_BATCH).await?;
            outlived.iter_mut().for_each(|effect| drop(effect.progress.come_due(moment(policy, now))));
            save(db, outlived.into_iter().map(|effect| (effect, policy)).collect()).await?;
        }

        let mut changed = Vec::new();
        let mut sends = self.sends;
        for &(effect_type, state) in &self.due {
            let calls = self.calls - taken.jobs.len();
            let limit = match state {
                EffectState::Pending => calls.min(sends),
                EffectState::Unknown => calls,
                _ => RECOVERY_BATCH,
            };
            if limit == 0 {
                continue;
            }
            if self.trial && state == EffectState::Pending {
                // The longest due are those that opened the circuit, and they may be what is wrong.
                queue::hasten_least_tried(db, &effect_type.kind).await?;
            }
            let effects = queue::lock_due(db, &effect_type.kind, state, limit).await?;
            if effects.len() < limit {
                taken.exhausted.push((effect_type.kind.clone(), state));
            }
            for mut effect in effects {
                let at = moment(&effect_type.policy, now);
                let job = take_up(&mut effect, at)
                    .and_then(|errand| Job::claim(shared, effect_type, &mut effect, errand, at, asked_at));
                sends -= usize::from(job.as_ref().is_some_and(|job| job.claim.errand == Errand::Send));
                taken.jobs.extend(job);
                changed.push((effect, &effect_type.policy));
            }
        }
        save(db, changed).await
    }
}

/// The call that a due effect needs, if any.
fn take_up(effect: &mut Locked, at: Moment<'_>) -> Option<Errand> {
    match effect.progress.come_due(at) {
        Due::Send if effect.blocked => effect.progress.wait_for_turn(),
        Due::Send => return Some(Errand::Send),
        Due::LookUp => return Some(Errand::LookUp),
        Due::Lapsed(call, outcome) => effect.attempts.push((call, outcome)),
        Due::Stopped => {}
    }
    None
}

async fn save(db: &mut dyn Connection, effects: Vec<(Locked, &Policy)>) -> Result<()> {
    queue::save(db, &effects).await?;
    for (effect, _) in effects.iter().filter(|(effect, _)| effect.has_changed_state()) {
        if let state @ (EffectState::Failed | EffectState::Unknown) = effect.progress.state {
            let (key, error) = (&effect.identity.key, &effect.progress.last_error);
            tracing::warn!(key, %state, error, "an effect needs attention");
        }
    }
    Ok(())
}

pub(super) fn moment(policy: &Policy, now: Time) -> Moment<'_> {
    Moment { policy, now, jitter: rand::random() }
}

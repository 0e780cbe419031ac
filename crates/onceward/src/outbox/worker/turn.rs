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
/// A type that shares a provider may have this many calls for each slot that it leaves free. Of 64 slots, a
/// type whose calls all hang gets 48, a second such type 12, and the rest can still be served.
const CALLS_PER_FREE_SLOT: usize = 3;

#[derive(Default)]
pub(super) struct Turn<'a> {
    pub reports: &'a [Report],
    pub renewals: Vec<&'a Claim>,
    /// In the order to serve them.
    pub wanted: Vec<Wanted<'a>>,
    /// Types whose doubtful effects may have outlived their keys while nothing could be sent.
    pub stalled: &'a [Arc<EffectType>],
    /// How many calls may start, and how many of those may be sends.
    pub calls: usize,
    pub sends: usize,
    /// The provider's free slots, if several types share them.
    pub shared_slots: Option<usize>,
    /// Of those, how many are kept for types that have no call under way.
    pub kept_slots: usize,
    /// A trial may be of an effect that is waiting out its backoff.
    pub is_resumed: bool,
}

/// The effects of one type and state.
pub(super) struct Wanted<'a> {
    pub effect_type: &'a Arc<EffectType>,
    pub state: EffectState,
    /// If not, they are wanted only if this turn's records wake one.
    pub is_due: bool,
    /// The type's calls that are under way.
    pub running: usize,
    /// How many sends its circuits allow.
    pub sends: usize,
    /// A send is an open circuit's trial.
    pub is_trial: bool,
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
        self.reports.is_empty()
            && self.renewals.is_empty()
            && self.wanted.is_empty()
            && self.stalled.is_empty()
    }

    /// How many of `wanted` may be taken up, after `claimed`.
    pub fn limit(&self, wanted: &Wanted<'_>, claimed: &[Job]) -> usize {
        let fair_share = self.shared_slots.map_or(usize::MAX, |free| {
            let own = claimed.iter().filter(|job| Arc::ptr_eq(&job.claim.effect_type, wanted.effect_type));
            let (running, free) = (wanted.running + own.count(), free - claimed.len());
            let more = (CALLS_PER_FREE_SLOT * free).saturating_sub(running) / (CALLS_PER_FREE_SLOT + 1);
            let for_others = self.kept_slots.saturating_sub(usize::from(wanted.running == 0));
            more.min(free.saturating_sub(for_others)).max(usize::from(running == 0))
        });
        let calls = (self.calls - claimed.len()).min(fair_share);
        match wanted.state {
            EffectState::Pending => {
                let sends = claimed.iter().filter(|job| job.claim.errand == Errand::Send).count();
                calls.min(self.sends - sends).min(wanted.sends)
            }
            EffectState::Unknown => calls,
            _ => RECOVERY_BATCH,
        }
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
            && !self.wanted.is_empty()
            && self.wanted.iter().all(|wanted| wanted.state != EffectState::Sending)
            && self.reports.iter().all(|report| report.applied.is_some() && !report.claim.ordered)
    }

    async fn commit(&self, shared: &Shared, purpose: Purpose, taken: &mut Taken) -> Result<()> {
        let mut session = shared.db.session(purpose).await?;
        let db = session.connection();
        let asked_at = Instant::now();
        let now = sql::clock(db).await?;
        let (renewed, woken) = self.record(db, shared, now).await?;
        self.claim(db, shared, (now, asked_at), &woken, taken).await?;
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

    /// Returns the claims that were renewed, and the types of the ordered effects that have been woken.
    async fn record(
        &self,
        db: &mut dyn Connection,
        shared: &Shared,
        now: Time,
    ) -> Result<(Vec<&Claim>, Vec<String>)> {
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
        let woken =
            save(db, effects.into_iter().map(|(id, effect)| (effect, policies[&id])).collect()).await?;
        Ok((renewed, woken))
    }

    async fn claim(
        &self,
        db: &mut dyn Connection,
        shared: &Shared,
        (now, asked_at): (Time, Instant),
        woken: &[String],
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
        for wanted in
            self.wanted.iter().filter(|wanted| wanted.is_due || woken.contains(&wanted.effect_type.kind))
        {
            let (&Wanted { effect_type, state, .. }, limit) = (wanted, self.limit(wanted, &taken.jobs));
            if limit == 0 {
                continue;
            }
            if wanted.is_trial && state == EffectState::Pending {
                // The longest due are those that opened the circuit, and they may be what is wrong.
                queue::hasten_least_tried(db, &effect_type.kind, self.is_resumed).await?;
            }
            let effects = queue::lock_due(db, &effect_type.kind, state, limit).await?;
            if effects.len() < limit {
                taken.exhausted.push((effect_type.kind.clone(), state));
            }
            for mut effect in effects {
                let at = moment(&effect_type.policy, now);
                let job = take_up(&mut effect, at)
                    .and_then(|errand| Job::claim(shared, effect_type, &mut effect, errand, at, asked_at));
                taken.jobs.extend(job);
                changed.push((effect, &effect_type.policy));
            }
        }
        save(db, changed).await.map(drop)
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

async fn save(db: &mut dyn Connection, effects: Vec<(Locked, &Policy)>) -> Result<Vec<String>> {
    let woken = queue::save(db, &effects).await?;
    for (effect, _) in effects.iter().filter(|(effect, _)| effect.has_changed_state()) {
        if let state @ (EffectState::Failed | EffectState::Unknown | EffectState::Partial) =
            effect.progress.state
        {
            let (key, error) = (&effect.identity.key, &effect.progress.last_error);
            tracing::warn!(key, %state, error, "an effect needs attention");
        }
    }
    Ok(woken)
}

pub(super) fn moment(policy: &Policy, now: Time) -> Moment<'_> {
    Moment { policy, now, jitter: rand::random() }
}

//! The loop that serves one provider. Each provider has its own dispatcher, so a slow provider does not delay the
//! others.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::batch::{Batch, Claimed, Demand};
use super::circuits::{Circuits, Trial};
use super::job::{CallKind, ClaimedCall, Job, Report};
use super::rate::Rate;
use super::schedule::{self, Mailbox, OUTAGE, POLL_INTERVAL, Schedule};
use super::settings::{EffectType, Flow};
use super::shared::Shared;
use crate::error::{Error, Result};
use crate::model::effect::{EffectState, OutcomeKind};
use crate::model::token::Token;
use crate::store::engine::Purpose;

/// While a circuit is open, how often the dispatcher checks for an operator's resume, and for effects in doubt whose
/// key window has ended.
const STALL_INTERVAL: Duration = Duration::from_secs(1);
/// Fewer calls than this are not worth dividing between two commits.
const SMALLEST_SHARE: usize = 32;

pub(super) struct Dispatcher {
    shared: Arc<Shared>,
    pub name: String,
    pub mailbox: Arc<Mailbox>,
    types: Vec<Arc<EffectType>>,
    concurrency: usize,
    circuits: Circuits,
    rate: Rate,
    tasks: JoinSet<Ended>,
    /// Calls under way.
    running: HashMap<Token, (ClaimedCall, Trial)>,
    /// Calls that have ended, until they are recorded.
    reports: Vec<Report>,
    due: Schedule,
    /// An operator has asked for a trial, so the trial may use an effect that is still in its backoff.
    is_resumed: bool,
    renew_at: Instant,
    stall_check_at: Instant,
    calls_made: usize,
}

enum Ended {
    Call(Box<Report>),
    Probe(bool),
}

impl Dispatcher {
    pub fn new(shared: Arc<Shared>, name: String, types: Vec<Arc<EffectType>>, flow: Flow) -> Self {
        let now = Instant::now();
        metrics::gauge!("onceward_circuit_open", "provider" => name.clone()).set(0);
        Self {
            circuits: Circuits::new(flow, &types),
            mailbox: Arc::default(),
            rate: Rate::new(flow.interval, now),
            concurrency: flow.concurrency,
            shared,
            name,
            types,
            tasks: JoinSet::new(),
            running: HashMap::new(),
            reports: Vec::new(),
            due: HashMap::new(),
            is_resumed: false,
            renew_at: now,
            stall_check_at: now,
            calls_made: 0,
        }
    }

    /// Works until `stop`, then lets the calls under way end and records them.
    pub async fn run(mut self, stop: CancellationToken) {
        let mut failures = 0;
        while !(stop.is_cancelled() && self.is_idle()) {
            let stopping = stop.is_cancelled();
            let Some((dispatcher, stepped)) = self.step(!stopping).await else { return };
            self = dispatcher;
            let wake = self.next_wake();
            match stepped {
                Ok(true) => failures = 0,
                Ok(false) => tokio::select! {
                    Some(Ok(ended)) = self.tasks.join_next() => self.handle_ended(ended),
                    () = self.mailbox.changed() => {}
                    () = stop.cancelled(), if !stopping => {}
                    () = sleep_until(wake) => {}
                },
                Err(error) if stopping && failures >= OUTAGE.attempts && self.running.is_empty() => {
                    let outcomes = self.reports.len();
                    return tracing::error!(provider = self.name, %error, outcomes, "stopping with outcomes unrecorded");
                }
                Err(error) => {
                    failures += 1;
                    if failures.is_power_of_two() {
                        tracing::warn!(provider = self.name, %error, "the worker cannot use the database");
                    }
                    tokio::time::sleep(OUTAGE.wait(failures)).await;
                }
            }
        }
    }

    /// Works until nothing is due that may be sent. Returns the number of calls made.
    pub async fn run_due(mut self) -> Result<usize> {
        loop {
            self.due = schedule::read(&self.shared).await?.remove(&*self.name).unwrap_or_default();
            let (dispatcher, stepped) =
                self.step(true).await.ok_or_else(|| Error::unavailable("the runtime is stopping"))?;
            self = dispatcher;
            if stepped? {
                continue;
            }
            let now = Instant::now();
            let paced = self.rate.allowance(now) == 0 && self.due.values().any(|at| *at <= now);
            if self.is_idle() && !paced {
                return Ok(self.calls_made);
            }
            let wake = self.next_wake().min(now + POLL_INTERVAL);
            tokio::select! {
                Some(Ok(ended)) = self.tasks.join_next() => self.handle_ended(ended),
                () = sleep_until(wake) => {}
            }
        }
    }

    fn is_idle(&self) -> bool {
        self.running.is_empty() && self.reports.is_empty()
    }

    /// Runs one batch inside `Database::batch_work`, which may move it to another thread and so must own the
    /// dispatcher. `None` if the runtime is stopping.
    async fn step(mut self, may_claim: bool) -> Option<(Self, Result<bool>)> {
        let shared = Arc::clone(&self.shared);
        shared
            .db
            .batch_work(async move {
                let stepped = self.run_batch(may_claim).await;
                (self, stepped)
            })
            .await
    }

    /// Runs a batch if there is anything to do, and returns whether there was.
    async fn run_batch(&mut self, may_claim: bool) -> Result<bool> {
        while let Some(Ok(ended)) = self.tasks.try_join_next() {
            self.handle_ended(ended);
        }
        schedule::merge(&mut self.due, self.mailbox.take());
        let checking = self.stall_check_at <= Instant::now() && self.circuits.any_is_open();
        if checking {
            self.check_for_resume().await?;
        }
        let now = Instant::now();
        if may_claim && self.circuits.start_probe(now) {
            self.probe();
        }
        // The types take turns at being first.
        self.types.rotate_left(1);
        let renewing = self.renew_at <= now;
        let batch = self.plan(now, may_claim, renewing, checking);
        let mut claimed = Claimed::default();
        let has_work = !batch.is_empty();
        if has_work && let Err(error) = batch.run(&self.shared, Purpose::Batch, &mut claimed).await {
            // The claims may have committed. Reporting them as never sent keeps their effects out of doubt.
            let unsent = |job: Job| job.claim.unsent("the database did not confirm the claim");
            self.reports.extend(claimed.jobs.into_iter().map(unsent));
            self.due.clear();
            return Err(error);
        }
        if renewing {
            self.renew_at = now + self.shared.lease / 3;
        }
        if checking {
            self.stall_check_at = now + STALL_INTERVAL;
        }
        self.reports.clear();
        self.start(claimed, now);
        Ok(has_work)
    }

    async fn check_for_resume(&mut self) -> Result<()> {
        let mut session = self.shared.db.session(Purpose::Read).await?;
        let age = session.since_resume(&self.name).await?;
        let now = Instant::now();
        if age
            .and_then(|age| now.checked_sub(age))
            .is_some_and(|asked_at| self.circuits.allow_trial(asked_at, now))
        {
            self.is_resumed = true;
            self.due.extend(
                self.types.iter().map(|effect_type| ((effect_type.kind.clone(), EffectState::Pending), now)),
            );
        }
        Ok(())
    }

    fn plan(&self, now: Instant, may_claim: bool, renewing: bool, checking: bool) -> Batch<'_> {
        let claims = || self.running.values().map(|(claim, _)| claim);
        let free = self.concurrency - self.running.len();
        // Claim half the slots at a time, so that one half can call the provider while the other is being committed.
        let share = (self.concurrency / 2).max(SMALLEST_SHARE);
        let calls = if may_claim { self.rate.allowance(now).min(share).min(free) } else { 0 };
        let is_shared = self.types.len() > 1;
        let mut batch = Batch {
            reports: &self.reports,
            renewals: claims().filter(|claim| renewing && claim.kind == CallKind::Send).collect(),
            wanted: Vec::new(),
            stalled: if checking { &self.types } else { &[] },
            calls,
            sends: calls.min(self.circuits.allowance(now)),
            shared_slots: is_shared.then_some(free),
            kept_slots: if is_shared { self.idle_types().min(self.concurrency / 2) } else { 0 },
            is_resumed: self.is_resumed,
        };
        // An ordered effect that has ended may unblock the next effect in this same batch.
        let unblocks = self.reports.iter().any(|report| report.claim.ordered);
        for state in [EffectState::Sending, EffectState::Unknown, EffectState::Pending] {
            let first = batch.wanted.len();
            for effect_type in self.types.iter().filter(|_| may_claim) {
                let kind = &effect_type.kind;
                let is_due = self.due.get(&(kind.clone(), state)).is_some_and(|at| *at <= now);
                if is_due || (unblocks && state == EffectState::Pending) {
                    let own = || claims().filter(|claim| Arc::ptr_eq(&claim.effect_type, effect_type));
                    let sending = own().filter(|claim| claim.kind == CallKind::Send).count();
                    let (running, sends) = (own().count(), self.circuits.allowance_for(kind, sending, now));
                    let is_trial = self.circuits.is_open_for(kind);
                    let wanted = Demand { effect_type, state, is_due, running, sends, is_trial };
                    if batch.limit(&wanted, &[]) > 0 {
                        batch.wanted.push(wanted);
                    }
                }
            }
            batch.wanted[first..].sort_by_key(|wanted| wanted.running);
        }
        batch
    }

    fn idle_types(&self) -> usize {
        let busy = self.running.values().map(|(claim, _)| Arc::as_ptr(&claim.effect_type));
        self.types.len() - HashSet::<_>::from_iter(busy).len()
    }

    fn start(&mut self, claimed: Claimed, now: Instant) {
        for entry in &claimed.exhausted {
            self.due.remove(entry);
        }
        for job in claimed.jobs {
            let mut trial = Trial::default();
            if job.claim.kind == CallKind::Send {
                (trial, self.is_resumed) = (self.circuits.start_send(&job.claim.effect_type.kind), false);
            }
            self.rate.spend(now);
            self.calls_made += 1;
            self.running.insert(job.claim.call.token, (job.claim.clone(), trial));
            self.tasks.spawn(job.run().map(|report| Ended::Call(Box::new(report))));
        }
    }

    fn handle_ended(&mut self, ended: Ended) {
        let now = Instant::now();
        let mut report = match ended {
            Ended::Call(report) => *report,
            Ended::Probe(up) => return self.circuits.end_probe(up, now),
        };
        let Report { claim, outcome, .. } = &report;
        let trial = self.running.remove(&claim.call.token).map(|(_, trial)| trial).unwrap_or_default();
        if claim.kind == CallKind::Send {
            let (provider, kind) = (&self.name, &claim.effect_type.kind);
            let was_open = self.circuits.is_open_for(kind);
            self.circuits.end_send(&report, trial, now);
            let is_open = self.circuits.is_open_for(kind);
            if is_open != was_open {
                match is_open {
                    true => {
                        tracing::warn!(provider, r#type = kind, error = outcome.error, "the circuit opened")
                    }
                    false => tracing::info!(provider, r#type = kind, "the circuit closed"),
                }
                let gauge = metrics::gauge!("onceward_circuit_open", "provider" => provider.clone());
                gauge.set(u8::from(self.circuits.any_is_open()));
            }
            // While the circuit is open, failures use no attempts. An unknown outcome with no key still does, or
            // repeats would be unlimited.
            report.counts &= !is_open || (outcome.kind == OutcomeKind::Unknown && !claim.keyed);
        }
        self.reports.push(report);
    }

    fn probe(&mut self) {
        let keyless = self.types.iter().find(|effect_type| effect_type.policy.key_ttl.is_none());
        let Some(effect_type) = keyless.or(self.types.first()).cloned() else { return };
        self.tasks.spawn(async move {
            let probing = AssertUnwindSafe(async { effect_type.provider.probe().await }).catch_unwind();
            Ended::Probe(matches!(timeout(effect_type.policy.timeout, probing).await, Ok(Ok(true))))
        });
    }

    fn next_wake(&self) -> Instant {
        let now = Instant::now();
        let tick = self.circuits.any_is_open().then(|| now + POLL_INTERVAL);
        let times = self.due.values().copied().chain([self.rate.next_free()]).chain(tick);
        times.filter(|at| now < *at).fold(self.renew_at, Instant::min)
    }
}

//! The loop that serves one provider. Each has its own, so a slow one holds back no other.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::circuit::{Circuit, Sample};
use super::job::{Claim, Errand, Job, Report};
use super::rate::Rate;
use super::turn::{Taken, Turn};
use super::{EffectType, Flow, Shared};
use crate::error::{Error, Result};
use crate::model::effect::{EffectState, Verdict};
use crate::model::retry::Retry;
use crate::model::time::bounded;
use crate::model::token::Token;
use crate::store::background::where_it_may_block;
use crate::store::hints::Hint;
use crate::store::sql::connection::Purpose;
use crate::store::sql::queue;

/// How soon an effect that another process enqueued is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How often, while the circuit is open, doubtful effects are checked against their key's window.
const STALL_INTERVAL: Duration = Duration::from_secs(1);
/// Fewer calls than this are not worth dividing between two commits.
const SMALLEST_SHARE: usize = 32;
/// How the database is tried again. A stopping worker gives up after these attempts, about 20 seconds.
const OUTAGE: Retry = Retry::new(40, Duration::from_millis(50), Duration::from_secs(1));

pub(super) struct Lane {
    shared: Arc<Shared>,
    name: String,
    types: Vec<Arc<EffectType>>,
    concurrency: usize,
    circuit: Circuit,
    rate: Rate,
    tasks: JoinSet<Ended>,
    /// Calls under way, each with whether it is the circuit's trial.
    running: HashMap<Token, (Claim, bool)>,
    /// Calls that have ended, until they are recorded.
    reports: Vec<Report>,
    /// When each type and state next has an effect due, as last seen.
    due: HashMap<(String, EffectState), Instant>,
    poll_at: Instant,
    renew_at: Instant,
    stall_check_at: Instant,
    calls_made: usize,
}

enum Ended {
    Call(Box<Report>),
    Probe(bool),
}

impl Lane {
    pub fn new(shared: Arc<Shared>, name: String, types: Vec<Arc<EffectType>>, flow: Flow) -> Self {
        let now = Instant::now();
        Self {
            circuit: Circuit::new(flow, types.iter().any(|effect_type| effect_type.policy.key_ttl.is_none())),
            rate: Rate::new(flow.interval, now),
            concurrency: flow.concurrency,
            shared,
            name,
            types,
            tasks: JoinSet::new(),
            running: HashMap::new(),
            reports: Vec::new(),
            due: HashMap::new(),
            poll_at: now,
            renew_at: now,
            stall_check_at: now,
            calls_made: 0,
        }
    }

    /// Works until `stop`, then lets the calls under way end and records them.
    pub async fn run(mut self, stop: CancellationToken) {
        let mut hints = self.shared.db.hints.listen();
        let mut failures = 0;
        while !(stop.is_cancelled() && self.is_idle()) {
            let stopping = stop.is_cancelled();
            let Some((lane, stepped)) = self.step(!stopping).await else { return };
            self = lane;
            let wake = self.next_wake();
            match stepped {
                Ok(true) => failures = 0,
                Ok(false) => tokio::select! {
                    Some(Ok(ended)) = self.tasks.join_next() => self.absorb(ended),
                    hint = hints.next() => self.heed(hint),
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
            self.poll_at = Instant::now();
            let (lane, stepped) =
                self.step(true).await.ok_or_else(|| Error::unavailable("the runtime is stopping"))?;
            self = lane;
            if stepped? {
                continue;
            }
            let now = Instant::now();
            let paced = self.rate.allowance(now) == 0 && self.due.values().any(|at| *at <= now);
            if self.is_idle() && !paced {
                return Ok(self.calls_made);
            }
            let wake = self.next_wake();
            tokio::select! {
                Some(Ok(ended)) = self.tasks.join_next() => self.absorb(ended),
                () = sleep_until(wake) => {}
            }
        }
    }

    fn is_idle(&self) -> bool {
        self.running.is_empty() && self.reports.is_empty()
    }

    fn heed(&mut self, hint: Hint) {
        match hint {
            Hint::Anything => self.poll_at = Instant::now(),
            Hint::Enqueued(kind) if self.types.iter().any(|effect_type| *effect_type.kind == *kind) => {
                self.due.insert((kind.to_string(), EffectState::Pending), Instant::now());
            }
            Hint::Enqueued(_) => {}
        }
    }

    /// The lane goes along to the thread that a turn needs, and comes back unless the runtime is stopping.
    async fn step(mut self, may_claim: bool) -> Option<(Self, Result<bool>)> {
        let blocks = self.shared.db.dialect().blocks_in_groups();
        where_it_may_block(blocks, async move {
            let stepped = self.take_turn(may_claim).await;
            (self, stepped)
        })
        .await
    }

    /// Takes a turn if there is anything to do, and returns whether there was.
    async fn take_turn(&mut self, may_claim: bool) -> Result<bool> {
        while let Some(Ok(ended)) = self.tasks.try_join_next() {
            self.absorb(ended);
        }
        if self.poll_at <= Instant::now() {
            self.poll().await?;
        }
        let now = Instant::now();
        if may_claim && self.circuit.start_probe(now) {
            self.probe();
        }
        // Each type gets to go first in turn.
        self.types.rotate_left(1);
        let (renewing, checking) =
            (self.renew_at <= now, self.circuit.is_open() && self.stall_check_at <= now);
        let turn = self.plan(now, may_claim, renewing, checking);
        let mut taken = Taken::default();
        let worth_taking = !turn.is_empty();
        if worth_taking && let Err(error) = turn.take(&self.shared, Purpose::Group, &mut taken).await {
            // The claims may have committed. Saying that they were never sent spares them the doubt.
            let unsent = |job: Job| job.claim.unsent("the database did not confirm the claim");
            self.reports.extend(taken.jobs.into_iter().map(unsent));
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
        self.start(taken, now);
        Ok(worth_taking)
    }

    fn plan(&self, now: Instant, may_claim: bool, renewing: bool, checking: bool) -> Turn<'_> {
        let claims = || self.running.values().map(|(claim, _)| claim);
        let sending = || claims().filter(|claim| claim.errand == Errand::Send);
        // Half at a time, so that one half is at the provider while the other is at the database.
        let share = (self.concurrency / 2).max(SMALLEST_SHARE);
        let room = share.min(self.concurrency - self.running.len());
        let calls = if may_claim { self.rate.allowance(now).min(room) } else { 0 };
        let sends = calls.min(self.circuit.allowance(sending().count(), now));
        // An ordered effect that has ended may let the next one go in this very turn.
        let unblocks = self.reports.iter().any(|report| report.claim.ordered);
        let mut due = Vec::new();
        for (state, room) in [
            (EffectState::Sending, may_claim),
            (EffectState::Unknown, calls > 0),
            (EffectState::Pending, sends > 0),
        ] {
            let is_due = |effect_type: &&Arc<EffectType>| {
                let seen = self.due.get(&(effect_type.kind.clone(), state)).is_some_and(|at| *at <= now);
                room && (seen || (unblocks && state == EffectState::Pending))
            };
            due.extend(self.types.iter().filter(is_due).map(|effect_type| (effect_type, state)));
        }
        Turn {
            reports: &self.reports,
            renewals: sending().filter(|_| renewing).collect(),
            due,
            stalled: if checking { &self.types } else { &[] },
            calls,
            sends,
            trial: self.circuit.is_open(),
        }
    }

    fn start(&mut self, taken: Taken, now: Instant) {
        for entry in &taken.exhausted {
            self.due.remove(entry);
        }
        for job in taken.jobs {
            let trial = job.claim.errand == Errand::Send && self.circuit.start_send();
            self.rate.spend(now);
            self.calls_made += 1;
            self.running.insert(job.claim.call.token, (job.claim.clone(), trial));
            self.tasks.spawn(job.run().map(|report| Ended::Call(Box::new(report))));
        }
    }

    fn absorb(&mut self, ended: Ended) {
        let now = Instant::now();
        let mut report = match ended {
            Ended::Call(report) => *report,
            Ended::Probe(up) => return self.circuit.end_probe(up, now),
        };
        let Report { claim, outcome, .. } = &report;
        let trial = self.running.remove(&claim.call.token).is_some_and(|(_, trial)| trial);
        if claim.errand == Errand::Send && (trial || !report.unsent) {
            let was_open = self.circuit.is_open();
            let keyed = claim.effect_type.policy.key_ttl.is_some();
            let (verdict, retry_after) = (outcome.verdict, outcome.retry_after);
            self.circuit.end_send(Sample { effect: claim.effect, verdict, keyed, trial, retry_after }, now);
            match (was_open, self.circuit.is_open()) {
                (false, true) => {
                    tracing::warn!(provider = self.name, error = outcome.error, "the circuit opened")
                }
                (true, false) => tracing::info!(provider = self.name, "the circuit closed"),
                _ => {}
            }
            // What may have been applied with no key counts all the same, or repeats would have no bound.
            report.counts &= !self.circuit.is_open() || (verdict == Verdict::Unknown && !keyed);
        }
        self.reports.push(report);
    }

    fn probe(&mut self) {
        let keyless = self.types.iter().find(|effect_type| effect_type.policy.key_ttl.is_none()).cloned();
        let Some(effect_type) = keyless else { return };
        self.tasks.spawn(async move {
            let probing = AssertUnwindSafe(async { effect_type.provider.probe().await }).catch_unwind();
            Ended::Probe(matches!(timeout(effect_type.policy.timeout, probing).await, Ok(Ok(true))))
        });
    }

    async fn poll(&mut self) -> Result<()> {
        let kinds: Vec<&str> = self.types.iter().map(|effect_type| effect_type.kind.as_str()).collect();
        let next = queue::next_due(self.shared.db.session(Purpose::Read).await?.connection(), &kinds).await?;
        let now = Instant::now();
        self.due = next.into_iter().map(|(kind, state, wait)| ((kind, state), now + bounded(wait))).collect();
        self.poll_at = now + POLL_INTERVAL;
        metrics::gauge!("onceward_circuit_open", "provider" => self.name.clone())
            .set(u8::from(self.circuit.is_open()));
        Ok(())
    }

    fn next_wake(&self) -> Instant {
        let now = Instant::now();
        let later = self.due.values().copied().chain([self.rate.next_free()]).filter(|at| now < *at);
        later.fold(self.poll_at.min(self.renew_at), Instant::min)
    }
}

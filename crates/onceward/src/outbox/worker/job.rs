//! One claimed call to a provider, from the claim to its report.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use tokio::time::Instant;

use super::settings::EffectType;
use super::shared::Shared;
use crate::boundary;
use crate::model::effect::{Call, Finding, Frozen, Identity, Moment, Outcome, OutcomeKind, Progress};
use crate::model::text::{self, MAX_MESSAGE};
use crate::model::token::Token;
use crate::model::trace::Trace;
use crate::outbox::provider::{Attempt, Lease};
use crate::store::operations::LockedEffect;

/// Extra time after the timeout, so that a provider can report whether it timed out before or after sending.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// How the error of a send that never started begins.
pub(super) const NOT_SENT: &str = "not sent: ";

/// What a claimed call does.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum CallKind {
    Send,
    LookUp,
}

impl CallKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Send => "send",
            Self::LookUp => "lookup",
        }
    }
}

/// A call that this worker has the right to make, and the effect that it is for.
#[derive(Clone, Debug)]
pub(super) struct ClaimedCall {
    pub effect: i64,
    pub effect_type: Arc<EffectType>,
    pub kind: CallKind,
    pub call: Call,
    pub lease: Lease,
    pub ordered: bool,
    /// Whether a key protects a repeat.
    pub keyed: bool,
}

#[derive(Debug)]
pub(super) struct Job {
    pub claim: ClaimedCall,
    pub attempt: Attempt,
    /// The effect as its claim stored it.
    pub claimed: Progress,
}

#[derive(Debug)]
pub(super) struct Report {
    pub claim: ClaimedCall,
    pub outcome: Outcome,
    /// The provider was not called, and the claim may never have been written.
    pub unsent: bool,
    /// Whether a failure uses up an attempt.
    pub counts: bool,
    /// If a send was applied, the effect as it was stored by its claim.
    pub applied: Option<(Arc<Identity>, Progress)>,
}

impl Job {
    /// Claims `effect` for a call of this kind, with a lease counted from `asked_at`. `None` if the call cannot be
    /// made, in which case the effect is stopped.
    pub fn claim(
        shared: &Shared,
        effect_type: &Arc<EffectType>,
        effect: &mut LockedEffect,
        kind: CallKind,
        at: Moment<'_>,
        asked_at: Instant,
    ) -> Option<Self> {
        let LockedEffect { identity, progress, .. } = effect;
        let lease = Lease::until(asked_at + shared.lease);
        let keyed_at = progress.frozen.as_ref().and_then(|frozen| frozen.keyed_at);
        let mut attempt = Attempt {
            identity: Arc::clone(identity),
            key: shared.provider_key(identity, progress),
            generation: progress.generation,
            number: progress.attempts + u32::from(kind == CallKind::Send),
            in_doubt: progress.doubt.is_some(),
            prepared: progress.frozen.as_ref().map_or_else(Bytes::new, |frozen| frozen.request.clone()),
            timeout: at.policy.timeout,
            lease: lease.clone(),
            key_age: (at.now.since(keyed_at.unwrap_or(at.now)), asked_at),
            write_by: progress
                .doubt
                .filter(|_| kind == CallKind::Send)
                .and_then(|_| asked_at.checked_add(at.policy.timeout)),
        };
        // A provider in this process makes this check itself, as it sends.
        if effect_type.is_remote && attempt.in_doubt && effect_type.provider.readdress(&attempt).is_some() {
            progress.leave_to_an_operator(
                "its type has moved to another provider, which cannot know of its last call",
                at,
            );
            return None;
        }
        let call = match kind {
            CallKind::LookUp => progress.start_lookup(Token::random(), shared.lease, at),
            CallKind::Send => {
                let freezing = AssertUnwindSafe(|| freeze(effect_type, &mut attempt, progress, at));
                let panicked = |_| Err("the provider's code panicked while preparing it".to_owned());
                match catch_unwind(freezing).unwrap_or_else(panicked) {
                    Ok(frozen) => progress.start_send(frozen, Token::random(), shared.lease, at),
                    Err(why) => {
                        progress.stop(&text::storable(&why, MAX_MESSAGE), at);
                        return None;
                    }
                }
            }
        };
        let claimed = progress.clone();
        Some(Self { claim: ClaimedCall::new(effect_type, effect, kind, call, lease), attempt, claimed })
    }

    /// Calls the provider. Always returns a report, even if the provider panics or hangs.
    pub async fn run(self) -> Report {
        let Self { claim, attempt, claimed } = self;
        if !attempt.holds_lease() {
            return claim.unsent("its lease ran out before it could start");
        }
        let provider = &claim.effect_type.provider;
        let started = Instant::now();
        let calling = AssertUnwindSafe(async {
            match claim.kind {
                CallKind::Send => provider.send(&attempt).await.weighed(attempt.in_doubt),
                CallKind::LookUp => provider.look_up(&attempt).await.0,
            }
        });
        let outcome = match tokio::time::timeout(attempt.timeout + GRACE, calling.catch_unwind()).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_panic)) => Outcome::unknown("the provider's code panicked"),
            Err(_) => Outcome::unknown(format_args!("there was no outcome within {:?}", attempt.timeout)),
        };
        boundary::pass(match claim.kind {
            CallKind::Send => "effect.sent",
            CallKind::LookUp => "lookup.answered",
        });
        claim.record_duration(started.elapsed());
        let (key, error) = (&attempt.key, &outcome.error);
        let trace_id = || attempt.identity.trace.as_ref().and_then(Trace::id);
        match (claim.kind, outcome.kind) {
            (CallKind::Send, kind) if kind != OutcomeKind::Applied => {
                tracing::info!(key, trace_id = trace_id(), outcome = kind.as_str(), "a call did not succeed");
            }
            (call, kind) => {
                tracing::debug!(key, trace_id = trace_id(), ?call, outcome = kind.as_str(), error)
            }
        }
        let is_applied = claim.kind == CallKind::Send && outcome.kind == OutcomeKind::Applied;
        let applied = is_applied.then_some((attempt.identity, claimed));
        Report { applied, ..claim.ended(outcome) }
    }
}

/// The key and request for this send, and for every later send of its generation.
fn freeze(
    effect_type: &EffectType,
    attempt: &mut Attempt,
    progress: &Progress,
    at: Moment<'_>,
) -> Result<Frozen, String> {
    let provider = &effect_type.provider;
    if let Some(frozen) = &progress.frozen {
        if let Some(request) = progress.doubt.is_none().then(|| provider.readdress(attempt)).flatten() {
            attempt.prepared = request.into();
        }
        return Ok(Frozen { request: attempt.prepared.clone(), ..frozen.clone() });
    }
    if attempt.identity.payload.is_none() {
        return Err("its payload has been cleared".to_owned());
    }
    attempt.prepared = provider.prepare(attempt)?.into();
    let keyed_at = (at.policy.key_ttl.is_some() && provider.takes_key(attempt)).then_some(at.now);
    Ok(Frozen { key: attempt.key.clone(), request: attempt.prepared.clone(), keyed_at })
}

impl ClaimedCall {
    pub fn new(
        effect_type: &Arc<EffectType>,
        effect: &LockedEffect,
        kind: CallKind,
        call: Call,
        lease: Lease,
    ) -> Self {
        Self {
            effect: effect.identity.id,
            effect_type: Arc::clone(effect_type),
            kind,
            call,
            lease,
            ordered: effect.identity.ordering_key.is_some(),
            keyed: effect.progress.frozen.as_ref().is_some_and(|frozen| frozen.keyed_at.is_some()),
        }
    }

    pub fn record_duration(&self, took: Duration) {
        let provider = self.effect_type.provider_name.clone();
        metrics::histogram!("onceward_provider_call_duration_seconds", "provider" => provider).record(took);
    }

    pub fn ended(self, outcome: Outcome) -> Report {
        Report { claim: self, outcome, unsent: false, counts: true, applied: None }
    }

    pub fn unsent(self, why: &str) -> Report {
        let outcome = match self.kind {
            CallKind::Send => Outcome::not_applied(format_args!("{NOT_SENT}{why}")),
            CallKind::LookUp => Finding::inconclusive(why).0,
        };
        Report { claim: self, outcome, unsent: true, counts: false, applied: None }
    }
}

impl Report {
    pub fn apply(&self, effect: &mut LockedEffect, at: Moment<'_>) {
        let Self { claim: ClaimedCall { call, kind, .. }, outcome, unsent, counts, .. } = self;
        if *unsent && effect.progress.token != Some(call.token) {
            return;
        }
        match kind {
            CallKind::LookUp => effect.progress.end_lookup(*call, outcome, at),
            CallKind::Send => {
                effect.progress.end_send(*call, outcome, *counts, at);
                effect.attempts.push((*call, outcome.clone()));
            }
        }
    }
}

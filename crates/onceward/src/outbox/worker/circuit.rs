//! A circuit breaker: while calls keep failing, effects wait without using attempts.

use std::time::Duration;

use tokio::time::Instant;

use super::settings::Flow;
use crate::model::effect::OutcomeKind;

const MAX_COOLDOWN: Duration = Duration::from_secs(30);
/// The longest cooldown after a trial that left a keyless effect in doubt. Each such trial costs a lookup or an
/// operator's time.
const MAX_COOLDOWN_AFTER_DOUBT: Duration = Duration::from_secs(30 * 60);
/// A probe can be wrong, and must not stop a healthy provider for ever.
const MAX_WAIT_FOR_PROBE: Duration = Duration::from_secs(30 * 60);

#[derive(Debug)]
pub(super) struct Circuit {
    flow: Flow,
    /// Whether some effects have no key, so that a trial needs a probe first.
    probes: bool,
    state: State,
}

#[derive(Debug)]
enum State {
    Closed {
        /// The most sends at a time. It rises by one with each success, so a provider that has just recovered is not
        /// flooded.
        limit: usize,
        /// The subject of the first failure in the current series of failures, and the length of the series.
        failing: Option<(i64, u32)>,
    },
    Open(Open),
}

#[derive(Debug)]
struct Open {
    /// When the circuit opened, or an operator last asked for a trial.
    since: Instant,
    cooldown: Duration,
    /// `None` while the trial is under way.
    trial_at: Option<Instant>,
    /// `None` while a probe is under way.
    probe_at: Option<Instant>,
    last_probe: Option<bool>,
}

/// How a send ended, as far as the provider's health goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    /// The effect's id or, for a provider's own circuit, the type's number. Failures of a single subject never open a
    /// circuit.
    pub subject: i64,
    pub kind: OutcomeKind,
    pub provider_is_healthy: bool,
    pub keyed: bool,
    pub trial: bool,
    pub retry_after: Option<Duration>,
}

impl Circuit {
    pub fn new(flow: Flow, probes: bool) -> Self {
        Self { flow, probes, state: State::Closed { limit: flow.concurrency, failing: None } }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open(_))
    }

    /// How many more sends may start.
    pub fn allowance(&self, sending: usize, now: Instant) -> usize {
        match &self.state {
            State::Closed { limit, .. } => limit.saturating_sub(sending),
            State::Open(open) => {
                let cleared = !self.probes || open.last_probe == Some(true);
                let wait = if cleared { Duration::ZERO } else { MAX_WAIT_FOR_PROBE };
                usize::from(open.trial_at.is_some_and(|at| at + wait <= now))
            }
        }
    }

    /// Notes that a send has started, and returns whether it is the trial.
    pub fn start_send(&mut self) -> bool {
        let State::Open(open) = &mut self.state else { return false };
        open.trial_at.take().is_some()
    }

    /// Whether a probe is due. If so, it is marked as started.
    pub fn start_probe(&mut self, now: Instant) -> bool {
        let State::Open(open) = &mut self.state else { return false };
        self.probes && open.probe_at.take_if(|at| *at <= now).is_some()
    }

    pub fn end_probe(&mut self, up: bool, now: Instant) {
        let State::Open(open) = &mut self.state else { return };
        if up && open.last_probe == Some(false) {
            // The provider has just come back up, so start a trial at once.
            open.trial_at = open.trial_at.map(|_| now);
        }
        open.last_probe = Some(up);
        open.probe_at = Some(now + self.flow.circuit_cooldown);
    }

    /// Allows a trial at once, with no probe, if `asked_at` is after the circuit opened. Returns whether it did.
    pub fn allow_trial(&mut self, asked_at: Instant, now: Instant) -> bool {
        let State::Open(open) = &mut self.state else { return false };
        let is_new = open.since < asked_at && open.trial_at.is_some();
        if is_new {
            (open.since, open.cooldown) = (now, self.flow.circuit_cooldown);
            (open.trial_at, open.last_probe) = (Some(now), Some(true));
            open.probe_at = open.probe_at.map(|_| now + open.cooldown);
        }
        is_new
    }

    pub fn end_send(&mut self, sample: Sample, now: Instant) {
        self.probes |= !sample.keyed;
        let Flow { concurrency, circuit_failures, circuit_cooldown, .. } = self.flow;
        // One recipient's hour-long Retry-After must not stop the whole provider.
        let asked_for = sample.retry_after.unwrap_or_default().min(MAX_COOLDOWN);
        let trial_after = |cooldown: Duration| Some(now + cooldown.max(asked_for));
        match &mut self.state {
            State::Closed { limit, failing } if sample.provider_is_healthy => {
                (*limit, *failing) = (concurrency.min(*limit + 1), None)
            }
            State::Open(_) if sample.provider_is_healthy => {
                self.state = State::Closed { limit: 1, failing: None }
            }
            State::Closed { failing, .. } => {
                let (first, failures) = failing.get_or_insert((sample.subject, 0));
                *failures += 1;
                // If only one effect or one type keeps failing, the fault is probably its own and not the provider's.
                if circuit_failures > 0 && *failures >= circuit_failures && *first != sample.subject {
                    let (cooldown, probe_at) = (circuit_cooldown, Some(now + circuit_cooldown));
                    self.state = State::Open(Open {
                        since: now,
                        cooldown,
                        trial_at: trial_after(cooldown),
                        probe_at,
                        last_probe: None,
                    });
                }
            }
            State::Open(open) if sample.trial => {
                open.cooldown = match (sample.kind, sample.keyed) {
                    (OutcomeKind::Unknown, false) => (open.cooldown * 4).min(MAX_COOLDOWN_AFTER_DOUBT),
                    _ => (open.cooldown * 2).min(MAX_COOLDOWN),
                }
                .max(circuit_cooldown);
                (open.trial_at, open.last_probe) = (trial_after(open.cooldown), None);
            }
            State::Open(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn sample(subject: i64, kind: OutcomeKind, trial: bool) -> Sample {
        Sample {
            subject,
            kind,
            provider_is_healthy: kind == OutcomeKind::Applied,
            keyed: false,
            trial,
            retry_after: None,
        }
    }

    fn opened(now: Instant) -> Circuit {
        let mut circuit = Circuit::new(Flow::default(), true);
        (0..5).for_each(|effect| circuit.end_send(sample(effect, OutcomeKind::Unknown, false), now));
        assert!(circuit.is_open());
        circuit
    }

    /// The trials that a two-hour outage costs, when probes answer `probe`.
    fn trials_in_an_outage(probe: bool) -> usize {
        let start = Instant::now();
        let mut circuit = opened(start);
        let mut trials = 0;
        for now in (0..7200).map(|second| start + second * SECOND) {
            if circuit.start_probe(now) {
                circuit.end_probe(probe, now);
            }
            if circuit.allowance(0, now) == 1 && circuit.start_send() {
                circuit.end_send(sample(9, OutcomeKind::Unknown, true), now);
                trials += 1;
            }
        }
        trials
    }

    #[test]
    fn an_outage_puts_few_keyless_effects_in_doubt() {
        assert_eq!(trials_in_an_outage(true), 9);
    }

    #[test]
    fn a_failing_probe_holds_trials_back_but_not_for_ever() {
        assert_eq!(trials_in_an_outage(false), 3);
    }

    #[test]
    fn only_a_resume_since_it_opened_brings_the_trial_forward_and_only_once() {
        let start = Instant::now() + SECOND;
        let (mut circuit, now) = (opened(start), start + SECOND / 2);
        assert!(!circuit.allow_trial(start - SECOND, now) && circuit.allowance(0, now) == 0);
        assert!(circuit.allow_trial(now, now) && circuit.allowance(0, now) == 1);
        assert!(circuit.start_send());
        circuit.end_send(sample(9, OutcomeKind::Unknown, true), now);
        assert!(!circuit.allow_trial(now, now) && circuit.allowance(0, now) == 0);
    }

    #[test]
    fn one_failing_effect_does_not_open_it() {
        let mut circuit = Circuit::new(Flow::default(), true);
        (0..20).for_each(|_| circuit.end_send(sample(1, OutcomeKind::NotApplied, false), Instant::now()));
        assert!(!circuit.is_open());
    }

    #[test]
    fn it_starts_slowly_after_closing() {
        let now = Instant::now();
        let mut circuit = opened(now);
        let allowances = [(); 3].map(|()| {
            circuit.end_send(sample(1, OutcomeKind::Applied, false), now);
            circuit.allowance(0, now)
        });
        assert_eq!(allowances, [1, 2, 3]);
    }
}

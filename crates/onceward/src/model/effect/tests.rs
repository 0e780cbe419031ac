//! Scenarios for the decision functions, in virtual time.

use std::time::Duration;

use super::EffectState::{Cancelled, Failed, Partial, Pending, Sending, Succeeded, Unknown};
use super::*;
use crate::model::request::OnUnknown;
use crate::model::retry::Retry;
use crate::model::time::Time;
use crate::model::token::Token;

const SECOND: Duration = Duration::from_secs(1);
const LEASE: Duration = Duration::from_secs(5);

struct Story {
    policy: Policy,
    effect: Progress,
    now: Time,
}

/// Three attempts, each of at most ten seconds.
fn bare() -> Story {
    let policy = Policy { retry: Retry::new(3, SECOND, SECOND), timeout: 10 * SECOND, ..Policy::default() };
    Story { policy, effect: Progress::new(Time(0)), now: Time(0) }
}

/// The key window is 80 seconds.
fn keyed() -> Story {
    bare().with(|policy| policy.key_ttl = Some(100 * SECOND))
}

fn looked_up() -> Story {
    bare().with(|policy| policy.lookup = Some(LookupRule { after: 30 * SECOND, by_key: false }))
}

impl Story {
    fn with(mut self, change: impl FnOnce(&mut Policy)) -> Self {
        change(&mut self.policy);
        self
    }

    fn decide<T>(&mut self, decision: impl FnOnce(&mut Progress, Moment<'_>) -> T) -> T {
        decision(&mut self.effect, Moment { policy: &self.policy, now: self.now, jitter: 1.0 })
    }

    fn come_due(&mut self) -> Due {
        self.now = self.now.max(self.effect.due_at.expect("nothing is scheduled"));
        self.decide(Progress::come_due)
    }

    fn start(&mut self) -> Call {
        assert!(matches!(self.come_due(), Due::Send), "{:?}", self.effect);
        let keyed_at = self.policy.key_ttl.map(|_| self.now);
        let first = Frozen { key: "k".into(), request: Default::default(), keyed_at };
        let frozen = self.effect.frozen.clone().unwrap_or(first);
        self.decide(|effect, at| effect.start_send(frozen, Token::random(), LEASE, at))
    }

    fn end(&mut self, call: Call, outcome: Outcome) -> EffectState {
        self.decide(|effect, at| effect.end_send(call, &outcome, true, at));
        self.effect.state
    }

    fn send(&mut self, outcome: Outcome) -> EffectState {
        let call = self.start();
        self.end(call, outcome)
    }

    fn look_up(&mut self, finding: Finding) -> EffectState {
        assert!(matches!(self.come_due(), Due::LookUp), "{:?}", self.effect);
        self.look_up_now(finding)
    }

    fn look_up_now(&mut self, finding: Finding) -> EffectState {
        self.decide(|effect, at| {
            let call = effect.start_lookup(Token::random(), LEASE, at);
            effect.end_lookup(call, &finding.0, at);
            effect.state
        })
    }

    fn act(&mut self, action: Action) -> Option<EffectState> {
        self.decide(|effect, at| effect.act(&action, at).ok().map(|()| effect.state))
    }

    fn lapse(&mut self) -> Call {
        let call = self.start();
        assert!(matches!(self.come_due(), Due::Lapsed(..)));
        call
    }
}

fn down() -> Outcome {
    Outcome::not_applied("down")
}

fn timeout() -> Outcome {
    Outcome::unknown("timeout")
}

fn refusal() -> Outcome {
    Outcome::refused("no")
}

fn not_applied(as_of: Option<i64>) -> Action {
    Action::ResolveNotApplied { as_of: as_of.map(Time) }
}

#[test]
fn a_series_of_outcomes_ends_in_the_right_state() {
    let repeat = || bare().with(|policy| policy.on_unknown = OnUnknown::Repeat);
    let table = [
        (bare(), vec![down(), Outcome::applied()], Succeeded),
        (bare(), vec![refusal()], Failed),
        (bare(), vec![down(), down(), down()], Failed),
        (bare(), vec![timeout()], Unknown),
        (keyed(), vec![timeout(), Outcome::applied()], Succeeded),
        (keyed(), vec![timeout(), refusal()], Unknown),
        (keyed(), vec![timeout(), down(), down(), down(), down()], Pending),
        (keyed(), vec![timeout().key_spent()], Unknown),
        (repeat(), vec![timeout(), timeout()], Pending),
        (repeat(), vec![timeout(), down(), down()], Unknown),
    ];
    for (row, (mut story, outcomes, expected)) in table.into_iter().enumerate() {
        let end = outcomes.into_iter().map(|outcome| story.send(outcome)).last();
        assert_eq!(end, Some(expected), "row {row}");
    }
}

#[test]
fn doubt_is_not_sent_again_once_the_key_window_has_closed() {
    for (seconds, expected) in [(79, Pending), (80, Unknown)] {
        let mut story = keyed();
        story.send(timeout());
        story.now = Time(seconds * 1000);
        story.come_due();
        assert_eq!(story.effect.state, expected);
    }
}

#[test]
fn keys_that_were_configured_later_do_not_cover_a_send_that_had_none() {
    let mut story = bare();
    let call = story.start();
    story.policy = keyed().policy;
    assert_eq!(story.end(call, timeout()), Unknown);
}

#[test]
fn retry_after_outweighs_a_shorter_backoff() {
    let mut story = bare();
    story.send(down().retry_after(60 * SECOND));
    assert_eq!(story.effect.due_at, Some(Time(60_000)));
}

#[test]
fn a_late_report_settles_a_lapsed_call() {
    for (outcome, expected) in
        [(Outcome::applied(), Succeeded), (down(), Pending), (refusal(), Failed), (timeout(), Unknown)]
    {
        let mut story = bare();
        let call = story.lapse();
        assert_eq!(story.effect.state, Unknown);
        assert_eq!(story.end(call, outcome), expected);
    }
}

#[test]
fn a_late_refusal_does_not_clear_an_earlier_attempts_doubt() {
    let mut story = keyed();
    story.send(timeout());
    let call = story.lapse();
    story.end(call, refusal());
    assert!(story.effect.doubt.is_some());
}

#[test]
fn a_replaced_worker_cannot_fail_the_next_call() {
    let mut story = keyed();
    let stale = story.lapse();
    story.start();
    assert_eq!(story.end(stale, refusal()), Sending);
}

#[test]
fn a_late_report_overturns_a_wrong_resolution() {
    for (outcome, expected) in [(Outcome::applied(), Succeeded), (timeout(), Unknown)] {
        let mut story = bare();
        let call = story.lapse();
        story.act(Action::Cancel);
        story.now = Time(10_000);
        assert_eq!(story.act(not_applied(None)), Some(Cancelled));
        assert_eq!(story.end(call, outcome), expected);
    }
}

#[test]
fn only_found_and_absent_settle_a_lookup() {
    let mut story = looked_up();
    story.send(timeout());
    assert_eq!(story.look_up_now(Finding::absent()), Unknown, "too early to believe");
    assert_eq!(story.look_up(Finding::inconclusive("404")), Unknown);
    assert_eq!(story.look_up(Finding::absent()), Pending);
    story.send(timeout());
    assert_eq!(story.look_up(Finding::found()), Succeeded);
}

#[test]
fn a_dead_workers_call_gets_its_whole_timeout_before_the_lookup() {
    let mut story = looked_up();
    story.lapse();
    assert_eq!(story.effect.due_at, Some(Time(40_000)));
}

#[test]
fn so_does_a_call_whose_link_broke_at_once_even_if_version_1_recorded_it() {
    let mut story = looked_up();
    story.send(timeout());
    assert_eq!(story.effect.due_at, Some(Time(40_000)));
    story.effect.doubt.as_mut().unwrap().until = Time(0);
    story.now = Time(39_999);
    assert_eq!(story.look_up_now(Finding::absent()), Unknown);
}

#[test]
fn not_applied_needs_records_from_after_the_timeout() {
    let mut story = bare();
    story.send(timeout());
    story.now = Time(9_999);
    assert_eq!([story.act(not_applied(None)), story.act(not_applied(Some(10_000)))], [None, None]);
    story.now = Time(10_000);
    assert_eq!([story.act(not_applied(Some(9_999))), story.act(not_applied(None))], [None, Some(Pending)]);
}

#[test]
fn applied_settles_a_call_that_is_still_under_way_and_nothing_that_was_never_sent() {
    let applied = || Action::ResolveApplied(Outcome::applied());
    let mut story = bare();
    assert_eq!(story.act(applied()), None);
    let call = story.start();
    assert_eq!(story.act(applied()), Some(Succeeded));
    assert_eq!(story.end(call, timeout()), Succeeded);
}

#[test]
fn a_partial_effect_waits_for_an_operator_and_is_never_sent_again_by_mistake() {
    let mut story = keyed();
    assert_eq!(story.send(Outcome::partial("1 of 3 rows were refused")), Partial);
    assert_eq!(story.effect.due_at, None);
    assert_eq!([Action::Retry, Action::Cancel, not_applied(None)].map(|action| story.act(action)), [None; 3]);
    assert_eq!(story.act(Action::ResolveApplied(Outcome::applied())), Some(Succeeded));
    assert!(story.effect.last_error.is_some());
}

#[test]
fn a_replay_proves_something_only_after_doubt() {
    let replay = |was_in_doubt| Outcome::applied().replayed().weighed(was_in_doubt);
    assert_eq!(keyed().send(replay(true)), Succeeded);
    let mut story = keyed().with(|policy| policy.lookup = looked_up().policy.lookup);
    assert_eq!((story.send(replay(false)), story.effect.due_at), (Unknown, None));
    story.now = story.now + 10 * SECOND;
    assert_eq!(story.act(not_applied(None)), Some(Failed));
}

#[test]
fn absence_fails_an_effect_whose_key_only_replays_an_error() {
    let mut story = looked_up();
    story.send(timeout().key_spent());
    assert_eq!(story.look_up(Finding::absent()), Failed);
}

#[test]
fn cancelling_and_expiry_do_not_hide_doubt() {
    assert_eq!(bare().act(Action::Cancel), Some(Cancelled));
    let mut story = keyed();
    story.send(timeout());
    assert_eq!(story.act(Action::Cancel), Some(Unknown));

    for (first, expected) in [(down(), Failed), (timeout(), Unknown)] {
        let mut story = keyed().with(|policy| policy.expires_after = Some(SECOND));
        story.send(first);
        story.come_due();
        assert_eq!(story.effect.state, expected);
    }
}

#[test]
fn a_resend_happens_once_and_never_for_money() {
    let resend = || Action::Resend { generation: 1 };
    let mut story = bare();
    story.send(Outcome::applied());
    assert_eq!(story.act(resend()), Some(Pending));
    story.send(Outcome::applied());
    assert_eq!(story.act(resend()), None);

    let mut story = bare().with(|policy| policy.money = true);
    story.send(Outcome::applied());
    assert_eq!(story.act(resend()), None);
}

#[test]
fn a_forced_generation_keeps_earlier_doubt_and_needs_a_lookup_by_key() {
    for second in [refusal(), timeout()] {
        let mut story = looked_up();
        story.send(timeout());
        story.act(Action::Resend { generation: 1 });
        assert_eq!(story.send(second), Unknown);
        assert_eq!(story.effect.due_at, None);
    }
}

#[test]
fn a_retry_is_a_fresh_generation() {
    let mut story = bare();
    assert_eq!(story.act(Action::Retry), None);
    story.send(refusal());
    assert_eq!(story.act(Action::Retry), Some(Pending));
    assert_eq!((story.effect.generation, story.effect.failures, &story.effect.frozen), (2, 0, &None));
}

#[test]
fn no_lookup_settles_what_the_provider_has_not_decided() {
    let mut story = looked_up().with(|policy| policy.key_ttl = Some(100 * SECOND));
    story.send(timeout());
    assert_eq!(story.send(Outcome::undecided("it waits for the payer")), EffectState::Unknown);
    assert_eq!((story.effect.due_at, story.effect.settled_at(&story.policy)), (None, None));
}

#[test]
fn a_refusal_of_the_only_call_reopens_what_was_taken_for_applied() {
    let mut story = bare();
    let call = story.start();
    story.act(Action::ResolveApplied(Outcome::applied()));
    assert_eq!(story.end(call, refusal()), EffectState::Unknown);
}

#[test]
fn a_forced_resend_does_not_shorten_the_wait_for_the_call_before_it() {
    let mut story = bare();
    story.send(timeout());
    story.act(Action::Resend { generation: 1 });
    assert_eq!((story.send(refusal()), story.act(not_applied(None))), (EffectState::Unknown, None));
    story.now = story.now + 10 * SECOND;
    assert_eq!(story.act(not_applied(None)), Some(EffectState::Pending));
}

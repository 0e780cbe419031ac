//! A node that is serving a request. It combines the decisions as `requests/{admit,lease,run}.rs` do.

use super::store::{Body, KeyChange, Store};
use super::upstream::Upstream;
use super::{Requests, Route, TIMEOUT, Without};
use crate::model::checks::{NOW, TICK, age, ago};
use crate::model::request::{Decision, judge};
use crate::model::time::Time;
use crate::model::token::Token;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Node {
    /// The token for the node's next write: its own, or that of the record that its claim lost to.
    pub token: Token,
    phase: Phase,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Phase {
    /// Only without a unique key: the node has seen that the key is free.
    ToInsert(Body),
    /// The flag is true until the first tick after the claim.
    Claimed(Body, bool),
    /// Holds the request's deadline.
    Running(Body, Time),
    Ending(KeyChange),
    /// Holds the write to make if the request is absent.
    LookingUp(KeyChange),
    TakingOver(KeyChange),
    /// The request that the client sent, and the request whose answer was replayed.
    Replayed(Body, Body),
}

/// A node's next step. Taking no step models a freeze of any length.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Move {
    Renew,
    /// The next step of the current phase. The node keeps its last write, and may repeat it, as after a lost reply.
    GoOn,
    Call(Fate),
    /// The node crashes, or has finished. The client may retry.
    Vanish,
}

/// What becomes of a call to the upstream.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Fate {
    Answered,
    /// The connection breaks, and the upstream may run the request now, a little later, or never.
    Lingers,
    NotRun,
}

impl Node {
    /// A request arrives and claims the key. `None` if the request gets an error at once.
    pub fn admit(model: &Requests, store: &mut Store, body: Body, token: Token) -> Option<Self> {
        let claim = body.claim(model, token);
        let Some(record) = store.record() else {
            if model.lacks(Without::UniqueKey) {
                return Some(Self { token, phase: Phase::ToInsert(body) });
            }
            store.insert(&claim, body);
            return Some(Self { token, phase: Phase::Claimed(body, true) });
        };
        let phase = match judge(&claim, &record, model.policy()) {
            Decision::Replay(answer) => Phase::Replayed(body, Body::of_answer(&answer)),
            Decision::Evict => Phase::TakingOver(store.eviction()),
            Decision::LookUp => Phase::LookingUp(store.eviction()),
            _ => return None,
        };
        Some(Self { token: record.token, phase })
    }

    pub fn moves(&self, model: &Requests) -> Vec<Move> {
        let mut moves = match self.phase {
            Phase::Claimed(..) => vec![Move::Renew, Move::GoOn],
            Phase::Running(..) => vec![Move::Renew, Move::Call(Fate::NotRun)],
            Phase::Replayed(..) => vec![],
            _ => vec![Move::GoOn],
        };
        if self.may_yet_call(model) && matches!(self.phase, Phase::Running(..)) {
            moves.extend([Fate::Answered, Fate::Lingers].map(Move::Call));
        }
        moves.push(Move::Vanish);
        moves
    }

    /// The node afterwards, if it still has the request. `unused` is a token that nobody has.
    pub fn make(
        self,
        step: Move,
        model: &Requests,
        (store, upstream): (&mut Store, &mut Upstream),
        unused: Token,
    ) -> Option<Self> {
        let token = self.token;
        let phase = match (step, self.phase) {
            (Move::Vanish, _) => return None,
            (Move::Renew, phase) => {
                store.write(model, token, KeyChange::Renew);
                phase
            }
            (Move::Call(fate), Phase::Running(body, _)) => {
                Phase::Ending(self.call(model, (store, upstream), body, fate))
            }
            (_, Phase::ToInsert(body)) => {
                store.insert(&body.claim(model, token), body);
                Phase::Claimed(body, true)
            }
            (_, Phase::Claimed(body, is_fresh)) => {
                let starts_at_once = is_fresh && model.route != Route::WithLock;
                match starts_at_once || store.write(model, token, KeyChange::Start) {
                    true => Phase::Running(body, NOW + TIMEOUT),
                    false => Phase::Ending(KeyChange::Release),
                }
            }
            (_, Phase::LookingUp(eviction)) => Phase::TakingOver(
                upstream.ran.first().map_or(eviction, |ran| KeyChange::Settle(*ran, unused)),
            ),
            (_, phase @ (Phase::Ending(write) | Phase::TakingOver(write))) => {
                store.write(model, token, write);
                phase
            }
            (_, phase) => phase,
        };
        Some(Self { token, phase })
    }

    /// Returns the write that records how the call ended.
    fn call(
        &self,
        model: &Requests,
        (store, upstream): (&mut Store, &mut Upstream),
        body: Body,
        fate: Fate,
    ) -> KeyChange {
        match (fate, model.route) {
            (Fate::NotRun, _) | (Fate::Lingers, Route::Transactional) => KeyChange::Release,
            // The work commits only with its answer. The node may not learn that the commit succeeded.
            (Fate::Answered, Route::Transactional) => {
                upstream
                    .ran
                    .extend(store.write(model, self.token, KeyChange::Complete(body)).then_some(body));
                KeyChange::Release
            }
            (Fate::Answered, _) => {
                upstream.ran.push(body);
                KeyChange::Complete(body)
            }
            (Fate::Lingers, _) => {
                upstream.lingering.push(body);
                if model.lacks(Without::StickyDoubt) { KeyChange::Release } else { KeyChange::Abandon }
            }
        }
    }

    /// Whether the node could call the upstream without asking the store again. A transaction needs no deadline.
    pub fn may_yet_call(&self, model: &Requests) -> bool {
        let is_unbounded = model.route == Route::Transactional || model.lacks(Without::DeadlineAtTheWrite);
        match self.phase {
            Phase::Claimed(_, is_fresh) => is_fresh,
            Phase::Running(_, deadline) => NOW <= deadline || is_unbounded,
            _ => false,
        }
    }

    pub fn has_won(&self) -> bool {
        matches!(self.phase, Phase::Claimed(..) | Phase::Running(..) | Phase::Ending(_))
    }

    pub fn is_looking_up(&self) -> bool {
        matches!(self.phase, Phase::LookingUp(_))
    }

    pub fn replayed(&self) -> Option<(Body, Body)> {
        let Phase::Replayed(asked, answered) = self.phase else { return None };
        Some((asked, answered))
    }

    pub fn tokens(&self) -> [Token; 2] {
        let Phase::TakingOver(KeyChange::Settle(_, next)) = self.phase else { return [self.token; 2] };
        [self.token, next]
    }

    pub fn tick(&mut self) {
        match &mut self.phase {
            Phase::Claimed(_, is_fresh) => *is_fresh = false,
            Phase::Running(_, deadline) => age(deadline, ago(TICK)),
            _ => {}
        }
    }
}

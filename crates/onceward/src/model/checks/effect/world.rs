//! The stored effect and all the actors, and the steps that can come next.

use std::time::Duration;

use super::provider::Provider;
use super::workers::{Move, Worker};
use super::{Effects, KEY_TTL, LEASE, LOOKUP_AFTER, TIMEOUT, WORKERS};
use crate::model::checks::{NOW, age, ago, unused_token};
use crate::model::effect::{Action, Due, EffectState, Outcome, Progress};
use crate::model::token::Token;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct World {
    pub effect: Progress,
    /// The workers that have claimed a call.
    pub workers: Vec<Worker>,
    pub provider: Provider,
    orders: u8,
    pub resends: u8,
    pub sends_at_cancel: Option<u32>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Step {
    Tick,
    /// A worker claims the due effect: to send, to look up, or to recover.
    TakeUp,
    Worker(usize, Move),
    ProviderFinishes(usize),
    Operator(Order),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Order {
    Retry,
    Cancel,
    Resend,
    /// Resolves the effect according to what really happened.
    Resolve,
    LookUpNow,
}

impl World {
    pub fn new() -> Self {
        Self {
            effect: Progress::new(NOW),
            workers: Vec::new(),
            provider: Provider::default(),
            orders: 0,
            resends: 0,
            sends_at_cancel: None,
        }
    }

    /// Whether the provider has acted since the last forced resend. The effect's state describes only that period.
    pub fn has_happened(&self) -> bool {
        self.provider.times_done(self.resends) > 0
    }

    pub fn may_have_happened(&self) -> bool {
        self.has_happened()
            || self.provider.lingering.iter().any(|(purpose, _)| purpose.resend == self.resends)
    }

    pub fn steps(&self, model: &Effects, steps: &mut Vec<Step>) {
        // A lookup's start time never stops ageing, so time may pass only until its lease ends and it would be
        // replaced.
        if self.workers.iter().filter_map(Worker::asking_since).all(|since| since > ago(TIMEOUT + LEASE)) {
            steps.push(Step::Tick);
        }
        if self.effect.due_at.is_some_and(|due_at| due_at <= NOW) {
            steps.push(Step::TakeUp);
        }
        for (index, worker) in self.workers.iter().enumerate() {
            steps.extend(worker.moves(model).into_iter().map(|step| Step::Worker(index, step)));
        }
        steps.extend((0..self.provider.lingering.len()).map(Step::ProviderFinishes));
        if self.orders < model.max_orders {
            let orders = [Order::Retry, Order::Cancel, Order::Resend, Order::Resolve, Order::LookUpNow];
            steps.extend(orders.map(Step::Operator));
        }
    }

    /// `None` if the step is not possible after all.
    pub fn after(mut self, model: &Effects, step: Step) -> Option<Self> {
        match step {
            Step::Tick => self.tick(model),
            Step::TakeUp => self.take_up(model),
            Step::Worker(index, step) => {
                let worker = self.workers.remove(index);
                self.workers.extend(worker.make(step, model, &mut self.effect, &mut self.provider));
            }
            Step::ProviderFinishes(index) => self.provider.finish(model, index),
            Step::Operator(order) => self.obey(model, order)?,
        }
        self.save();
        (self.workers.len() <= WORKERS).then_some(self)
    }

    fn take_up(&mut self, model: &Effects) {
        let (token, effect) = (self.new_token(), &mut self.effect);
        match effect.come_due(model.moment()) {
            Due::Send => self.workers.push(Worker::to_send(model, effect, token, self.resends)),
            Due::LookUp => self.workers.push(Worker::to_look_up(model, effect, token)),
            Due::Lapsed(..) | Due::Stopped => {}
        }
    }

    fn obey(&mut self, model: &Effects, order: Order) -> Option<()> {
        self.orders += 1;
        let action = match order {
            Order::Retry => Action::Retry,
            Order::Cancel => Action::Cancel,
            Order::Resend => Action::Resend { generation: self.effect.generation },
            Order::Resolve if self.has_happened() => Action::ResolveApplied(Outcome::applied()),
            Order::Resolve if self.may_have_happened() => return None,
            Order::Resolve => Action::ResolveNotApplied { as_of: None },
            Order::LookUpNow => {
                self.effect
                    .settled_at(&model.policy)
                    .filter(|_| self.effect.state == EffectState::Unknown)?;
                let token = self.new_token();
                self.workers.push(Worker::to_look_up(model, &mut self.effect, token));
                return Some(());
            }
        };
        self.effect.act(&action, model.moment()).ok()?;
        match order {
            Order::Cancel => self.sends_at_cancel = Some(self.effect.attempts),
            Order::Resend => (self.resends, self.sends_at_cancel) = (self.resends + 1, None),
            _ => {}
        }
        Some(())
    }

    fn new_token(&self) -> Token {
        unused_token(self.workers.iter().map(|worker| worker.call.token).chain(self.effect.token))
    }

    fn tick(&mut self, model: &Effects) {
        self.workers.iter_mut().for_each(Worker::tick);
        self.provider.tick(model);
        let is_sending = self.effect.state == EffectState::Sending;
        let Progress { due_at, sent_at, frozen, doubt, .. } = &mut self.effect;
        due_at.iter_mut().for_each(|at| age(at, NOW));
        frozen.iter_mut().flat_map(|frozen| &mut frozen.keyed_at).for_each(|at| age(at, ago(KEY_TTL)));
        let first_lookup = self.workers.iter().filter_map(Worker::asking_since).min().unwrap_or(NOW);
        let settled = NOW.since(first_lookup) + LOOKUP_AFTER;
        doubt.iter_mut().for_each(|doubt| age(&mut doubt.until, ago(settled)));
        sent_at
            .iter_mut()
            .for_each(|at| age(at, ago(TIMEOUT + if is_sending { Duration::ZERO } else { settled })));
    }

    /// Drops what the store drops, and what no decision reads.
    fn save(&mut self) {
        let Progress { state, generation, attempts, forced, .. } = self.effect;
        if state.is_closed() {
            let cancel_asked = state == EffectState::Cancelled;
            self.effect = Progress {
                state,
                generation,
                attempts,
                forced,
                cancel_asked,
                due_at: None,
                ..Progress::new(NOW)
            };
        }
        self.effect.last_error = None;
        self.effect.timeout = Duration::ZERO;
        self.effect.sent_at.take_if(|_| state != EffectState::Sending && self.effect.doubt.is_none());
        self.workers.sort_by_key(|worker| worker.call.token.0);
    }
}

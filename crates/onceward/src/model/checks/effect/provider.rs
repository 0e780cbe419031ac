//! The simulated provider. Its journal records what really happened.

use super::{Effects, KEY_TTL, LOOKUP_AFTER, TIMEOUT, Without};
use crate::model::checks::{NOW, age, ago};
use crate::model::effect::OutcomeKind;
use crate::model::time::Time;

/// What a request is for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Purpose {
    /// Stands for the key, since each generation has its own.
    pub generation: u32,
    /// How many forced resends had been ordered. Each allows the effect to happen once more.
    pub resend: u8,
}

/// What becomes of a request.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Fate {
    Done,
    DoneButUnanswered,
    /// The connection breaks. The provider may still act until the call's timeout and `after` have passed.
    Lingers,
    Lost,
    TurnedAway,
    Declined,
}

impl Fate {
    pub const ALL: [Self; 6] =
        [Self::Done, Self::DoneButUnanswered, Self::Lingers, Self::Lost, Self::TurnedAway, Self::Declined];
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Memory {
    None,
    InUse,
    Done,
}

#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Provider {
    /// The applied requests, each with its time for as long as the provider remembers its key.
    done: Vec<(Purpose, Option<Time>)>,
    /// The requests that may still be applied, each with the time at which its call was claimed.
    pub lingering: Vec<(Purpose, Time)>,
}

impl Provider {
    pub fn receive(
        &mut self,
        model: &Effects,
        purpose: Purpose,
        claimed_at: Time,
        fate: Fate,
    ) -> OutcomeKind {
        let memory = if model.offer.has_keys() { self.memory_of(purpose.generation) } else { Memory::None };
        match (fate, memory) {
            (Fate::Done | Fate::DoneButUnanswered, Memory::None) => self.act(model, purpose),
            (Fate::Lingers, Memory::None) => self.lingering.push((purpose, claimed_at.max(ago(TIMEOUT)))),
            _ => {}
        }
        match fate {
            Fate::Done if memory != Memory::InUse => OutcomeKind::Applied,
            // These two outcomes say nothing about earlier requests, even with the same key.
            Fate::TurnedAway => OutcomeKind::NotApplied,
            Fate::Declined => OutcomeKind::Refused,
            _ => OutcomeKind::Unknown,
        }
    }

    pub fn finish(&mut self, model: &Effects, lingering: usize) {
        let (purpose, _) = self.lingering.remove(lingering);
        self.act(model, purpose);
    }

    fn act(&mut self, model: &Effects, purpose: Purpose) {
        self.done.push((purpose, model.offer.has_keys().then_some(NOW)));
    }

    pub fn memory_of(&self, generation: u32) -> Memory {
        if self.done.iter().any(|(done, at)| done.generation == generation && at.is_some()) {
            return Memory::Done;
        }
        let is_in_use = self.lingering.iter().any(|(purpose, _)| purpose.generation == generation);
        if is_in_use { Memory::InUse } else { Memory::None }
    }

    /// A lookup asks by key where there are keys, and otherwise for the effect as a whole.
    pub fn look_up(&self, model: &Effects, generation: u32) -> OutcomeKind {
        let is_found =
            self.done.iter().any(|(done, _)| !model.offer.has_keys() || done.generation == generation);
        if is_found { OutcomeKind::Applied } else { OutcomeKind::NotApplied }
    }

    pub fn times_done(&self, resend: u8) -> usize {
        self.done.iter().filter(|(done, _)| done.resend == resend).count()
    }

    pub fn tick(&mut self, model: &Effects) {
        for (_, at) in &mut self.done {
            at.iter_mut().for_each(|at| age(at, ago(KEY_TTL)));
            at.take_if(|at| *at == ago(KEY_TTL));
        }
        let too_late = ago(TIMEOUT + LOOKUP_AFTER);
        self.lingering.iter_mut().for_each(|(_, claimed_at)| age(claimed_at, too_late));
        self.lingering
            .retain(|(_, claimed_at)| *claimed_at > too_late || model.lacks(Without::PromptProvider));
    }
}

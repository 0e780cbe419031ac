//! The faults that are waiting, and what a fault does to a call when it fires.

use tokio_util::sync::CancellationToken;

use super::Service;
use crate::fault::{Action, Fault, LONGEST_PAUSE};

/// The most faults that the control API lets wait at once.
pub const MAX_FAULTS: usize = 1000;

#[derive(Debug)]
pub struct Faults {
    waiting: Vec<Waiting>,
    was_reset: CancellationToken,
    was_cleared: CancellationToken,
}

#[derive(Debug)]
struct Waiting {
    fault: Fault,
    matched: u64,
}

impl Faults {
    pub fn new(was_reset: CancellationToken) -> Self {
        Self { waiting: Vec::new(), was_cleared: was_reset.child_token(), was_reset }
    }

    pub fn add(&mut self, fault: Fault) {
        self.waiting.push(Waiting { fault, matched: 0 });
    }

    pub fn list(&self) -> impl ExactSizeIterator<Item = &Fault> {
        self.waiting.iter().map(|waiting| &waiting.fault)
    }

    /// Removes every fault and ends the hangs that they began.
    pub fn clear(&mut self) {
        self.was_cleared.cancel();
        *self = Self::new(self.was_reset.clone());
    }

    /// Matches a call against each fault, oldest first, and fires the first that is due. Later faults do not count the
    /// call, so faults fire in the order in which they were added.
    pub fn fire(&mut self, service: Service, matches: impl Fn(&Fault) -> bool) -> Option<FiredFault> {
        let due = self.waiting.iter_mut().position(|Waiting { fault, matched }| {
            if fault.service != service || !matches(fault) {
                return false;
            }
            *matched += 1;
            matched.is_multiple_of(fault.every)
        })?;

        let fault = self.waiting[due].fault.clone();
        match fault.times {
            0 => {}
            1 => drop(self.waiting.remove(due)),
            _ => self.waiting[due].fault.times -= 1,
        }
        Some(FiredFault { fault, was_reset: self.was_reset.clone(), was_cleared: self.was_cleared.clone() })
    }
}

/// A fault that has fired on a call.
#[derive(Debug)]
pub struct FiredFault {
    pub fault: Fault,
    was_reset: CancellationToken,
    was_cleared: CancellationToken,
}

impl FiredFault {
    /// Waits out a hang or a delay.
    pub async fn pause(&self) {
        let (length, interruption) = match self.fault.action {
            Action::Hang => (LONGEST_PAUSE, &self.was_cleared),
            Action::Delay => (self.fault.delay.unwrap_or_default(), &self.was_reset),
            Action::Fail | Action::Drop => return,
        };
        interruption.run_until_cancelled(tokio::time::sleep(length)).await;
    }

    pub fn was_reset(&self) -> bool {
        self.was_reset.is_cancelled()
    }

    /// What the caller gets in place of `real`, which is `None` if the fault prevented the act.
    pub fn into_reply<A>(self, real: Option<A>, failure: impl FnOnce(&Fault) -> A) -> Reply<A> {
        match self.fault.action {
            Action::Fail => Reply::Now(failure(&self.fault)),
            Action::Drop => Reply::Close,
            Action::Hang | Action::Delay => Reply::Late(Box::new(self), real),
        }
    }
}

/// How a call ends, once nothing remains to be done but to answer it.
#[derive(Debug)]
pub enum Reply<A> {
    Now(A),
    Late(Box<FiredFault>, Option<A>),
    Close,
}

impl<A> Reply<A> {
    /// The answer when it is due, or `None` to close the connection.
    pub async fn when_due(self) -> Option<A> {
        match self {
            Self::Now(answer) => Some(answer),
            Self::Late(fired, answer) => {
                fired.pause().await;
                answer.filter(|_| !fired.was_reset())
            }
            Self::Close => None,
        }
    }
}

//! Handles a write request: checks for a fault, acts unless the fault prevents it, and answers.

use super::operation::Operation;
use super::styles::Endpoint;
use super::{Answer, Request};
use crate::Fault;
use crate::state::{CallResult, Reply, State, World};

/// The operations of one write request, from its arrival until they are performed or abandoned.
struct PendingWrite<'a> {
    operations: Vec<Operation<'a>>,
    /// Each operation's number in the list of calls.
    calls: Vec<usize>,
    saved_failure: Option<Answer>,
}

pub async fn reply(world: &World, endpoint: Endpoint, request: &Request) -> Reply<Answer> {
    let Endpoint { service, style, .. } = endpoint;
    let items = match style.split(request) {
        Ok(items) => items,
        Err(refusal) => {
            let intent = request.intent(service, None);
            world.lock().calls.record(&intent, CallResult::Invalid, None);
            return Reply::Now(refusal);
        }
    };
    let operations = items.iter().map(|item| Operation::new(endpoint, item, world.key_ttl));
    let mut write = PendingWrite { operations: operations.collect(), calls: Vec::new(), saved_failure: None };
    let join = |answers| style.join(request, answers);
    let failure = |fault: &Fault| style.failure(fault);

    // Only a delay splits a write in two. Otherwise it all happens under one lock.
    let delay = {
        let mut state = world.lock();
        let fired = state.faults.fire(service, |fault| fault.selects(|text| write.mentions(text)));
        let fault = fired.as_ref().map(|fired| &fired.fault);
        write.saved_failure = fault.filter(|fault| fault.saved).map(failure);
        write.arrive(&mut state, fault);
        match fired {
            None => return Reply::Now(join(write.perform(&mut state))),
            Some(fired) if fired.fault.delays_the_act() => fired,
            Some(fired) if fired.fault.prevents_the_act() => {
                write.abandon(&mut state);
                return fired.into_reply(None, failure);
            }
            Some(fired) => return fired.into_reply(Some(join(write.perform(&mut state))), failure),
        }
    };
    match world.lock_after(&delay).await {
        Some(mut state) => Reply::Now(join(write.perform(&mut state))),
        None => Reply::Close,
    }
}

impl PendingWrite<'_> {
    fn mentions(&self, text: &str) -> bool {
        self.operations.iter().any(|operation| operation.intent.mentions(text))
    }

    /// Records each call with the result `fault`, which [`perform`](Self::perform) replaces if it runs.
    fn arrive(&mut self, state: &mut State, fault: Option<&Fault>) {
        for operation in &mut self.operations {
            self.calls.push(state.calls.record(&operation.intent, CallResult::Fault, fault));
            if fault.is_some_and(Fault::delays_the_act) {
                operation.hold_key(state);
            }
        }
    }

    fn abandon(self, state: &mut State) {
        if let Some(failure) = &self.saved_failure {
            for operation in &self.operations {
                operation.save_failure(state, failure);
            }
        }
    }

    fn perform(self, state: &mut State) -> Vec<Answer> {
        let answers = self.operations.into_iter().zip(self.calls).map(|(operation, call)| {
            let (result, answer) = operation.perform(state, self.saved_failure.as_ref());
            state.calls.set_result(call, result);
            answer
        });
        answers.collect()
    }
}

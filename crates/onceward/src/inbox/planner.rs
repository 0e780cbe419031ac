//! Running a planned consumer's rules on a delivery.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;

use super::error::{Cause, Error};
use super::event::{Delivery, Event};
use super::plan::{Checked, Plan};
use crate::model::intent::{Intent, IntentContext};

type Rules = dyn Fn(Event<Bytes>) -> Result<Plan, Error> + Send + Sync;

pub(super) struct Planner {
    pub rules: Box<Rules>,
    pub version: String,
}

impl Planner {
    /// The intent of `delivery`, and its plan if the rules give one.
    pub fn read(&self, effects_id: &str, delivery: &Delivery) -> (Intent, Result<Checked, Error>) {
        let event = delivery.event(effects_id, delivery.body.clone());
        let plan = catch_unwind(AssertUnwindSafe(|| (self.rules)(event)))
            .unwrap_or_else(|_| Err(Error::retry("the planner panicked")))
            .and_then(|plan| Ok(plan.checked(delivery.trace().as_ref())?));
        let context = IntentContext { version: &self.version, effects_id };
        let intent = match &plan {
            Ok(plan) => plan.intent(context),
            Err(Error(Cause::Refused(_))) => context.refusing(),
            Err(_) => context.failing_on(&delivery.body),
        };
        (intent, plan)
    }
}

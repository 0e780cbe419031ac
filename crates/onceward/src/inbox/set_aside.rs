//! Keeping an event that was not applied, for an operator.

use super::error::Error;
use super::event::Delivery;
use crate::error::Result;
use crate::model::intent::Intent;
use crate::model::records::{EventState, Mark};
use crate::model::text::{self, MAX_MESSAGE};
use crate::model::trace::Trace;
use crate::store::operations::{NewEvent, Operations};

pub(super) struct SetAside<'a> {
    consumer: &'a str,
    delivery: &'a Delivery,
    event_id: Option<&'a str>,
    pub state: EventState,
    reason: String,
    intent: Option<Intent>,
    /// Whether to reopen the event's record if an operator has already closed it.
    pub reopens: bool,
}

impl<'a> SetAside<'a> {
    pub fn new(
        consumer: &'a str,
        delivery: &'a Delivery,
        event_id: Option<&'a str>,
        state: EventState,
        why: &str,
    ) -> Self {
        Self {
            consumer,
            delivery,
            event_id,
            state,
            reason: text::storable(why, MAX_MESSAGE),
            intent: None,
            reopens: true,
        }
    }

    /// A delivery whose id has `mark`, but which is a different event. `failure` is why it has no plan, if it has none.
    pub fn conflict(
        consumer: &'a str,
        delivery: &'a Delivery,
        event_id: &'a str,
        (intent, failure): (Intent, Option<Error>),
        mark: &Mark,
    ) -> Self {
        let (what, when) = (if mark.refused { "refused" } else { "processed" }, mark.accepted_at);
        let difference =
            failure.map_or("would post or send something else".to_owned(), |error| format!("fails: {error}"));
        let why = format!("an event with this id was {what} at {when}, and this one {difference}");
        // A closed conflict stays closed when it is redelivered. Otherwise an operator could apply it twice.
        Self {
            intent: Some(intent),
            reopens: false,
            ..Self::new(consumer, delivery, Some(event_id), EventState::Conflict, &why)
        }
    }

    pub async fn write(&self, db: &mut dyn Operations) -> Result<()> {
        let &Self {
            consumer,
            delivery: Delivery { headers, body, .. },
            event_id,
            state,
            ref reason,
            intent,
            reopens,
        } = self;
        db.set_aside(&NewEvent { consumer, event_id, state, reason, headers, body, intent, reopens }).await
    }

    /// Call this after the commit.
    pub fn log(&self) {
        let Self { consumer, event_id, state, reason, .. } = self;
        let trace = self.delivery.trace();
        let trace_id = trace.as_ref().and_then(Trace::id);
        tracing::warn!(
            consumer,
            event_id,
            trace_id,
            state = state.as_str(),
            reason,
            "an event was set aside"
        );
    }
}

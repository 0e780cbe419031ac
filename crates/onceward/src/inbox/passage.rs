//! One delivery's way through a consumer: mark, handle, commit; or else set aside.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use super::consumer::{ConsumerBuilder, Handled, Handler};
use super::error::Cause;
use super::planner::Planner;
use super::{Delivery, Error, id};
use crate::boundary;
use crate::error::Result;
use crate::model::intent::Intent;
use crate::model::operator::Operator;
use crate::model::text::{self, MAX_MESSAGE};
use crate::model::time::Time;
use crate::store::sql::connection::{Purpose, Session};
use crate::store::sql::set_aside::{self, EventState, NewEvent};
use crate::store::sql::{audit, inbox as marks};
use crate::store::tx::Loan;

pub(super) struct Passage<'a> {
    pub settings: &'a ConsumerBuilder,
    pub handler: &'a Handler,
    pub planner: Option<&'a Planner>,
    pub delivery: &'a Delivery,
    pub order: Option<Order<'a>>,
}

/// An operator's retry of an event that was set aside.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub record: i64,
    pub state: EventState,
    pub by: &'a Operator,
}

impl Passage<'_> {
    pub async fn run(&self) -> Result<Handled> {
        match self.planner {
            Some(_) => self.settings.db.sql.contention.outlast(|| self.run_in(Purpose::Short)).await,
            // A handler's own SQL gets the database's own isolation level, and its waits for locks.
            None => self.run_in(Purpose::Lend).await,
        }
    }

    async fn run_in(&self, purpose: Purpose) -> Result<Handled> {
        let id = self.delivery.id.as_deref().map_err(String::clone);
        let id = &match id.and_then(|id| id::of_mark(id).map_err(|error| error.to_string())) {
            Ok(id) => id,
            Err(why) => return self.reject(None, why).await,
        };
        let retry = self.settings.retry;
        let mut failures = 0;
        loop {
            failures += 1;
            match self.attempt(id, purpose).await.map_err(|error| error.0) {
                Ok(handled) => return Ok(handled),
                Err(Cause::Outage(error)) => return Err(error),
                Err(Cause::Refused(why)) => return self.refuse(id, &why).await,
                Err(Cause::Failed(why)) if failures < retry.attempts => {
                    tracing::warn!(consumer = self.settings.name, event_id = id, why, "the handler failed");
                    tokio::time::sleep(retry.wait(failures)).await;
                }
                Err(Cause::Failed(why) | Cause::Rejected(why)) => return self.reject(Some(id), why).await,
            }
        }
    }

    async fn attempt(&self, id: &str, purpose: Purpose) -> Result<Handled, Error> {
        let ConsumerBuilder { name, timeout, window, .. } = self.settings;
        let not_the_events_fault = |error| Error(Cause::Outage(error));
        let mut session = self.begin(purpose).await.map_err(not_the_events_fault)?;
        if !self.receive(&mut session, id).await.map_err(not_the_events_fault)? {
            return self.repeat(session, id).await.map_err(not_the_events_fault);
        }
        let effects_id = self.stamp(&mut session, id).await?;

        let loan = Loan::new(session);
        let voucher = loan.voucher(self.delivery.traceparent());
        let handling =
            AssertUnwindSafe(async move { (self.handler)(&voucher, &effects_id, self.delivery)?.await });
        match tokio::time::timeout(*timeout, handling.catch_unwind()).await {
            Ok(Ok(handled)) => handled?,
            Ok(Err(_panic)) => return Err(Error::retry("the handler panicked")),
            Err(_) => return Err(Error::retry(format_args!("the handler took over {timeout:?}"))),
        }

        // Our statement runs last: PostgreSQL answers the COMMIT of an aborted transaction as if it worked.
        let mut session = loan.take_back()?;
        let mark = marks::read_mark(session.connection(), name, id).await;
        if mark.map_err(|error| error.context("the handler returned Ok after an error"))?.is_none() {
            return Err(Error::retry("the handler returned Ok after its transaction was rolled back"));
        }
        if window.is_some() {
            // Once the mark expires, nothing else would stop an operator's retry from doing it again.
            set_aside::supersede(session.connection(), name, id, &self.delivery.body).await?;
        }
        boundary::pass("event.handled");
        self.audit(&mut session, Handled::Processed.as_str()).await?;
        self.settings.db.commit_and_wake(session).await?;
        boundary::pass("event.committed");
        Ok(Handled::Processed)
    }

    /// Adds to a new mark what its event would do, and returns the id for its entries and effects.
    async fn stamp(&self, session: &mut Box<dyn Session>, id: &str) -> Result<String> {
        let ConsumerBuilder { name, window, .. } = self.settings;
        let accepted_at = match window {
            Some(_) => marks::read_mark(session.connection(), name, id).await?.map(|mark| mark.accepted_at),
            None => None,
        };
        let effects_id = self.effects_id(id, accepted_at);
        if let Some(planner) = self.planner {
            let (intent, _) = planner.read(&effects_id, self.delivery);
            marks::stamp(session.connection(), name, id, intent).await?;
        }
        Ok(effects_id)
    }

    fn effects_id(&self, id: &str, accepted_at: Option<Time>) -> String {
        id::of_effects(&self.settings.prefix, id, self.settings.window.and(accepted_at))
    }

    async fn repeat(&self, mut session: Box<dyn Session>, id: &str) -> Result<Handled> {
        let mark = marks::read_mark(session.connection(), &self.settings.name, id).await?;
        if let Some((intent, why)) = mark.as_ref().and_then(|mark| self.conflict(id, mark)) {
            self.set_aside(session, Some(id), EventState::Conflict, &why, Some(intent)).await?;
            return Ok(Handled::Conflict);
        }
        self.audit(&mut session, Handled::Duplicate.as_str()).await?;
        session.commit().await?;
        Ok(if mark.is_some_and(|mark| mark.refused) { Handled::Refused } else { Handled::Duplicate })
    }

    /// What this delivery would do, and why it is kept, if it is not the event that has `mark`.
    fn conflict(&self, id: &str, mark: &marks::Mark) -> Option<(Intent, String)> {
        let (intent, plan) = self.planner?.read(&self.effects_id(id, Some(mark.accepted_at)), self.delivery);
        let is_conflict = match self.order.map(|order| order.state) {
            // A change of rules does not make a known conflict a duplicate.
            Some(EventState::Conflict) => true,
            // The sender has since put the rejected event right.
            Some(_) if plan.is_err() => false,
            _ => intent.contradicts(mark.intent),
        };
        is_conflict.then(|| {
            let (what, when) = (if mark.refused { "refused" } else { "processed" }, mark.accepted_at);
            let why = match plan {
                Ok(_) => "this one would post or send something else".to_owned(),
                Err(error) => format!("this one fails: {error}"),
            };
            (intent, format!("an event with this id was {what} at {when}, and {why}"))
        })
    }

    async fn refuse(&self, id: &str, why: &str) -> Result<Handled> {
        let mut session = self.begin(Purpose::Write).await?;
        // The handler's transaction is gone, so another delivery may have got in first.
        if !self.receive(&mut session, id).await? {
            return self.repeat(session, id).await;
        }
        self.stamp(&mut session, id).await?;
        marks::mark_refused(session.connection(), &self.settings.name, id).await?;
        self.set_aside(session, Some(id), EventState::Refused, why, None).await?;
        Ok(Handled::Refused)
    }

    async fn reject(&self, id: Option<&str>, why: String) -> Result<Handled> {
        self.set_aside(self.begin(Purpose::Write).await?, id, EventState::Rejected, &why, None).await?;
        Ok(Handled::Rejected(why))
    }

    async fn set_aside(
        &self,
        mut session: Box<dyn Session>,
        event_id: Option<&str>,
        state: EventState,
        why: &str,
        intent: Option<Intent>,
    ) -> Result<()> {
        let (consumer, Delivery { headers, body, .. }) = (&self.settings.name, self.delivery);
        let reason = &text::storable(why, MAX_MESSAGE);
        // A conflict that comes again was dealt with before, and asking again could get it applied twice.
        let reopens = state != EventState::Conflict || self.order.is_some();
        let event = NewEvent { consumer, event_id, state, reason, headers, body, intent, reopens };
        set_aside::keep(session.connection(), &event).await?;
        self.audit(&mut session, state.as_str()).await?;
        session.commit().await?;
        tracing::warn!(consumer, event_id, state = state.as_str(), reason, "an event was set aside");
        Ok(())
    }

    /// An operator's retry marks the record as retried first. Setting the event aside again reopens it.
    async fn begin(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        let mut session = self.settings.db.session(purpose).await?;
        if let Some(Order { record, .. }) = self.order {
            set_aside::mark_retried(session.connection(), record, &self.settings.name).await?;
        }
        Ok(session)
    }

    async fn receive(&self, session: &mut Box<dyn Session>, id: &str) -> Result<bool> {
        let ConsumerBuilder { name, window, .. } = self.settings;
        // The refusal of a conflict's id is another event's.
        if self.order.is_some_and(|order| order.state != EventState::Conflict) {
            marks::forget_refusal(session.connection(), name, id).await?;
        }
        marks::receive(session.connection(), name, id, *window).await
    }

    async fn audit(&self, session: &mut Box<dyn Session>, result: &str) -> Result<()> {
        let Some(Order { record, by, .. }) = self.order else { return Ok(()) };
        let detail = format!("{}: {result}", self.settings.name);
        audit::append(session.connection(), by, "events.retry", &record.to_string(), &detail).await
    }
}

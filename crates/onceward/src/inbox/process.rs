//! One delivery in a transaction of its own: mark the event, run the handler, commit; or else set the event aside.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::error::{Cause, Error};
use super::event::Delivery;
use super::handled::Handled;
use super::planner::Planner;
use super::set_aside::SetAside;
use super::settings::Settings;
use crate::boundary;
use crate::error::Result;
use crate::model::event_id;
use crate::model::operator::Operator;
use crate::model::records::{EventState, Mark};
use crate::model::time::Time;
use crate::store::engine::{Purpose, Session};
use crate::store::operations::{Closing, MarkChange};
use crate::store::tx::TxHandle;

const DEADLOCK_RETRIES: usize = 32;

pub(super) type Handling = BoxFuture<'static, Result<(), Error>>;
/// A user's handler, type-erased. The `&str` is the id for the event's entries and effects.
pub(super) type Handler = dyn Fn(&TxHandle, &str, &Delivery) -> Result<Handling, Error> + Send + Sync;

pub(super) struct Processor<'a> {
    pub settings: &'a Settings,
    pub handler: &'a Handler,
    pub planner: Option<&'a Planner>,
    pub delivery: &'a Delivery,
    pub operator_retry: Option<OperatorRetry<'a>>,
}

/// An operator's retry of an event that was set aside.
#[derive(Clone, Copy)]
pub(super) struct OperatorRetry<'a> {
    pub record: i64,
    pub state: EventState,
    pub by: &'a Operator,
}

impl Processor<'_> {
    pub async fn run(&self) -> Result<Handled> {
        match self.planner {
            Some(_) => self.settings.db.retry_contended(|| self.run_in(Purpose::Short)).await,
            // A handler's own SQL runs with the database's default isolation level and lock timeout.
            None => self.run_in(Purpose::Handler).await,
        }
    }

    async fn run_in(&self, purpose: Purpose) -> Result<Handled> {
        let id = self.delivery.id.as_deref().map_err(String::clone);
        let id = &match id.and_then(|id| event_id::of_mark(id).map_err(|error| error.to_string())) {
            Ok(id) => id,
            Err(why) => return self.reject(None, why).await,
        };
        let retry = self.settings.retry;
        let (mut failures, mut deadlocks) = (0, 0);
        loop {
            failures += 1;
            match self.attempt(id, purpose).await.map_err(|error| error.0) {
                Ok(handled) => return Ok(handled),
                // On MySQL, rival deliveries deadlock when the first rolls back. One of them has gone ahead.
                Err(Cause::Outage(error)) if error.is_deadlock() && deadlocks < DEADLOCK_RETRIES => {
                    (deadlocks, failures) = (deadlocks + 1, failures - 1);
                }
                Err(Cause::Outage(error)) => return Err(error),
                Err(Cause::Refused(why)) => {
                    return self.settings.db.retry_contended(|| self.refuse(id, &why)).await;
                }
                Err(Cause::Failed(why)) if failures < retry.attempts => {
                    tracing::warn!(consumer = self.settings.name, event_id = id, why, "the handler failed");
                    tokio::time::sleep(retry.wait(failures)).await;
                }
                Err(Cause::Failed(why) | Cause::Rejected(why)) => return self.reject(Some(id), why).await,
            }
        }
    }

    async fn attempt(&self, id: &str, purpose: Purpose) -> Result<Handled, Error> {
        let Settings { name, timeout, window, .. } = self.settings;
        let not_the_events_fault = |error| Error(Cause::Outage(error));
        let mut session = self.begin(purpose).await.map_err(not_the_events_fault)?;
        if !self.receive(&mut session, id).await.map_err(not_the_events_fault)? {
            return self.repeat(session, id).await.map_err(not_the_events_fault);
        }
        let effects_id = self.store_intent(&mut session, id).await?;

        let lent = self.settings.db.lend(session);
        let handle = lent.handle(self.delivery.trace());
        let handling =
            AssertUnwindSafe(async move { (self.handler)(&handle, &effects_id, self.delivery)?.await });
        match tokio::time::timeout(*timeout, handling.catch_unwind()).await {
            Ok(Ok(handled)) => handled?,
            Ok(Err(_panic)) => return Err(Error::retry("the handler panicked")),
            Err(_) => return Err(Error::retry(format_args!("the handler took over {timeout:?}"))),
        }

        // Our statement runs last: PostgreSQL answers the COMMIT of an aborted transaction as if it worked.
        let mut session = lent.take_back()?;
        let mark = session.mark(name, id).await;
        if mark.map_err(|error| error.context("the handler returned Ok after an error"))?.is_none() {
            return Err(Error::retry("the handler returned Ok after its transaction was rolled back"));
        }
        if window.is_some() {
            // Once the mark expires, nothing else would stop an operator's retry from applying the event again.
            session
                .close_set_aside(Closing::Superseded {
                    consumer: name,
                    event_id: id,
                    body: &self.delivery.body,
                })
                .await?;
        }
        boundary::pass("event.handled");
        self.audit(&mut session, Handled::Processed.as_str()).await?;
        self.settings.db.commit_event(session).await?;
        Ok(Handled::Processed)
    }

    /// Stores the event's intent in its new mark, if it is planned. Returns the id for its entries and effects.
    async fn store_intent(&self, session: &mut Box<dyn Session>, id: &str) -> Result<String> {
        let Settings { name, window, .. } = self.settings;
        let accepted_at = match window {
            Some(_) => session.mark(name, id).await?.map(|mark| mark.accepted_at),
            None => None,
        };
        let effects_id = self.effects_id(id, accepted_at);
        if let Some(planner) = self.planner {
            let (intent, _) = planner.read(&effects_id, self.delivery);
            session.change_mark(name, id, MarkChange::SetIntent(intent)).await?;
        }
        Ok(effects_id)
    }

    fn effects_id(&self, id: &str, accepted_at: Option<Time>) -> String {
        event_id::of_effects(&self.settings.prefix, id, self.settings.window.and(accepted_at))
    }

    async fn repeat(&self, mut session: Box<dyn Session>, id: &str) -> Result<Handled> {
        let mark = session.mark(&self.settings.name, id).await?;
        if let Some(conflict) = mark.as_ref().and_then(|mark| self.conflict(id, mark)) {
            self.set_aside(session, conflict).await?;
            return Ok(Handled::Conflict);
        }
        self.audit(&mut session, Handled::Duplicate.as_str()).await?;
        session.commit().await?;
        Ok(Handled::for_repeat(mark.as_ref()))
    }

    /// `None` if this delivery is a repeat of the event that has `mark`.
    fn conflict<'a>(&'a self, id: &'a str, mark: &Mark) -> Option<SetAside<'a>> {
        let (intent, plan) = self.planner?.read(&self.effects_id(id, Some(mark.accepted_at)), self.delivery);
        let is_conflict = match self.operator_retry.map(|retry| retry.state) {
            // A change of rules does not make a known conflict a duplicate.
            Some(EventState::Conflict) => true,
            // The sender has since delivered a corrected version of the rejected event.
            Some(_) if plan.is_err() => false,
            _ => intent.contradicts(mark.intent),
        };
        is_conflict
            .then(|| SetAside::conflict(&self.settings.name, self.delivery, id, (intent, plan.err()), mark))
    }

    async fn refuse(&self, id: &str, why: &str) -> Result<Handled> {
        let mut session = self.begin(Purpose::Write).await?;
        // The handler's transaction is gone, so another delivery may have marked the event meanwhile.
        if !self.receive(&mut session, id).await? {
            return self.repeat(session, id).await;
        }
        self.store_intent(&mut session, id).await?;
        session.change_mark(&self.settings.name, id, MarkChange::Refuse).await?;
        let refused = SetAside::new(&self.settings.name, self.delivery, Some(id), EventState::Refused, why);
        self.set_aside(session, refused).await?;
        Ok(Handled::Refused)
    }

    async fn reject(&self, id: Option<&str>, why: String) -> Result<Handled> {
        let rejected = SetAside::new(&self.settings.name, self.delivery, id, EventState::Rejected, &why);
        self.set_aside(self.begin(Purpose::Write).await?, rejected).await?;
        Ok(Handled::Rejected(why))
    }

    async fn set_aside(&self, mut session: Box<dyn Session>, mut event: SetAside<'_>) -> Result<()> {
        event.reopens |= self.operator_retry.is_some();
        event.write(session.operations_mut()).await?;
        self.audit(&mut session, event.state.as_str()).await?;
        session.commit().await?;
        event.log();
        Ok(())
    }

    /// An operator's retry marks the set-aside event as retried before it runs the handler. Setting the event aside
    /// again reopens its record.
    async fn begin(&self, purpose: Purpose) -> Result<Box<dyn Session>> {
        let mut session = self.settings.db.session(purpose).await?;
        let consumer = &self.settings.name;
        if let Some(OperatorRetry { record, .. }) = self.operator_retry
            && !session.close_set_aside(Closing::Retried { record, consumer }).await?
        {
            return Err(crate::Error::refused(format_args!(
                "event {record} is not waiting for a retry by {consumer}; its state or its reason says why"
            )));
        }
        Ok(session)
    }

    async fn receive(&self, session: &mut Box<dyn Session>, id: &str) -> Result<bool> {
        let Settings { name, window, .. } = self.settings;
        // A retry forgets the event's refusal. If the event is a conflict, that refusal belongs to another event.
        if self.operator_retry.is_some_and(|retry| retry.state != EventState::Conflict) {
            session.change_mark(name, id, MarkChange::ForgetRefusal).await?;
        }
        session.receive_one(name, *window, id).await
    }

    async fn audit(&self, session: &mut Box<dyn Session>, result: &str) -> Result<()> {
        let Some(OperatorRetry { record, by, .. }) = self.operator_retry else { return Ok(()) };
        let detail = format!("{}: {result}", self.settings.name);
        session.audit(by, "events.retry", &record.to_string(), &detail).await
    }
}

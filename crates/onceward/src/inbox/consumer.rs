//! The consumer: mark, handle, commit.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::error::Cause;
use super::{Delivery, Error, Event};
use crate::error::Result;
use crate::model::retry::Retry;
use crate::model::text::{self, MAX_EVENT_ID, MAX_MESSAGE, MAX_NAME};
use crate::model::time::bounded;
use crate::store::database::Database;
use crate::store::sql::connection::{Purpose, Session};
use crate::store::sql::inbox::{self as marks, SetAside};
use crate::store::tx::{DatabaseKind, Loan, Tx, Voucher, check_kind};

type Handling = BoxFuture<'static, Result<(), Error>>;
type Handler = dyn Fn(&Voucher, &str, &Delivery) -> Result<Handling, Error> + Send + Sync;

/// What became of a delivery. Each of these is durable, and safe to acknowledge.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Handled {
    /// The handler ran, and its writes are committed.
    Processed,
    /// This consumer had processed the event before.
    Duplicate,
    /// The handler refused the event, now or at an earlier delivery.
    Refused,
    /// The event cannot be processed, for this reason, and is kept for an operator.
    Rejected(String),
}

/// Settings for a [`Consumer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ConsumerBuilder {
    db: Database,
    name: String,
    retry: Retry,
    timeout: Duration,
}

impl ConsumerBuilder {
    /// How a failing handler is tried again before its event is rejected. All of it happens within
    /// [`Consumer::handle`]. The default is 5 attempts, from 100 ms to 5 seconds apart.
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    /// How long the handler may hold its transaction in one attempt. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: bounded(timeout), ..self }
    }

    /// Fails if the name is empty or over 100 bytes, or if the handler is for the other database.
    pub fn build<DB, T, Fut>(
        self,
        handler: impl Fn(Tx<DB>, Event<T>) -> Fut + Send + Sync + 'static,
    ) -> Result<Consumer>
    where
        DB: DatabaseKind,
        T: DeserializeOwned,
        Fut: Future<Output = Result<(), Error>> + Send + 'static,
    {
        text::check("consumer", &self.name, MAX_NAME)?;
        check_kind::<DB>(self.db.dialect())?;
        let erased = move |voucher: &Voucher, id: &str, delivery: &Delivery| -> Result<Handling, Error> {
            let undecodable =
                |error| Error::reject(format_args!("the body is not the JSON expected: {error}"));
            Ok(Box::pin(handler(voucher.redeem()?, delivery.decode(id).map_err(undecodable)?)))
        };
        Ok(Consumer { settings: Arc::new(self), handler: Arc::new(erased) })
    }
}

/// Runs a handler once for each event id. Consumers with different names each handle an event once.
///
/// Clones are cheap, and may handle deliveries at the same time, in any number of processes.
#[derive(Clone)]
pub struct Consumer {
    settings: Arc<ConsumerBuilder>,
    handler: Arc<Handler>,
}

impl Consumer {
    /// `name` is stored with every event that it processes. Under a new name, all events are new.
    pub fn builder(db: &Database, name: impl Into<String>) -> ConsumerBuilder {
        let retry = Retry::new(5, Duration::from_millis(100), Duration::from_secs(5));
        ConsumerBuilder { db: db.clone(), name: name.into(), retry, timeout: Duration::from_secs(30) }
    }

    /// Acknowledge the delivery on `Ok`. On `Err` the store is at fault and not the event: leave it
    /// unacknowledged, or hand it in again.
    pub async fn handle(&self, delivery: &Delivery) -> Result<Handled> {
        let id = delivery.id.as_deref().map_err(String::clone).and_then(|id| {
            text::check("event id", id, MAX_EVENT_ID).map(|()| id).map_err(|error| error.to_string())
        });
        let id = match id {
            Ok(id) => id,
            Err(why) => return self.reject(delivery, None, why).await,
        };
        let retry = self.settings.retry;
        let mut failures = 0;
        loop {
            failures += 1;
            match self.attempt(id, delivery).await.map_err(|error| error.0) {
                Ok(handled) => return Ok(handled),
                Err(Cause::Outage(error)) => return Err(error),
                Err(Cause::Refused(why)) => return self.refuse(delivery, id, &why).await,
                Err(Cause::Failed(why)) if failures < retry.attempts => {
                    tracing::warn!(consumer = self.settings.name, event_id = id, why, "the handler failed");
                    tokio::time::sleep(retry.wait(failures)).await;
                }
                Err(Cause::Failed(why) | Cause::Rejected(why)) => {
                    return self.reject(delivery, Some(id), why).await;
                }
            }
        }
    }

    async fn attempt(&self, id: &str, delivery: &Delivery) -> Result<Handled, Error> {
        let ConsumerBuilder { db, name, timeout, .. } = &*self.settings;
        let not_the_events_fault = |error| Error(Cause::Outage(error));
        let mut session = db.session(Purpose::Lend).await.map_err(not_the_events_fault)?;
        if !marks::receive(session.connection(), name, id).await.map_err(not_the_events_fault)? {
            return self.repeat(session, id).await.map_err(not_the_events_fault);
        }

        let loan = Loan::new(session);
        let voucher = loan.voucher();
        let handling = AssertUnwindSafe(async move { (self.handler)(&voucher, id, delivery)?.await });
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
        db.commit_lent(session).await?;
        Ok(Handled::Processed)
    }

    async fn repeat(&self, mut session: Box<dyn Session>, id: &str) -> Result<Handled> {
        let refused = marks::read_mark(session.connection(), &self.settings.name, id).await?;
        session.commit().await?;
        Ok(if refused == Some(true) { Handled::Refused } else { Handled::Duplicate })
    }

    async fn refuse(&self, delivery: &Delivery, id: &str, why: &str) -> Result<Handled> {
        let mut session = self.settings.db.session(Purpose::Write).await?;
        // The handler's transaction is gone, so another delivery may have got in first.
        if !marks::receive(session.connection(), &self.settings.name, id).await? {
            return self.repeat(session, id).await;
        }
        marks::mark_refused(session.connection(), &self.settings.name, id).await?;
        self.set_aside(session, delivery, Some(id), true, why).await?;
        Ok(Handled::Refused)
    }

    async fn reject(&self, delivery: &Delivery, id: Option<&str>, why: String) -> Result<Handled> {
        self.set_aside(self.settings.db.session(Purpose::Write).await?, delivery, id, false, &why).await?;
        Ok(Handled::Rejected(why))
    }

    async fn set_aside(
        &self,
        mut session: Box<dyn Session>,
        delivery: &Delivery,
        event_id: Option<&str>,
        refused: bool,
        why: &str,
    ) -> Result<()> {
        let consumer = &self.settings.name;
        let headers = &serde_json::to_string(&*delivery.headers).map_err(crate::Error::store)?;
        let reason = &text::storable(why, MAX_MESSAGE);
        let event = SetAside { consumer, event_id, refused, reason, headers, body: &delivery.body };
        marks::set_aside(session.connection(), &event).await?;
        session.commit().await?;
        tracing::warn!(consumer, event_id, refused, reason, "an event was set aside");
        Ok(())
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Consumer").field(&self.settings.name).finish()
    }
}

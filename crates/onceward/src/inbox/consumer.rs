//! The consumer and its settings.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::batch::{Batches, MAX_RUN, Run};
use super::passage::{Order, Passage};
use super::planner::Planner;
use super::{Delivery, Error, Event, Plan, id};
use crate::boundary;
use crate::error::Result;
use crate::model::encoding;
use crate::model::operator::Operator;
use crate::model::retry::Retry;
use crate::model::text::{self, MAX_MESSAGE, MAX_NAME};
use crate::model::time::bounded;
use crate::model::token::Token;
use crate::store::database::Database;
use crate::store::sql::connection::Purpose;
use crate::store::sql::{set_aside, stuck};
use crate::store::tx::{DatabaseKind, Tx, Voucher, check_kind};

type Handling = BoxFuture<'static, Result<(), Error>>;
pub(super) type Handler = dyn Fn(&Voucher, &str, &Delivery) -> Result<Handling, Error> + Send + Sync;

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
    /// An earlier event had this id and another [`Plan`]. This one is not applied, and is kept for an operator.
    Conflict,
}

impl Handled {
    /// `processed`, `duplicate`, `refused`, `rejected` or `conflict`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Processed => "processed",
            Self::Duplicate => "duplicate",
            Self::Refused => "refused",
            Self::Rejected(_) => "rejected",
            Self::Conflict => "conflict",
        }
    }
}

/// Settings for a [`Consumer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ConsumerBuilder {
    pub(super) db: Database,
    pub(super) name: String,
    pub(super) retry: Retry,
    pub(super) timeout: Duration,
    pub(super) window: Option<Duration>,
    pub(super) prefix: String,
    rules: String,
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

    /// Forgets an id this long after it was accepted, instead of never. A repeat after that is a whole
    /// new event, so [`Event::id`] then ends in `@` and the time of acceptance.
    pub fn window(self, window: Duration) -> Self {
        Self { window: Some(bounded(window).max(Duration::from_millis(1))), ..self }
    }

    /// Starts [`Event::id`] with this and a dot. Consumers that share a type of effect or entry need
    /// one each, since two sources may both have an event 1001. Letters, digits, `_` and `-`.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Names the rules of a [planned](Self::build_planned) consumer. Change it when they would make another
    /// plan of the same event: an id that was marked under other rules is a duplicate, whatever its plan.
    pub fn rules(self, version: impl Into<String>) -> Self {
        Self { rules: version.into(), ..self }
    }

    /// For events whose body is JSON.
    ///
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
        self.erase(handler, |body| {
            let unexpected = |why: &dyn fmt::Display| {
                Error::reject(format_args!("the body is not the JSON expected: {why}"))
            };
            let json = encoding::decode(body).map_err(|error| unexpected(&error))?;
            serde_json::from_str(&json).map_err(|error| unexpected(&error))
        })
    }

    /// Like [`build`](Self::build), for a handler that reads the body itself, such as Avro or Protobuf.
    pub fn build_raw<DB, Fut>(
        self,
        handler: impl Fn(Tx<DB>, Event<Bytes>) -> Fut + Send + Sync + 'static,
    ) -> Result<Consumer>
    where
        DB: DatabaseKind,
        Fut: Future<Output = Result<(), Error>> + Send + 'static,
    {
        self.erase(handler, |body| Ok(body.clone()))
    }

    /// For a handler that only works out an event's ledger entries and effects.
    ///
    /// Events that arrive together then share one transaction, which is several times as fast, unless
    /// there is a [`window`](Self::window). `planner` may be called again for an event, and for a
    /// duplicate, so it must do nothing else. A known id with another plan is a [conflict](Handled::Conflict).
    /// Call this inside a Tokio runtime.
    ///
    /// ```
    /// use onceward::inbox::{Delivery, Handled, Plan};
    /// use onceward::{Consumer, Entry};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
    ///
    /// let consumer = Consumer::builder(&db, "bonus").build_planned(|event| {
    ///     let member: String = serde_json::from_slice(event.data())?;
    ///     Ok(Plan::default().post(Entry::new("bonus", event.id()).credit(member, 100)))
    /// })?;
    /// let deliveries = [Delivery::new("evt-1", r#""ana""#), Delivery::new("evt-1", r#""ana""#)];
    /// let mut handled = Vec::new();
    /// while handled.len() < deliveries.len() {
    ///     handled.extend(consumer.handle_some(&deliveries[handled.len()..]).await?);
    /// }
    /// assert_eq!(handled, [Handled::Processed, Handled::Duplicate]);
    /// # Ok(()) }
    /// ```
    pub fn build_planned(
        self,
        planner: impl Fn(Event<Bytes>) -> Result<Plan, Error> + Send + Sync + 'static,
    ) -> Result<Consumer> {
        let planner = Arc::new(Planner { rules: Box::new(planner), version: self.rules.clone() });
        // With a window, an event's id depends on the time of its mark, so it cannot be planned before.
        let batches = self.window.is_none().then(|| Arc::new(Batches::start(&self, Arc::clone(&planner))));
        let followed = Arc::clone(&planner);
        let one_at_a_time = self.build_raw(move |tx, event| {
            let plan = (followed.rules)(event);
            async move { plan?.follow(tx).await }
        })?;
        Ok(Consumer { planner: Some(planner), batches, ..one_at_a_time })
    }

    fn erase<DB: DatabaseKind, T, Fut: Future<Output = Result<(), Error>> + Send + 'static>(
        self,
        handler: impl Fn(Tx<DB>, Event<T>) -> Fut + Send + Sync + 'static,
        decode: impl Fn(&Bytes) -> Result<T, Error> + Send + Sync + 'static,
    ) -> Result<Consumer> {
        text::check("consumer", &self.name, MAX_NAME)?;
        id::check_prefix(&self.prefix)?;
        check_kind::<DB>(self.db.dialect())?;
        let erased = move |voucher: &Voucher, id: &str, delivery: &Delivery| -> Result<Handling, Error> {
            Ok(Box::pin(handler(voucher.redeem()?, delivery.event(id, decode(&delivery.body)?))))
        };
        Ok(Consumer {
            settings: Arc::new(self),
            handler: Arc::new(erased),
            planner: None,
            batches: None,
            reporter: Token::random(),
        })
    }
}

/// Runs a handler once for each event id. Consumers with different names each handle an event once.
///
/// Clones are cheap, and may handle deliveries at the same time, in any number of processes.
#[derive(Clone)]
pub struct Consumer {
    settings: Arc<ConsumerBuilder>,
    handler: Arc<Handler>,
    planner: Option<Arc<Planner>>,
    batches: Option<Arc<Batches>>,
    /// Tells its reports of being stuck from those of other processes.
    reporter: Token,
}

impl Consumer {
    /// `name` is stored with every event that it processes. Under a new name, all events are new.
    pub fn builder(db: &Database, name: impl Into<String>) -> ConsumerBuilder {
        let retry = Retry::new(5, Duration::from_millis(100), Duration::from_secs(5));
        ConsumerBuilder {
            db: db.clone(),
            name: name.into(),
            retry,
            timeout: Duration::from_secs(30),
            window: None,
            prefix: String::new(),
            rules: String::new(),
        }
    }

    /// Acknowledge the delivery on `Ok`. On `Err` the store is at fault and not the event: leave it
    /// unacknowledged, or hand it in again.
    pub async fn handle(&self, delivery: &Delivery) -> Result<Handled> {
        Ok(self.handle_some(std::slice::from_ref(delivery)).await?.remove(0))
    }

    /// Handles the first of `deliveries` and, in order, some more that can share its commit. Returns a
    /// result for each of those: acknowledge them, and call this again with the rest. On `Err`, acknowledge none.
    ///
    /// Only the events of a [planned](ConsumerBuilder::build_planned) consumer share commits.
    pub async fn handle_some(&self, deliveries: &[Delivery]) -> Result<Vec<Handled>> {
        let started = Instant::now();
        boundary::pass("event.received");
        let run = self.handle_run(&deliveries[..deliveries.len().min(MAX_RUN)]).await;
        match &run {
            Ok(all) => all.iter().for_each(|handled| self.measure(handled.as_str(), started)),
            Err(_) => self.measure("unavailable", started),
        }
        run
    }

    /// Handles the set-aside event numbered `record` again, and audits that. Make `delivery`
    /// from what [`Admin::event`](crate::admin::Admin::event) kept of it.
    ///
    /// A refusal is decided afresh. An event that has been processed meanwhile is a duplicate. A conflict
    /// stays one, unless `delivery` has a new id.
    pub async fn retry_event(&self, record: i64, delivery: &Delivery, by: &Operator) -> Result<Handled> {
        let state = {
            let mut session = self.settings.db.session(Purpose::Read).await?;
            set_aside::find(session.connection(), record).await?.record.state
        };
        self.passage(delivery, Some(Order { record, state, by })).run().await
    }

    /// Tells operators why this process cannot consume, as when its broker is down, or with `None` that it
    /// can again. A report is shown in the [overview](crate::admin::Overview) for 10 seconds, so repeat it.
    pub async fn report_stuck(&self, reason: Option<&str>) -> Result<()> {
        let mut session = self.settings.db.session(Purpose::Write).await?;
        let db = session.connection();
        match reason {
            Some(reason) => {
                stuck::report(db, self.reporter, &self.settings.name, &text::storable(reason, MAX_MESSAGE))
                    .await?
            }
            None => stuck::forget(db, self.reporter).await?,
        }
        session.commit().await
    }

    fn passage<'a>(&'a self, delivery: &'a Delivery, order: Option<Order<'a>>) -> Passage<'a> {
        Passage {
            settings: &self.settings,
            handler: &*self.handler,
            planner: self.planner.as_deref(),
            delivery,
            order,
        }
    }

    async fn handle_run(&self, deliveries: &[Delivery]) -> Result<Vec<Handled>> {
        let count = match &self.batches {
            None => 1,
            Some(batches) => match batches.commit_some(deliveries).await? {
                Run::Committed(handled) => return Ok(handled),
                Run::Unusual(count) => count,
            },
        };
        let mut handled = Vec::new();
        for delivery in deliveries.iter().take(count) {
            match self.passage(delivery, None).run().await {
                Ok(result) => handled.push(result),
                Err(error) if handled.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok(handled)
    }

    fn measure(&self, result: &'static str, started: Instant) {
        let consumer = &self.settings.name;
        metrics::counter!("onceward_events_total", "consumer" => consumer.clone(), "result" => result)
            .increment(1);
        metrics::histogram!("onceward_event_duration_seconds", "consumer" => consumer.clone())
            .record(started.elapsed());
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Consumer").field(&self.settings.name).finish()
    }
}

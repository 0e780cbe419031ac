//! Building a consumer.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use onceward_util::encoding;
use serde::de::DeserializeOwned;

use super::consumer::Consumer;
use super::error::Error;
use super::event::{Delivery, Event};
use super::plan::Plan;
use super::planner::Planner;
use super::process::{Handler, Handling};
use super::settings::Settings;
use crate::error::Result;
use crate::model::event_id;
use crate::model::retry::Retry;
use crate::model::text::{self, MAX_NAME};
use crate::model::time::bounded;
use crate::store::database::Database;
use crate::store::tx::{DatabaseKind, Tx, TxHandle};

/// Settings for a [`Consumer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ConsumerBuilder(Settings);

impl Consumer {
    /// `name` is stored with every event that the consumer processes. Under a new name, all events are new.
    pub fn builder(db: &Database, name: impl Into<String>) -> ConsumerBuilder {
        let retry = Retry::new(5, Duration::from_millis(100), Duration::from_secs(5));
        ConsumerBuilder(Settings {
            db: db.clone(),
            name: name.into(),
            retry,
            timeout: Duration::from_secs(30),
            window: None,
            prefix: String::new(),
            rules: String::new(),
        })
    }
}

impl ConsumerBuilder {
    /// How a failing handler is tried again before its event is rejected. All attempts happen within one call of
    /// [`Consumer::handle`]. The default is 5 attempts, from 100 ms to 5 seconds apart.
    pub fn retry(self, retry: Retry) -> Self {
        Self(Settings { retry, ..self.0 })
    }

    /// How long the handler may hold its transaction in one attempt. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Settings { timeout: bounded(timeout), ..self.0 })
    }

    /// Forgets an id this long after it was accepted, instead of never. A repeat after that is a whole
    /// new event, so [`Event::id`] then ends in `@` and the time of acceptance.
    pub fn window(self, window: Duration) -> Self {
        Self(Settings { window: Some(bounded(window).max(Duration::from_millis(1))), ..self.0 })
    }

    /// Starts [`Event::id`] with `prefix` and a dot. Consumers that share a type of effect or entry each need their own
    /// prefix, since two sources may both have an event 1001. A prefix may contain letters, digits, `_` and `-`.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self(Settings { prefix: prefix.into(), ..self.0 })
    }

    /// Sets the version of a [planned](Self::build_planned) consumer's rules. Change it when the rules would give the
    /// same event a different plan. An id that was marked under another version is a duplicate, whatever its plan.
    pub fn rules(self, version: impl Into<String>) -> Self {
        Self(Settings { rules: version.into(), ..self.0 })
    }

    /// Builds a consumer for events whose body is JSON.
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
        self.finish(None, handler, |body| {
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
        self.finish(None, handler, |body| Ok(body.clone()))
    }

    /// Builds a consumer whose handler only works out an event's ledger entries and effects.
    ///
    /// Events that arrive together then share one transaction, which is several times as fast, unless there is a
    /// [`window`](Self::window). `planner` may be called again for an event, and for a duplicate, so it must have no
    /// side effects. A known id with a different plan is a [conflict](super::Handled::Conflict). Call this inside a
    /// Tokio runtime.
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
        let planner = Arc::new(Planner { rules: Box::new(planner), version: self.0.rules.clone() });
        let for_handler = Arc::clone(&planner);
        let handler = move |tx, event| {
            let plan = (for_handler.rules)(event);
            async move { plan?.write(tx).await }
        };
        self.finish(Some(planner), handler, |body| Ok(body.clone()))
    }

    fn finish<DB: DatabaseKind, T, Fut: Future<Output = Result<(), Error>> + Send + 'static>(
        self,
        planner: Option<Arc<Planner>>,
        handler: impl Fn(Tx<DB>, Event<T>) -> Fut + Send + Sync + 'static,
        decode: impl Fn(&Bytes) -> Result<T, Error> + Send + Sync + 'static,
    ) -> Result<Consumer> {
        let Self(settings) = self;
        text::check("consumer", &settings.name, MAX_NAME)?;
        event_id::check_prefix(&settings.prefix)?;
        settings.db.check_kind::<DB>()?;
        let handler: Arc<Handler> = Arc::new(move |handle: &TxHandle, id: &str, delivery: &Delivery| {
            Ok(Box::pin(handler(handle.tx()?, delivery.event(id, decode(&delivery.body)?))) as Handling)
        });
        Ok(Consumer::new(settings, handler, planner))
    }
}

//! The consumer: it hands each delivery to a batch, or processes it alone.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use super::batch::{Batcher, MAX_RUN, Reply};
use super::event::Delivery;
use super::handled::Handled;
use super::planner::Planner;
use super::process::{Handler, OperatorRetry, Processor};
use super::settings::Settings;
use crate::boundary;
use crate::error::{Error, Result};
use crate::model::operator::Operator;
use crate::model::records::EventRecord;
use crate::model::text::{self, MAX_MESSAGE};
use crate::model::token::Token;
use crate::store::engine::Purpose;

/// Runs a handler once for each event id. Consumers with different names each handle an event once.
///
/// Clones are cheap, and may handle deliveries at the same time, in any number of processes.
#[derive(Clone)]
pub struct Consumer {
    settings: Arc<Settings>,
    handler: Arc<Handler>,
    planner: Option<Arc<Planner>>,
    batcher: Option<Arc<Batcher>>,
    /// Tells this consumer's `report_stuck` reports apart from those of other processes.
    reporter: Token,
}

impl Consumer {
    pub(super) fn new(settings: Settings, handler: Arc<Handler>, planner: Option<Arc<Planner>>) -> Self {
        // With a window, an event's id depends on the time of its mark, so the event cannot be planned beforehand.
        let batched = planner.as_ref().filter(|_| settings.window.is_none());
        let batcher = batched.map(|planner| Arc::new(Batcher::start(&settings, Arc::clone(planner))));
        Self { settings: Arc::new(settings), handler, planner, batcher, reporter: Token::random() }
    }

    /// Acknowledge the delivery on `Ok`. `Err` is the store's fault and not the event's: leave the delivery
    /// unacknowledged, or call this again.
    pub async fn handle(&self, delivery: &Delivery) -> Result<Handled> {
        Ok(self.handle_some(std::slice::from_ref(delivery)).await?.remove(0))
    }

    /// Handles the first of `deliveries` and, in order, some more that can share its commit. Returns a result for each
    /// delivery that it handled: acknowledge those, and call this again with the rest. On `Err`, acknowledge none.
    ///
    /// Only the events of a [planned](super::ConsumerBuilder::build_planned) consumer share commits.
    pub async fn handle_some(&self, deliveries: &[Delivery]) -> Result<Vec<Handled>> {
        let started = Instant::now();
        boundary::pass("event.received");
        let mut handled = Vec::new();
        let result = self.handle_run(&deliveries[..deliveries.len().min(MAX_RUN)], &mut handled).await;
        if handled.is_empty() {
            result.inspect_err(|_| self.measure("unavailable", started))?;
        }
        handled.iter().for_each(|handled| self.measure(handled.as_str(), started));
        Ok(handled)
    }

    /// Handles the set-aside event numbered `record` again, and records the retry in the audit log. Build `delivery`
    /// from what [`Admin::event`](crate::admin::Admin::event) returns for the record.
    ///
    /// A refused event is decided again. An event that has been processed meanwhile is a duplicate. A conflict is still
    /// a conflict, unless `delivery` has a new id.
    pub async fn retry_event(&self, record: i64, delivery: &Delivery, by: &Operator) -> Result<Handled> {
        let EventRecord { state, cleared, .. } =
            self.settings.db.session(Purpose::Read).await?.event(record).await?.record;
        if cleared {
            return Err(Error::refused(format_args!(
                "event {record} has been cleared, so it cannot be retried"
            )));
        }
        self.processor(delivery, Some(OperatorRetry { record, state, by })).run().await
    }

    /// Tells operators why this process cannot consume, as when its broker is down, or with `None` that it
    /// can again. A report is shown in the [overview](crate::admin::Overview) for 10 seconds, so repeat it.
    pub async fn report_stuck(&self, reason: Option<&str>) -> Result<()> {
        let mut session = self.settings.db.session(Purpose::Write).await?;
        let reason = reason.map(|reason| text::storable(reason, MAX_MESSAGE));
        session.report_stuck(self.reporter, &self.settings.name, reason.as_deref()).await?;
        session.commit().await
    }

    fn processor<'a>(
        &'a self,
        delivery: &'a Delivery,
        operator_retry: Option<OperatorRetry<'a>>,
    ) -> Processor<'a> {
        Processor {
            settings: &self.settings,
            handler: &*self.handler,
            planner: self.planner.as_deref(),
            delivery,
            operator_retry,
        }
    }

    /// Handles the start of `deliveries`, in order. What has been added to `handled` is committed, even after an error.
    async fn handle_run(&self, deliveries: &[Delivery], handled: &mut Vec<Handled>) -> Result<()> {
        // The indexes of deliveries that need a transaction of their own. The deliveries between them still share
        // commits.
        let mut alone = BTreeSet::new();
        while handled.len() < deliveries.len() && (handled.is_empty() || !alone.is_empty()) {
            let next = handled.len();
            let Some(batcher) = self.batcher.as_ref().filter(|_| !alone.remove(&next)) else {
                handled.push(self.processor(&deliveries[next], None).run().await?);
                continue;
            };
            let end = alone.first().copied().unwrap_or(deliveries.len());
            match batcher.commit_some(&deliveries[next..end]).await? {
                Reply::Committed(results) => handled.extend(results),
                Reply::TakeAlone(places) => alone.extend(places.into_iter().map(|place| next + place)),
            }
        }
        Ok(())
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

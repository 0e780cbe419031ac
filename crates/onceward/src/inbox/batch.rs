//! Planned events on their way into a shared commit.

use std::sync::Arc;

use super::consumer::{ConsumerBuilder, Handled};
use super::plan::Checked;
use super::planner::Planner;
use super::{Delivery, id};
use crate::boundary;
use crate::error::Result;
use crate::store::database::Database;
use crate::store::group_commit::{Committer, GroupCommit, MAX_BATCH_BYTES};
use crate::store::sql::connection::Purpose;
use crate::store::sql::planned::{self, Arrival, Planned};

/// The most events that one caller adds to a commit.
pub(super) const MAX_RUN: usize = 256;

pub(super) struct Batches {
    planner: Arc<Planner>,
    prefix: String,
    group: GroupCommit<Writer>,
}

/// What became of the first so many deliveries.
pub(super) enum Run {
    Committed(Vec<Handled>),
    /// Nothing was written: something about them takes a closer look, one at a time.
    Unusual(usize),
}

impl Batches {
    pub fn start(settings: &ConsumerBuilder, planner: Arc<Planner>) -> Self {
        let writer = Writer { db: settings.db.clone(), consumer: settings.name.clone() };
        let group = GroupCommit::start(writer, &settings.db.keys.background);
        Self { planner, prefix: settings.prefix.clone(), group }
    }

    pub async fn commit_some(&self, deliveries: &[Delivery]) -> Result<Run> {
        let (mut run, mut bytes) = (Vec::new(), 0);
        for event in deliveries.iter().map_while(|delivery| self.plan(delivery)) {
            bytes += weight(&event);
            run.push(event);
            if bytes >= MAX_BATCH_BYTES {
                break;
            }
        }
        match run.len() {
            0 => Ok(Run::Unusual(1)),
            count => Ok(self.group.submit(run).await?.map_or(Run::Unusual(count), Run::Committed)),
        }
    }

    fn plan(&self, delivery: &Delivery) -> Option<Planned> {
        let mark = id::of_mark(delivery.id.as_ref().ok()?).ok()?;
        let (intent, plan) = self.planner.read(&id::of_effects(&self.prefix, &mark, None), delivery);
        let Checked { entries, effects, .. } = plan.ok()?;
        Some(Planned { event_id: mark, intent, entries, effects })
    }
}

/// However small its payloads, an event takes its share of a commit: each holds locks.
fn weight(event: &Planned) -> usize {
    let payloads: usize = event.effects.iter().map(|effect| effect.payload.len()).sum();
    payloads.max(MAX_BATCH_BYTES / MAX_RUN)
}

struct Writer {
    db: Database,
    consumer: String,
}

impl Committer for Writer {
    type Write = Vec<Planned>;
    type Reply = Option<Vec<Handled>>;

    fn bytes(run: &Vec<Planned>) -> usize {
        run.iter().map(weight).sum()
    }

    fn blocks(&self) -> bool {
        self.db.dialect().blocks_in_groups()
    }

    async fn commit(&mut self, runs: &[Vec<Planned>]) -> Result<Vec<Self::Reply>> {
        let mut session = self.db.session(Purpose::ImpatientGroup).await?;
        let events = Vec::from_iter(runs.iter().flatten());
        let arrivals = match planned::write(session.connection(), &self.consumer, &events).await {
            Ok(arrivals) => arrivals,
            Err(error) => {
                tracing::debug!(consumer = self.consumer, %error, "taking a batch one event at a time");
                return Ok(vec![None; runs.len()]);
            }
        };
        if arrivals.contains(&Arrival::First) {
            boundary::pass("event.handled");
            self.db.commit_and_wake(session).await?;
            boundary::pass("event.committed");
        } else {
            session.commit().await?;
        }
        let mut handled = arrivals.into_iter().map(|arrival| match arrival {
            Arrival::First => Handled::Processed,
            Arrival::Repeat => Handled::Duplicate,
            Arrival::RepeatOfRefused => Handled::Refused,
        });
        Ok(runs.iter().map(|run| Some(handled.by_ref().take(run.len()).collect())).collect())
    }
}

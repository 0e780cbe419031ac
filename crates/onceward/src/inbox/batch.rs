//! Planned events that share a commit: mark them, post their entries, enqueue their effects.
//!
//! Each event gets its own result. A duplicate, a conflict or an overdraft does not disturb the others.

use std::collections::HashSet;
use std::sync::Arc;

use super::error::{Cause, Error};
use super::event::Delivery;
use super::handled::Handled;
use super::plan::Checked;
use super::planner::Planner;
use super::set_aside::SetAside;
use super::settings::Settings;
use crate::boundary;
use crate::error::Result;
use crate::model::event_id;
use crate::model::intent::Intent;
use crate::model::records::EventState;
use crate::store::database::Database;
use crate::store::engine::Purpose;
use crate::store::group_commit::{Committer, GroupCommit, MAX_BATCH_BYTES};
use crate::store::operations::{MarkChange, NewMark, Operations};

/// The most events that one caller adds to a commit. A caller's share of a batch is its *run*.
pub(super) const MAX_RUN: usize = 256;

pub(super) struct Batcher {
    planner: Arc<Planner>,
    prefix: String,
    group: GroupCommit<EventCommitter>,
}

/// The result of a run, or of all the runs in a batch.
pub(super) enum Reply {
    Committed(Vec<Handled>),
    /// Nothing was written. The deliveries at these indexes each need a transaction of their own.
    TakeAlone(Vec<usize>),
}

struct PlannedEvent {
    id: String,
    intent: Intent,
    plan: Checked,
    delivery: Delivery,
}

impl Batcher {
    pub fn start(settings: &Settings, planner: Arc<Planner>) -> Self {
        let committer = EventCommitter { db: settings.db.clone(), consumer: settings.name.clone() };
        Self { planner, prefix: settings.prefix.clone(), group: settings.db.group_commit(committer) }
    }

    /// The run ends before the first delivery that has no plan, or at the size limit of a batch.
    pub async fn commit_some(&self, deliveries: &[Delivery]) -> Result<Reply> {
        let (mut run, mut bytes) = (Vec::new(), 0);
        for event in deliveries.iter().map_while(|delivery| self.plan(delivery)) {
            bytes += event.weight();
            run.push(event);
            if bytes >= MAX_BATCH_BYTES {
                break;
            }
        }
        if run.is_empty() { Ok(Reply::TakeAlone(vec![0])) } else { self.group.submit(run).await }
    }

    fn plan(&self, delivery: &Delivery) -> Option<PlannedEvent> {
        let id = event_id::of_mark(delivery.id.as_ref().ok()?).ok()?;
        let (intent, plan) = self.planner.read(&event_id::of_effects(&self.prefix, &id, None), delivery);
        Some(PlannedEvent { id, intent, plan: plan.ok()?, delivery: delivery.clone() })
    }
}

impl PlannedEvent {
    /// An event writes its payloads, or its body if it is set aside. It counts as at least 1/256 of a batch, however
    /// small those are, because it holds locks.
    fn weight(&self) -> usize {
        let payloads: usize = self.plan.effects.iter().map(|effect| effect.payload.len()).sum();
        payloads.max(self.delivery.body.len()).max(MAX_BATCH_BYTES / MAX_RUN)
    }
}

struct EventCommitter {
    db: Database,
    consumer: String,
}

impl Committer for EventCommitter {
    type Member = Vec<PlannedEvent>;
    type Reply = Reply;

    fn bytes(run: &Vec<PlannedEvent>) -> usize {
        run.iter().map(PlannedEvent::weight).sum()
    }

    /// If an event needs a transaction of its own, its whole run leaves the batch, and the other runs are written
    /// again.
    async fn commit(&mut self, runs: &[Vec<PlannedEvent>]) -> Result<Vec<Reply>> {
        let mut replies = Vec::from_iter(runs.iter().map(|_| None));
        while replies.iter().any(Option::is_none) {
            let open = Vec::from_iter(runs.iter().zip(&mut replies).filter(|(_, reply)| reply.is_none()));
            let written = self.commit_events(&Vec::from_iter(open.iter().flat_map(|(run, _)| *run))).await?;
            let mut start = 0;
            for (run, reply) in open {
                let places = start..start + run.len();
                *reply = match &written {
                    Reply::Committed(handled) => Some(Reply::Committed(handled[places].to_vec())),
                    Reply::TakeAlone(alone) => {
                        let own = Vec::from_iter(
                            alone.iter().filter(|at| places.contains(at)).map(|at| at - start),
                        );
                        (!own.is_empty()).then_some(Reply::TakeAlone(own))
                    }
                };
                start += run.len();
            }
        }
        Ok(replies.into_iter().flatten().collect())
    }
}

impl EventCommitter {
    async fn commit_events(&self, events: &[&PlannedEvent]) -> Result<Reply> {
        let mut session = self.db.session(Purpose::BatchWithLockTimeout).await?;
        let mut set_aside = Vec::new();
        let handled = match self.write(session.operations_mut(), events, &mut set_aside).await {
            Ok(Reply::Committed(handled)) => handled,
            Ok(take_alone) => return Ok(take_alone),
            // An error such as a lock timeout does not say which event caused it.
            Err(error) => {
                tracing::debug!(consumer = self.consumer, %error, "the batch failed; handling its events one at a time");
                return Ok(Reply::TakeAlone((0..events.len()).collect()));
            }
        };
        if handled.contains(&Handled::Processed) {
            boundary::pass("event.handled");
            self.db.commit_event(session).await?;
        } else {
            session.commit().await?;
        }
        set_aside.iter().for_each(SetAside::log);
        Ok(Reply::Committed(handled))
    }

    /// An event that must be rejected needs a transaction of its own, because its mark and entries would have to be
    /// undone.
    async fn write<'a>(
        &'a self,
        db: &mut dyn Operations,
        events: &[&'a PlannedEvent],
        set_aside: &mut Vec<SetAside<'a>>,
    ) -> Result<Reply> {
        let marks = Vec::from_iter(
            events.iter().map(|event| NewMark { event_id: &event.id, intent: Some(event.intent) }),
        );
        let is_new = db.receive(&self.consumer, None, &marks).await?;
        let new = Vec::from_iter((0..events.len()).filter(|place| is_new[*place]));
        let mut alone = sharing_an_entry(events, &new);
        if !alone.is_empty() {
            return Ok(take_alone_with_copies(events, &alone));
        }
        let plans = Vec::from_iter(new.iter().map(|place| &events[*place].plan));
        let mut refusals = Vec::from_iter(events.iter().map(|_| None));
        for (place, result) in new.into_iter().zip(Checked::write_all(db, &plans).await?) {
            match result {
                Ok(()) => {}
                Err(Error(Cause::Refused(why))) => {
                    db.change_mark(&self.consumer, &events[place].id, MarkChange::Refuse).await?;
                    refusals[place] = Some(why);
                }
                Err(_) => alone.push(place),
            }
        }
        if !alone.is_empty() {
            return Ok(take_alone_with_copies(events, &alone));
        }

        let repeats = events.iter().zip(&is_new).filter(|(_, is_new)| !**is_new);
        let marks = db.marks(&self.consumer, &Vec::from_iter(repeats.map(|(event, _)| &*event.id))).await?;
        let mut handled = Vec::with_capacity(events.len());
        for ((event, is_new), refusal) in events.iter().zip(is_new).zip(refusals) {
            let PlannedEvent { id, intent, delivery, .. } = event;
            handled.push(match (refusal, marks.get(id).filter(|_| !is_new)) {
                (Some(why), _) => {
                    set_aside.push(SetAside::new(
                        &self.consumer,
                        delivery,
                        Some(id),
                        EventState::Refused,
                        &why,
                    ));
                    Handled::Refused
                }
                _ if is_new => Handled::Processed,
                (_, Some(mark)) if intent.contradicts(mark.intent) => {
                    set_aside.push(SetAside::conflict(&self.consumer, delivery, id, (*intent, None), mark));
                    Handled::Conflict
                }
                (_, mark) => Handled::for_repeat(mark),
            });
        }
        for event in set_aside {
            event.write(db).await?;
        }
        Ok(Reply::Committed(handled))
    }
}

/// A rejected event leaves no mark, so each of its copies would be new in its turn, and roll back another batch.
fn take_alone_with_copies(events: &[&PlannedEvent], alone: &[usize]) -> Reply {
    let ids: HashSet<_> = alone.iter().map(|place| &events[*place].id).collect();
    Reply::TakeAlone((0..events.len()).filter(|place| ids.contains(&events[*place].id)).collect())
}

/// The indexes of the new events that post an entry with the same type and event id as an earlier event in the batch.
fn sharing_an_entry(events: &[&PlannedEvent], new: &[usize]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let mut is_first = |place: usize| {
        events[place].plan.entries.iter().all(|entry| seen.insert((&entry.kind, &entry.event_id)))
    };
    new.iter().copied().filter(|place| !is_first(*place)).collect()
}

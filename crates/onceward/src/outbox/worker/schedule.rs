//! Finding out when effects are due. One statement serves all of a worker's providers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::shared::Shared;
use crate::error::Result;
use crate::model::effect::EffectState;
use crate::model::retry::Retry;
use crate::model::time::bounded;
use crate::store::engine::Purpose;
use crate::store::hints::Hint;

/// How soon an effect that another process enqueued is noticed.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The backoff while the database is down. A stopping worker gives up after these attempts, about 20 seconds.
pub(super) const OUTAGE: Retry = Retry::new(40, Duration::from_millis(50), Duration::from_secs(1));

/// When each type and state next has an effect due.
pub(super) type Schedule = HashMap<(String, EffectState), Instant>;

/// Adds `news`, keeping the earlier of two times. A time that is too early only costs a query.
pub(super) fn merge(schedule: &mut Schedule, news: Schedule) {
    for (entry, at) in news {
        schedule.entry(entry).and_modify(|known| *known = at.min(*known)).or_insert(at);
    }
}

/// Schedule updates that a dispatcher has not yet read.
#[derive(Default)]
pub(super) struct Mailbox {
    unread: Mutex<Schedule>,
    notify: Notify,
}

impl Mailbox {
    fn send(&self, news: Schedule) {
        merge(&mut self.unread.lock().unwrap_or_else(PoisonError::into_inner), news);
        self.notify.notify_one();
    }

    pub fn take(&self) -> Schedule {
        std::mem::take(&mut self.unread.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub async fn changed(&self) {
        self.notify.notified().await;
    }
}

/// The schedule of each provider that has anything to do.
pub(super) async fn read(shared: &Shared) -> Result<HashMap<&str, Schedule>> {
    let next = shared.db.session(Purpose::Read).await?.next_due().await?;
    let (now, mut schedules) = (Instant::now(), HashMap::<_, Schedule>::new());
    for (kind, state, wait) in next {
        if let Some(effect_type) = shared.effect_type(&kind) {
            schedules
                .entry(&*effect_type.provider_name)
                .or_default()
                .insert((kind, state), now + bounded(wait));
        }
    }
    Ok(schedules)
}

/// Sends each dispatcher its schedule. A dispatcher with nothing to do is not woken.
pub(super) async fn poll(shared: &Shared, dispatchers: HashMap<String, Arc<Mailbox>>) -> Infallible {
    if dispatchers.is_empty() {
        return std::future::pending().await;
    }
    let (mut hints, mut failures) = (shared.db.listen_for_hints(), 0u32);
    loop {
        match read(shared).await {
            Ok(schedules) => {
                failures = 0;
                schedules.into_iter().for_each(|(name, schedule)| dispatchers[name].send(schedule));
                let next_poll = Instant::now() + POLL_INTERVAL;
                // A hint that names its type saves a query.
                while let Ok(Hint::Enqueued(kind)) = timeout_at(next_poll, hints.next()).await {
                    if let Some(effect_type) = shared.effect_type(&kind) {
                        let entry = (effect_type.kind.clone(), EffectState::Pending);
                        dispatchers[&effect_type.provider_name]
                            .send(Schedule::from([(entry, Instant::now())]));
                    }
                }
            }
            Err(error) => {
                failures = failures.saturating_add(1);
                if failures.is_power_of_two() {
                    tracing::warn!(%error, "the worker cannot use the database");
                }
                tokio::time::sleep(OUTAGE.wait(failures)).await;
            }
        }
    }
}

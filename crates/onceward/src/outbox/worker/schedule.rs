//! Finding out when effects are due. One statement serves all of a worker's providers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::Shared;
use crate::error::Result;
use crate::model::effect::EffectState;
use crate::model::retry::Retry;
use crate::model::time::bounded;
use crate::store::hints::Hint;
use crate::store::sql::connection::Purpose;
use crate::store::sql::queue;

/// How soon an effect that another process enqueued is noticed.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How the database is tried again. A stopping worker gives up after these attempts, about 20 seconds.
pub(super) const OUTAGE: Retry = Retry::new(40, Duration::from_millis(50), Duration::from_secs(1));

/// When each type and state next has an effect due.
pub(super) type Schedule = HashMap<(String, EffectState), Instant>;

/// Adds `news`, keeping the earlier of two times. One that is too early only costs a look.
pub(super) fn merge(schedule: &mut Schedule, news: Schedule) {
    for (entry, at) in news {
        schedule.entry(entry).and_modify(|known| *known = at.min(*known)).or_insert(at);
    }
}

/// What a lane has been told, and has yet to read.
#[derive(Default)]
pub(super) struct Mailbox {
    unread: Mutex<Schedule>,
    bell: Notify,
}

impl Mailbox {
    fn tell(&self, news: Schedule) {
        merge(&mut self.unread.lock().unwrap_or_else(PoisonError::into_inner), news);
        self.bell.notify_one();
    }

    pub fn take(&self) -> Schedule {
        std::mem::take(&mut self.unread.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub async fn rings(&self) {
        self.bell.notified().await;
    }
}

/// The schedule of each provider that has anything to do.
pub(super) async fn read(shared: &Shared) -> Result<HashMap<&str, Schedule>> {
    let next = queue::next_due(shared.db.session(Purpose::Read).await?.connection()).await?;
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

/// Keeps each provider's lane told. One with nothing to do is not woken.
pub(super) async fn poll(shared: &Shared, lanes: HashMap<String, Arc<Mailbox>>) -> Infallible {
    if lanes.is_empty() {
        return std::future::pending().await;
    }
    let (mut hints, mut failures) = (shared.db.hints.listen(), 0u32);
    loop {
        match read(shared).await {
            Ok(schedules) => {
                failures = 0;
                schedules.into_iter().for_each(|(name, schedule)| lanes[name].tell(schedule));
                let next_poll = Instant::now() + POLL_INTERVAL;
                // A hint that names its type spares a statement.
                while let Ok(Hint::Enqueued(kind)) = timeout_at(next_poll, hints.next()).await {
                    if let Some(effect_type) = shared.effect_type(&kind) {
                        let entry = (effect_type.kind.clone(), EffectState::Pending);
                        lanes[&effect_type.provider_name].tell(Schedule::from([(entry, Instant::now())]));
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

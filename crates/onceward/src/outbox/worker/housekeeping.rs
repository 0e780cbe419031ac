//! A worker's periodic tasks that belong to no provider: clearing what is past its retention, and waking stranded ordered effects.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::Instant;

use super::shared::Shared;
use crate::error::Result;
use crate::store::engine::Purpose;
use crate::store::operations::{Reschedule, Sweep};

const INTERVAL: Duration = Duration::from_secs(2);
/// The search for stranded effects reads every ordered effect. So the next search waits this many times as long as the
/// last one took: 2 seconds after a search of 10 ms.
const SEARCH_PAUSE_FACTOR: u32 = 200;
/// How often a worker records that its retention is in use.
const RENEW_INTERVAL: Duration = Duration::from_secs(5);
/// However short our own retention is, a worker that was seen this recently is still running.
const LEAST_PATIENCE: Duration = Duration::from_secs(15);
/// Records cleared or woken in one transaction.
const CHUNK: usize = 500;

/// `served` are the types that this process sends itself.
pub(super) async fn run(shared: &Shared, served: &[String]) -> Infallible {
    let (mut search_at, mut renew_at) = (Instant::now(), Instant::now() + RENEW_INTERVAL);
    loop {
        tokio::time::sleep(INTERVAL).await;
        let chores = async {
            if renew_at <= Instant::now() {
                let mut session = shared.db.session(Purpose::Write).await?;
                session.renew_retention(shared.retention).await?;
                session.commit().await?;
                renew_at = Instant::now() + RENEW_INTERVAL;
            }
            clear_old(shared, served).await?;
            if search_at <= Instant::now() {
                search_at = Instant::now() + wake_stranded(shared).await? * SEARCH_PAUSE_FACTOR;
            }
            Result::<()>::Ok(())
        };
        if let Err(error) = chores.await {
            tracing::debug!(%error, "housekeeping failed, and will be tried again");
        }
    }
}

/// What this worker does not serve may belong to a worker with a longer retention. It is left to that worker, until
/// none such has run for our whole retention.
async fn clear_old(shared: &Shared, served: &[String]) -> Result<()> {
    let (retention, mut session) = (shared.retention, shared.db.session(Purpose::Read).await?);
    let mut kinds = session.types_to_clear(retention).await?;
    let mut has_events = session.has_events_to_clear(retention).await?;
    if (has_events || !kinds.is_empty())
        && session.has_longer_retention(retention, retention.max(LEAST_PATIENCE)).await?
    {
        kinds.retain(|kind| served.contains(kind));
        has_events = false;
    }
    drop(session);
    let payloads = Vec::from_iter(kinds.iter().map(|kind| Sweep::Payloads { kind, retention }));
    for what in payloads.into_iter().chain(has_events.then_some(Sweep::Events { retention })) {
        let mut cleared = CHUNK;
        while cleared == CHUNK {
            let mut session = shared.db.session(Purpose::Write).await?;
            cleared = session.sweep(what, CHUNK).await?;
            session.commit().await?;
        }
    }
    Ok(())
}

/// Returns how long the search took.
async fn wake_stranded(shared: &Shared) -> Result<Duration> {
    let mut session = shared.db.session(Purpose::Read).await?;
    let started = Instant::now();
    let keys = session.stranded_ordering_keys(CHUNK).await?;
    let took = started.elapsed();
    drop(session);
    if !keys.is_empty() {
        let mut session = shared.db.session(Purpose::Write).await?;
        session.reschedule(Reschedule::FirstInOrder(&keys)).await?;
        session.commit().await?;
    }
    Ok(took)
}

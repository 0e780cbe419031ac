//! What a node does for declared types whether or not anybody polls.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep, timeout};

use super::desk::Desk;
use crate::error::Result;
use crate::outbox::worker::batch::{Batch, Claimed};
use crate::outbox::worker::gate::{Offer, STALL_INTERVAL};
use crate::outbox::worker::{housekeeping, schedule};
use crate::store::engine::Purpose;

/// How often a node that knows of no declared type looks for one. A poll or a report makes it look at once.
const IDLE_INTERVAL: Duration = Duration::from_secs(5);
const INTERVAL: Duration = Duration::from_millis(250);

/// Boxed, so that it is compiled in this crate.
pub(super) fn run(desk: &Desk) -> BoxFuture<'_, Infallible> {
    Box::pin(async move {
        loop {
            let changed = desk.changed.notified();
            log_failure(desk.refresh().await);
            if !desk.gates().kinds().is_empty() {
                break;
            }
            let _ = timeout(IDLE_INTERVAL, changed).await;
        }
        tokio::select! {
            never = schedule::poll(&desk.shared.db, |news| desk.deliver(&news)) => never,
            never = housekeeping::run(&desk.shared, &[]) => never,
            never = watch(desk) => never,
        }
    })
}

async fn watch(desk: &Desk) -> Infallible {
    let mut stall_check_at = Instant::now();
    loop {
        sleep(INTERVAL).await;
        let checking = stall_check_at <= Instant::now();
        if checking {
            stall_check_at = Instant::now() + STALL_INTERVAL;
            log_failure(notice_resumes(desk).await);
        }
        log_failure(desk.refresh().await);
        log_failure(recover(desk, checking).await);
        log_failure(desk.notice_ended_calls().await);
    }
}

/// Puts lapsed calls in doubt. If `checking`, also gives up on waiting effects in doubt whose key window has ended.
async fn recover(desk: &Desk, checking: bool) -> Result<()> {
    let now = Instant::now();
    let plans = Vec::from_iter(desk.gates().all().map(|gate| {
        let batch = gate.plan(now, Offer { slots: 0, serves: &|_| true, unblocks: false });
        let stalled = if checking && gate.has_work_due(now) { gate.types.clone() } else { Vec::new() };
        (gate.name.clone(), batch, stalled)
    }));
    for (provider, batch, stalled) in plans {
        let (batch, mut claimed) = (Batch { stalled: &stalled, ..batch }, Claimed::default());
        if !batch.is_empty() {
            batch.run(&desk.shared, Purpose::Write, &mut claimed).await?;
            desk.gates().get(&provider).into_iter().for_each(|gate| gate.start(&claimed, now));
        }
    }
    Ok(())
}

async fn notice_resumes(desk: &Desk) -> Result<()> {
    let open = Vec::from_iter(
        desk.gates().all().filter(|gate| gate.circuits.any_is_open()).map(|gate| gate.name.clone()),
    );
    for provider in open {
        let age = desk.shared.db.session(Purpose::Read).await?.since_resume(&provider).await?;
        if let Some((gate, age)) = desk.gates().get(&provider).zip(age) {
            gate.resume(age);
        }
    }
    Ok(())
}

/// The poll of the schedule warns of an outage.
fn log_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::debug!(%error, "upkeep for remote workers failed, and will be tried again");
    }
}

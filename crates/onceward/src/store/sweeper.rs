//! Removing what has expired. Correctness does not depend on it: readers check expiry themselves.

use std::sync::Arc;
use std::time::Duration;

use super::engine::Purpose;
use super::operations::Sweep;
use super::sessions::Sessions;
use crate::error::Result;

const INTERVAL: Duration = Duration::from_secs(5);
const SHRINK_INTERVAL: Duration = Duration::from_secs(2);
/// Rows in one transaction. A database with one writer keeps requests waiting until that transaction ends.
const CHUNK: usize = 1000;
/// The same for accounts whose points expire.
const ACCOUNTS: usize = 100;

pub(super) async fn run(sessions: Arc<Sessions>) {
    loop {
        tokio::time::sleep(INTERVAL).await;
        if let Err(error) = sweep_all(&sessions).await {
            tracing::debug!(%error, "sweeping failed, and will be tried again");
        }
    }
}

pub(super) async fn shrink(sessions: Arc<Sessions>) {
    loop {
        tokio::time::sleep(SHRINK_INTERVAL).await;
        if let Err(error) = sessions.engine().shrink().await {
            tracing::debug!(%error, "shrinking failed, and will be tried again");
        }
    }
}

pub(super) async fn sweep_all(sessions: &Sessions) -> Result<()> {
    for what in [Sweep::Keys, Sweep::UnstartedKeys, Sweep::Locks, Sweep::Marks, Sweep::Polls, Sweep::Counters]
    {
        let mut swept = CHUNK;
        while swept == CHUNK {
            let mut session = sessions.open(Purpose::Write).await?;
            swept = session.sweep(what, CHUNK).await?;
            session.commit().await?;
        }
    }
    expire_points(sessions).await
}

pub(super) async fn expire_points(sessions: &Sessions) -> Result<()> {
    let mut expired = ACCOUNTS;
    while expired > 0 {
        let mut session = sessions.open(Purpose::Write).await?;
        expired = session.expire_accounts(ACCOUNTS).await?;
        session.commit().await?;
    }
    Ok(())
}

//! A worker's chores that belong to no provider.

use std::convert::Infallible;
use std::time::Duration;

use super::Shared;
use crate::error::Result;
use crate::store::sql::connection::Purpose;
use crate::store::sql::{effects, queue};

const INTERVAL: Duration = Duration::from_secs(2);
/// Effects cleared in one transaction.
const CHUNK: usize = 500;

pub(super) async fn run(shared: &Shared) -> Infallible {
    loop {
        tokio::time::sleep(INTERVAL).await;
        if let Err(error) = once(shared).await {
            tracing::debug!(%error, "housekeeping failed, and will be tried again");
        }
    }
}

async fn once(shared: &Shared) -> Result<()> {
    let mut more = true;
    while more {
        let mut session = shared.db.session(Purpose::Write).await?;
        queue::wake_heads(session.connection()).await?;
        more = false;
        for effect_type in &shared.types {
            more |= effects::clear_old(session.connection(), &effect_type.kind, shared.retention, CHUNK)
                .await?
                == CHUNK;
        }
        session.commit().await?;
    }
    Ok(())
}

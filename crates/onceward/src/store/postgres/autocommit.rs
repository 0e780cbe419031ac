//! Writing request keys in one round trip, with no transaction around the statement.
//!
//! Such a statement commits even if its sender has given up on it, and a claim that committed after being withdrawn
//! would block its key. So each statement carries a deadline after which it must fail, and a sender that gets no reply
//! waits until that deadline has passed.

use std::time::Duration;

use sqlx::Postgres;
use tokio::time::Instant;

use super::keys;
use crate::error::{Error, Result};
use crate::model::time::Time;
use crate::store::engine::AtOnce;
use crate::store::keys::contract::KeyWrite;
use crate::store::operations::Operations;
use crate::store::pool::Lent;
use crate::store::sql::statement::statements;

statements!("operations.sql": CLOCK_AND_ISOLATION);

const VALID_FOR: Duration = Duration::from_secs(1);
/// For rounding, and for clocks that run at slightly different speeds.
const MARGIN: Duration = Duration::from_millis(20);
const READ_AGAIN_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Autocommit(Option<Reading>);

#[derive(Clone, Copy)]
struct Reading {
    /// The store's clock showed at least this time at `read_at`.
    time: Time,
    read_at: Instant,
    /// Claims need READ COMMITTED, and a statement on its own gets the database's default.
    is_read_committed: bool,
}

impl Autocommit {
    pub async fn write(&mut self, mut session: Lent<Postgres>, writes: &[KeyWrite]) -> Result<AtOnce> {
        let Reading { time, read_at, is_read_committed } =
            self.reading(&mut session).await.map_err(Error::unwritten)?;
        if !is_read_committed {
            return Ok(AtOnce::NotTried);
        }
        let void_by = Instant::now() + VALID_FOR;
        let error = match keys::write(session.connection(), writes, Some(time + (void_by - read_at))).await {
            Ok(written) => {
                session.end_committed();
                return Ok(AtOnce::Written(written));
            }
            Err(error) => error,
        };
        tracing::debug!(%error, "a write will be repeated in a transaction");
        self.0 = None;
        if error.may_still_run() {
            tokio::time::sleep_until(void_by + MARGIN).await;
        }
        Ok(AtOnce::Failed)
    }

    /// False if a recent reading shows that a statement on its own would fail.
    pub fn may_work(&self) -> bool {
        self.recent().is_none_or(|reading| reading.is_read_committed)
    }

    fn recent(&self) -> Option<Reading> {
        self.0.filter(|reading| reading.read_at.elapsed() < READ_AGAIN_AFTER)
    }

    async fn reading(&mut self, session: &mut Lent<Postgres>) -> Result<Reading> {
        if let Some(reading) = self.recent() {
            return Ok(reading);
        }
        let row = session.connection().sql().one(&CLOCK_AND_ISOLATION, &[]).await?;
        let (time, is_read_committed) = (row.get("now")?, row.get("is_read_committed")?);
        Ok(*self.0.insert(Reading { time, read_at: Instant::now(), is_read_committed }))
    }
}

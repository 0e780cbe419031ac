//! Writes to the audit log and the stored names, and removing what is no longer needed.

use std::time::Duration;

use super::connection::Connection;
use super::statement::statements;
use super::value::params;
use super::{clearing, counters};
use crate::error::{Error, Result};
use crate::model::operator::Operator;
use crate::model::records::Names;

statements!("audit.sql": APPEND);
statements!("events.sql": SWEEP_MARKS);
statements!("keys.sql": SWEEP_KEYS, SWEEP_HARMLESS, SWEEP_LOCKS);
statements!("names.sql": LOCK, WRITE);
statements!("remote.sql": SWEEP_POLLS);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Sweep<'a> {
    /// Request keys whose answer has expired.
    Keys,
    /// Request keys whose holder died in a transaction, or while it waited for a lock.
    UnstartedKeys,
    Locks,
    /// Marks whose window is over.
    Marks,
    /// Polls that are too old to be repeated.
    Polls,
    /// The rows that counting appends. Their amounts move into the totals.
    Counters,
    /// The contents of a type's effects that closed longer than `retention` ago.
    Payloads {
        kind: &'a str,
        retention: Duration,
    },
    /// The contents of the set-aside events that closed longer than `retention` ago.
    Events {
        retention: Duration,
    },
}

pub(crate) async fn audit(
    db: &mut dyn Connection,
    operator: &Operator,
    action: &str,
    target: &str,
    detail: &str,
) -> Result<()> {
    db.run(&APPEND, &params![&operator.name, action, target, &operator.reason, detail]).await
}

pub(crate) async fn replace_names(db: &mut dyn Connection, old: &Names, new: &Names) -> Result<bool> {
    if db.one(&LOCK, &[]).await?.json::<Names>("names")? != *old {
        return Ok(false);
    }
    db.run(&WRITE, &params![&serde_json::to_string(new).map_err(Error::store)?]).await?;
    Ok(true)
}

pub(crate) async fn sweep(db: &mut dyn Connection, what: Sweep<'_>, limit: usize) -> Result<usize> {
    let statement = match what {
        Sweep::Keys => &SWEEP_KEYS,
        Sweep::UnstartedKeys => &SWEEP_HARMLESS,
        Sweep::Locks => &SWEEP_LOCKS,
        Sweep::Marks => &SWEEP_MARKS,
        Sweep::Polls => &SWEEP_POLLS,
        Sweep::Counters => return counters::fold(db, limit).await,
        Sweep::Payloads { kind, retention } => {
            return clearing::expired_effects(db, kind, retention, limit).await;
        }
        Sweep::Events { retention } => return clearing::expired_events(db, retention, limit).await,
    };
    Ok(db.all(statement, &params![limit]).await?.len())
}

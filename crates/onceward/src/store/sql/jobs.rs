//! Writes to jobs. Each is one statement, fenced by a token or by the attempt that its writer saw.

use std::time::Duration;

use super::connection::Connection;
use super::statement::statements;
use super::value::params;
use crate::error::Result;
use crate::model::records::JobState;
use crate::model::token::Token;

statements!("jobs.sql": CLAIM, RENEW, FINISH, RESOLVE);

/// With no exit status, the job becomes ready to run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum JobChange {
    /// `seen` is the attempt to follow, in its state. `None` claims only a new key.
    Claim {
        token: Token,
        lease: Duration,
        seen: Option<(u32, JobState)>,
    },
    Renew {
        token: Token,
        lease: Duration,
    },
    Finish {
        token: Token,
        exit_status: Option<u32>,
    },
    /// Of an attempt that is unknown or has failed.
    Resolve {
        attempt: u32,
        exit_status: Option<u32>,
    },
}

pub(crate) async fn change(db: &mut dyn Connection, key: &str, change: JobChange) -> Result<bool> {
    let changed = match change {
        JobChange::Claim { token, lease, seen } => {
            let (attempt, state) = seen.unzip();
            db.first(&CLAIM, &params![key, token, lease, attempt, state.map(JobState::as_str)]).await
        }
        JobChange::Renew { token, lease } => db.first(&RENEW, &params![key, token, lease]).await,
        JobChange::Finish { token, exit_status } => {
            db.first(&FINISH, &params![key, token, exit_status]).await
        }
        JobChange::Resolve { attempt, exit_status } => {
            db.first(&RESOLVE, &params![key, exit_status, attempt]).await
        }
    };
    Ok(changed?.is_some())
}

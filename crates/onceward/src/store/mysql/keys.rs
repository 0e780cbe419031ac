//! A batch of claims and completions.
//!
//! Each statement costs MySQL as much as writing two rows. So the usual batch uses as few as it can, and asks only
//! whether everything went as usual. If not, it is repeated in a transaction that looks at each row.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use sqlx::MySql;
use tokio::time::{Instant, sleep_until};

use super::connection::{count_changes, execute_transaction};
use super::transactions::BEGUN_BY_ITS_WRITE;
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::request::{Claim, RequestId};
use crate::model::token::Token;
use crate::store::engine::AtOnce;
use crate::store::keys::contract::KeyWrite;
use crate::store::pool::{Lent, Pool};
use crate::store::sql::connection::Connection;
use crate::store::sql::keys::{claim_row, completion_rows, rival_columns, sorted_claims};
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, column, params};

statements!("keys.sql": COMPLETE);
statements!("operations.sql": RECORDS_OF_KEYS, HOLDERS, CLAIM, CLAIM_ALL_OR_FAIL, COMPLETE_AT_ONCE);

/// More than a batch has claims. If its keys have this many records, callers are sharing one.
const MAX_RECORDS: usize = 1000;
/// The second that `CLAIM_ALL_OR_FAIL` allows itself, and a margin for rounding and for the clocks' speeds.
const VALID_FOR: Duration = Duration::from_millis(1020);

pub(super) async fn write(db: &mut dyn Connection, writes: &[KeyWrite]) -> Result<HashSet<Token>> {
    let claims = unopposed(db, sorted_claims(writes)).await?;
    let mut written = db.batch(&CLAIM, claims.into_iter().map(claim_row)).await?;
    written.extend(db.batch(&COMPLETE, completion_rows(writes)).await?);
    column(&written, "token")
}

/// A batch with both claims and completions, which only a very small pool makes, is left to a transaction.
pub(super) async fn write_at_once(pool: &Arc<Pool<MySql>>, writes: &[KeyWrite]) -> Result<AtOnce> {
    let open = async || Lent::open(pool).await.map_err(Error::unwritten);
    let has_claims = writes.iter().any(|write| write.claim().is_some());
    let written = match writes.iter().filter(|write| write.is_completion()).count() {
        0 if has_claims => claim_at_once(open().await?, writes).await,
        completions if completions == writes.len() => complete_at_once(open().await?, writes).await,
        _ => Ok(AtOnce::NotTried),
    };
    match written {
        Err(error) if !error.is_unavailable() => {
            tracing::debug!(%error, "a write will be repeated in a transaction");
            Ok(AtOnce::Failed)
        }
        written => written,
    }
}

/// The insert and its commit are one message. If a node froze between the two, a retry of its key would hold up every
/// claim on another node. So a claim may commit after its sender has given up, and a sender that gets no reply waits
/// until it no longer can.
async fn claim_at_once(mut session: Lent<MySql>, writes: &[KeyWrite]) -> Result<AtOnce> {
    let claims = unopposed(session.connection(), sorted_claims(writes)).await.map_err(Error::unwritten)?;
    if claims.is_empty() {
        session.end_committed();
        return Ok(AtOnce::Written(HashSet::new()));
    }
    let void_by = Instant::now() + VALID_FOR;
    let mut session = session.begin(BEGUN_BY_ITS_WRITE).await?;
    let cells = Vec::from_iter(claims.iter().copied().flat_map(claim_row));
    match execute_transaction(session.connection(), &CLAIM_ALL_OR_FAIL, &cells).await {
        Ok(()) => {
            session.end_committed();
            Ok(AtOnce::Written(claims.iter().map(|claim| claim.token).collect()))
        }
        Err(error) if error.may_still_run() => {
            sleep_until(void_by).await;
            Ok(AtOnce::Failed)
        }
        Err(error) => Err(error),
    }
}

/// A completion is fenced, so it does no harm if it commits after its sender has given up.
async fn complete_at_once(mut session: Lent<MySql>, writes: &[KeyWrite]) -> Result<AtOnce> {
    let cells = Vec::from_iter(completion_rows(writes).flatten());
    let completed = count_changes(session.connection(), &COMPLETE_AT_ONCE, &cells).await?;
    session.end_committed();
    Ok(match completed == writes.len() as u64 {
        true => AtOnce::Written(writes.iter().map(KeyWrite::token).collect()),
        false => AtOnce::Failed,
    })
}

/// The claims whose key has no record, under its caller or an alias. An insert would lock the record that it met, so
/// two nodes that each retried a key of the other's would deadlock.
async fn unopposed<'a>(db: &mut dyn Connection, mut claims: Vec<&'a Claim>) -> Result<Vec<&'a Claim>> {
    let mut rows =
        db.batch(&RECORDS_OF_KEYS, claims.iter().map(|claim| params![&claim.id.key, MAX_RECORDS])).await?;
    if rows.len() >= MAX_RECORDS {
        rows = db.batch(&HOLDERS, claims.iter().copied().map(rival_columns)).await?;
    }
    let id = |row: &Row| Ok((row.get("key")?, row.get("scope")?, row.get("caller")?));
    let taken: Vec<(String, String, Digest)> = rows.iter().map(id).collect::<Result<_>>()?;
    let taken = HashSet::<_>::from_iter(taken.iter().map(|(key, scope, caller)| (key, scope, caller)));
    claims.retain(|Claim { id: RequestId { key, scope, caller }, aliases, .. }| {
        let mut callers =
            [Some(caller), aliases.redirected.as_ref(), aliases.v1_caller.as_ref()].into_iter().flatten();
        !callers.any(|caller| taken.contains(&(key, scope, caller)))
    });
    Ok(claims)
}

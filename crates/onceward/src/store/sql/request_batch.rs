//! One group commit of request keys.
//!
//! Nodes cannot deadlock. A batch inserts its claims first, in the order of their ids, and then
//! changes only rows that its own node holds. A change to another holder's row commits alone.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Sql;
use super::autocommit::Autocommit;
use super::connection::{Connection, Dialect, Purpose};
use super::requests::{apply, record};
use super::statement::statements;
use super::value::{Row, Value, params};
use crate::error::{Error, Result};
use crate::model::request::{Change, Claim, Record, RequestId};
use crate::model::time::Time;
use crate::model::token::Token;
use crate::store::group_commit::Committer;
use crate::store::keys::{Reply, Write};

statements!("requests.sql": CLAIM, COMPLETE, CLAIM_AND_COMPLETE, RIVALS);

const NO_BLOB: Value<'static> = Value::Blob(None);

pub(super) struct Batcher {
    sql: Arc<Sql>,
    autocommit: Autocommit,
}

impl Batcher {
    pub fn new(sql: &Arc<Sql>) -> Self {
        Self { sql: Arc::clone(sql), autocommit: Autocommit::default() }
    }

    /// `None` if it failed, as it may above READ COMMITTED, and has to be repeated in a transaction.
    async fn write_at_once(&mut self, writes: &[Write]) -> Result<Option<HashSet<Token>>> {
        let mut flight = self.autocommit.start(&self.sql).await.map_err(Error::unwritten)?;
        let void_after = Some(flight.void_after);
        let written = claim_and_complete(flight.connection(), writes, void_after).await;
        Ok(self.autocommit.finish(flight, written).await)
    }
}

impl Committer for Batcher {
    type Write = Write;
    type Reply = Reply;

    fn bytes(write: &Write) -> usize {
        write.bytes()
    }

    fn blocks(&self) -> bool {
        self.sql.dialect().blocks_in_groups()
    }

    async fn commit(&mut self, writes: &[Write]) -> Result<Vec<Reply>> {
        let at_once = self.sql.dialect() == Dialect::Postgres
            && writes
                .iter()
                .all(|write| matches!(write, Write::Claim(_) | Write::Change(.., Change::Complete { .. })));
        let written = if at_once { self.write_at_once(writes).await? } else { None };
        if written.as_ref().is_some_and(|written| writes.iter().all(|write| written.contains(&write.token())))
        {
            return Ok(writes.iter().map(|_| Reply::Done).collect());
        }

        let before_the_commit = async {
            let mut session = self.sql.open(Purpose::Group).await?;
            let written = match written {
                Some(written) => written,
                None => claim_and_complete(session.connection(), writes, None).await?,
            };
            Ok((the_rest(session.connection(), writes, &written).await?, session))
        };
        let (replies, session) = before_the_commit
            .await
            .map_err(|error: Error| if at_once { error } else { error.unwritten() })?;
        session.commit().await?;
        Ok(replies)
    }

    fn rest(&mut self) {
        self.autocommit.release();
    }
}

/// The tokens of the claims that won, and of the completions that were not fenced out.
async fn claim_and_complete(
    db: &mut dyn Connection,
    writes: &[Write],
    void_after: Option<Time>,
) -> Result<HashSet<Token>> {
    let mut claims = Vec::from_iter(claims(writes));
    claims.sort_unstable_by_key(|claim| &claim.id);
    let completions = writes.iter().filter_map(|write| match write {
        Write::Change(id, token, Change::Complete { answer }) => {
            Some(params![&id.key, &id.scope, &id.caller, *token, answer])
        }
        _ => None,
    });
    let claims = claims.into_iter().map(claim_row);
    let rows: Vec<Row> = if db.dialect() == Dialect::Postgres {
        let claims = claims.map(|claim| with_no_answer(claim, void_after));
        db.batch(&CLAIM_AND_COMPLETE, claims.chain(completions.map(with_no_claim))).await?
    } else {
        let mut rows = db.batch(&CLAIM, claims).await?;
        rows.extend(db.batch(&COMPLETE, completions).await?);
        rows
    };
    rows.iter().map(|row| row.get("token")).collect()
}

fn claims(writes: &[Write]) -> impl Iterator<Item = &Claim> {
    writes.iter().filter_map(|write| if let Write::Claim(claim) = write { Some(&**claim) } else { None })
}

/// The columns that say which records a claim can lose to.
fn bid(Claim { id, token, fingerprint, by_credential, aliases, .. }: &Claim) -> [Value<'_>; 9] {
    let RequestId { key, scope, caller } = id;
    let (redirected, former) = (aliases.redirected.as_ref(), aliases.former.as_ref());
    params![key, scope, caller, *token, fingerprint, *by_credential, redirected, former, aliases.untwinned]
}

fn claim_row(claim: &Claim) -> [Value<'_>; 15] {
    let Claim { particulars, harmless, summary, lease, timeout, ttl, .. } = claim;
    let particulars = Value::Blob(Some(particulars.as_bytes()));
    joined(&[&bid(claim), &params![particulars, *harmless, summary, *lease, *timeout, *ttl]])
}

fn with_no_answer(claim: [Value<'_>; 15], void_after: Option<Time>) -> [Value<'_>; 17] {
    joined(&[&claim, &params![NO_BLOB, void_after]])
}

fn with_no_claim([key, scope, caller, token, answer]: [Value<'_>; 5]) -> [Value<'_>; 17] {
    joined(&[
        &params![key, scope, caller, token, NO_BLOB, false, NO_BLOB, NO_BLOB, false],
        &params![NO_BLOB, false, "", 0_i64, 0_i64, 0_i64, answer, None::<Time>],
    ])
}

fn joined<'a, const WIDTH: usize>(parts: &[&[Value<'a>]]) -> [Value<'a>; WIDTH] {
    let mut values = parts.iter().copied().flatten();
    std::array::from_fn(|_| *values.next().expect("the parts fill the row"))
}

/// Reads what the losers lost to, and makes the other kinds of change.
async fn the_rest(db: &mut dyn Connection, writes: &[Write], written: &HashSet<Token>) -> Result<Vec<Reply>> {
    let losers = Vec::from_iter(claims(writes).filter(|claim| !written.contains(&claim.token)));
    let mut rivals = rivals(db, &losers).await?;
    let mut replies = Vec::with_capacity(writes.len());
    for write in writes {
        let done = match write {
            Write::Claim(claim) => match rivals.remove(&claim.token) {
                Some(rival) if rival.token != claim.token => {
                    replies.push(Reply::Rival(Box::new(rival)));
                    continue;
                }
                own => own.is_some() || written.contains(&claim.token),
            },
            Write::Change(_, token, Change::Complete { .. }) => written.contains(token),
            Write::Change(id, token, change) => apply(db, id, *token, change).await?,
        };
        replies.push(if done { Reply::Done } else { Reply::Missed });
    }
    Ok(replies)
}

/// The record that each claim lost to, by the claim's token.
async fn rivals(db: &mut dyn Connection, losers: &[&Claim]) -> Result<HashMap<Token, Record>> {
    let mut ranked = Vec::new();
    for row in db.batch(&RIVALS, losers.iter().map(|claim| bid(claim))).await? {
        ranked.push((row.get::<i64>("rank")?, row));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut rivals = HashMap::new();
    for (_, row) in ranked {
        if let Entry::Vacant(place) = rivals.entry(row.get("loser")?) {
            place.insert(record(&row)?);
        }
    }
    Ok(rivals)
}

//! Request keys in SQL.
//!
//! Nodes cannot deadlock. A batch inserts its claims first, in the order of their ids, and then
//! changes only rows that its own node holds. A change to another holder's row commits alone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::connection::{Connection, Purpose};
use super::statement::statements;
use super::value::{Row, params};
use super::{Sql, locks};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, Record, RequestId, RequestState};
use crate::model::token::Token;
use crate::store::background::Background;
use crate::store::group_commit::{Committer, GroupCommit};
use crate::store::keys::{Keys, Selection};

statements!("requests.sql": CLAIM, RIVALS, COMPLETE, RENEW, START, RELEASE, ABANDON, EVICT, SETTLE);
statements!("requests.sql": LIST, LIST_OPEN, LIST_KEY, HAZARDS);

/// How often a claim is made again when its rival vanishes between the insert and the read.
const CLAIM_ROUNDS: usize = 16;

pub(crate) struct SqlKeys {
    sql: Arc<Sql>,
    group: GroupCommit<Batcher>,
}

enum Write {
    Claim(Arc<Claim>),
    Change(RequestId, Token, Change),
}

enum Reply {
    Done,
    /// A change was fenced out, or a claim lost to a record that has since gone.
    Missed,
    Rival(Box<Record>),
}

impl SqlKeys {
    pub fn start(sql: Arc<Sql>, background: &Background) -> Self {
        Self { group: GroupCommit::start(Batcher(Arc::clone(&sql)), background), sql }
    }
}

impl Keys for SqlKeys {
    fn claim(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<Option<Record>>> {
        Box::pin(async move {
            for _ in 0..CLAIM_ROUNDS {
                match self.group.submit(Write::Claim(Arc::clone(&claim))).await? {
                    Reply::Done => return Ok(None),
                    Reply::Rival(record) => return Ok(Some(*record)),
                    Reply::Missed => {}
                }
            }
            Err(Error::unavailable("the key keeps changing hands"))
        })
    }

    fn withdraw(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // A delete would miss an insert whose COMMIT is on its way; another insert waits for it.
            if self.claim(Arc::new(Claim { harmless: true, ..(*claim).clone() })).await?.is_none() {
                self.change(claim.id.clone(), claim.token, Change::Release).await?;
            }
            Ok(())
        })
    }

    fn change(&self, id: RequestId, token: Token, change: Change) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            if !matches!(change, Change::Evict | Change::Settle { .. }) {
                let reply = self.group.submit(Write::Change(id, token, change)).await?;
                return Ok(matches!(reply, Reply::Done));
            }
            let mut session = self.sql.open(Purpose::Write).await?;
            let changed = apply(session.connection(), &id, token, &change).await?;
            session.commit().await?;
            Ok(changed)
        })
    }

    fn lock(&self, name: Digest, token: Token, lease: Duration) -> BoxFuture<'_, Result<Option<i64>>> {
        Box::pin(locks::lock(&self.sql, name, token, lease))
    }

    fn unlock(&self, name: Digest, token: Token) -> BoxFuture<'_, Result<()>> {
        Box::pin(locks::unlock(&self.sql, name, token))
    }

    fn list<'a>(&'a self, selection: &'a Selection) -> BoxFuture<'a, Result<Vec<Record>>> {
        Box::pin(async move {
            let statement = match (&selection.key, selection.state) {
                (Some(_), _) => &LIST_KEY,
                (None, Some(RequestState::Processing | RequestState::Unknown)) => &LIST_OPEN,
                (None, _) => &LIST,
            };
            let start = RequestId { key: String::new(), scope: String::new(), caller: Digest([0; 21]) };
            let after = selection.after.as_ref().unwrap_or(&start);
            let state = selection.state.map_or("", RequestState::as_str);
            let key = selection.key.as_ref().unwrap_or(&after.key);
            let params = params![
                &after.key,
                &after.scope,
                &after.caller,
                state,
                selection.limit,
                key,
                selection.since
            ];
            let mut session = self.sql.open(Purpose::Read).await?;
            session.connection().all(statement, &params).await?.iter().map(record).collect()
        })
    }

    fn ping(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { super::clock(self.sql.open(Purpose::Read).await?.connection()).await.map(drop) })
    }

    fn hazards(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async {
            let rows = self.sql.open(Purpose::Read).await?.connection().all(&HAZARDS, &[]).await?;
            rows.iter().map(|row| row.get("hazard")).collect()
        })
    }
}

/// Makes one change in the transaction that `db` is in.
pub(crate) async fn apply(
    db: &mut dyn Connection,
    id: &RequestId,
    token: Token,
    change: &Change,
) -> Result<bool> {
    let (key, scope, caller) = (&id.key, &id.scope, &id.caller);
    let held = params![key, scope, caller, token];
    let changed = match change {
        Change::Complete { answer } => {
            db.batch(&COMPLETE, [params![key, scope, caller, token, answer]]).await
        }
        Change::Renew { lease } => db.all(&RENEW, &params![key, scope, caller, token, *lease]).await,
        Change::Start { harmless, lease, timeout } => {
            db.all(&START, &params![key, scope, caller, token, *harmless, *lease, *timeout]).await
        }
        Change::Release => db.all(&RELEASE, &held).await,
        Change::Abandon => db.all(&ABANDON, &held).await,
        Change::Evict => db.all(&EVICT, &held).await,
        Change::Settle { answer, token: new_token } => {
            db.all(&SETTLE, &params![key, scope, caller, token, answer, *new_token]).await
        }
    };
    Ok(!changed?.is_empty())
}

struct Batcher(Arc<Sql>);

impl Committer for Batcher {
    type Write = Write;
    type Reply = Reply;

    fn bytes(write: &Write) -> usize {
        match write {
            Write::Change(_, _, Change::Complete { answer }) => answer.len(),
            _ => 0,
        }
    }

    async fn commit(&self, writes: &[Write]) -> Result<Vec<Reply>> {
        let mut session = self.0.open(Purpose::Write).await.map_err(Error::unwritten)?;
        let replies = write_all(session.connection(), writes).await.map_err(Error::unwritten)?;
        session.commit().await?;
        Ok(replies)
    }
}

async fn write_all(db: &mut dyn Connection, writes: &[Write]) -> Result<Vec<Reply>> {
    let mut claims = Vec::new();
    let mut completions = Vec::new();
    for write in writes {
        match write {
            Write::Claim(claim) => claims.push(&**claim),
            Write::Change(id, token, Change::Complete { answer }) => {
                completions.push(params![&id.key, &id.scope, &id.caller, *token, answer]);
            }
            Write::Change(..) => {}
        }
    }
    let won = insert(db, &mut claims).await?;
    let completed = tokens(db.batch(&COMPLETE, completions).await?)?;
    claims.retain(|claim| !won.contains(&claim.token));
    let mut rivals = rivals(db, &claims).await?;

    let mut replies = Vec::with_capacity(writes.len());
    for write in writes {
        let done = match write {
            Write::Claim(claim) => match rivals.remove(&claim.token) {
                Some(rival) if rival.token != claim.token => {
                    replies.push(Reply::Rival(Box::new(rival)));
                    continue;
                }
                own => own.is_some() || won.contains(&claim.token),
            },
            Write::Change(_, token, Change::Complete { .. }) => completed.contains(token),
            Write::Change(id, token, change) => apply(db, id, *token, change).await?,
        };
        replies.push(if done { Reply::Done } else { Reply::Missed });
    }
    Ok(replies)
}

/// The tokens of the claims that won.
async fn insert(db: &mut dyn Connection, claims: &mut [&Claim]) -> Result<HashSet<Token>> {
    claims.sort_unstable_by_key(|claim| &claim.id);
    let rows = claims.iter().map(|claim| {
        let Claim { id, token, fingerprint, by_credential, harmless, summary, lease, timeout, ttl } = claim;
        params![
            &id.key,
            &id.scope,
            &id.caller,
            *token,
            fingerprint,
            *by_credential,
            *harmless,
            summary,
            *lease,
            *timeout,
            *ttl
        ]
    });
    tokens(db.batch(&CLAIM, rows).await?)
}

/// The record that each claim lost to, by the claim's token.
async fn rivals(db: &mut dyn Connection, losers: &[&Claim]) -> Result<HashMap<Token, Record>> {
    let rows = losers.iter().map(|Claim { id, token, fingerprint, by_credential, .. }| {
        params![&id.key, &id.scope, &id.caller, *token, fingerprint, *by_credential]
    });
    let mut rivals = HashMap::new();
    for row in db.batch(&RIVALS, rows).await? {
        let loser = row.get("loser")?;
        if row.get("own")? || !rivals.contains_key(&loser) {
            rivals.insert(loser, record(&row)?);
        }
    }
    Ok(rivals)
}

fn tokens(rows: Vec<Row>) -> Result<HashSet<Token>> {
    rows.iter().map(|row| row.get("token")).collect()
}

fn record(row: &Row) -> Result<Record> {
    Ok(Record {
        id: RequestId { key: row.get("key")?, scope: row.get("scope")?, caller: row.get("caller")? },
        token: row.get("token")?,
        fingerprint: row.get("fingerprint")?,
        harmless: row.get("harmless")?,
        summary: row.get("summary")?,
        created_at: row.get("created_at")?,
        lease_until: row.get("lease_until")?,
        deadline: row.get("deadline")?,
        answer: row.maybe("answer")?,
        expires_at: row.maybe("expires_at")?,
        now: row.get("now")?,
    })
}

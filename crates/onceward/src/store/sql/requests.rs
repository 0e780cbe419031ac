//! Request keys in SQL.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::connection::{Connection, Purpose};
use super::request_batch::Batcher;
use super::statement::statements;
use super::value::{Row, params};
use super::{Sql, locks};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, Particulars, Record, RequestId, RequestState};
use crate::model::token::Token;
use crate::store::background::Background;
use crate::store::group_commit::GroupCommit;
use crate::store::keys::{Keys, Reply, Selection, Write};

statements!("requests.sql": COMPLETE, RENEW, START, RELEASE, ABANDON, EVICT, SETTLE);
statements!("requests.sql": READ, LIST, LIST_OPEN, LIST_KEY, HAZARDS);

/// How often a claim is made again when its rival vanishes between the insert and the read.
const CLAIM_ROUNDS: usize = 16;

pub(crate) struct SqlKeys {
    sql: Arc<Sql>,
    group: GroupCommit<Batcher>,
}

impl SqlKeys {
    pub fn start(sql: Arc<Sql>, background: &Background) -> Self {
        Self { group: GroupCommit::start(Batcher::new(&sql), background), sql }
    }
}

impl Keys for SqlKeys {
    fn claim(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<Option<Record>>> {
        Box::pin(async move {
            for _ in 0..CLAIM_ROUNDS {
                match self.group.submit(Write::Claim(Arc::clone(&claim))).await? {
                    Reply::Done => return Ok(None),
                    Reply::Rival(record) => return Ok(Some(*record)),
                    // Its rival has gone since.
                    Reply::Missed => {}
                }
            }
            Err(Error::unavailable("the key keeps changing hands"))
        })
    }

    fn read<'a>(&'a self, id: &'a RequestId) -> BoxFuture<'a, Result<Option<Record>>> {
        Box::pin(async move {
            let mut session = self.sql.open(Purpose::Read).await?;
            let row = session.connection().first(&READ, &params![&id.key, &id.scope, &id.caller]).await?;
            row.as_ref().map(record).transpose()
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
            if !matches!(change, Change::Evict { .. } | Change::Settle { .. }) {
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
        Box::pin(self.sql.check_writable())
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
        Change::Evict { deadline } => db.all(&EVICT, &params![key, scope, caller, token, *deadline]).await,
        Change::Settle { answer, token: new_token } => {
            db.all(&SETTLE, &params![key, scope, caller, token, answer, *new_token]).await
        }
    };
    Ok(!changed?.is_empty())
}

pub(super) fn record(row: &Row) -> Result<Record> {
    let particulars = |stored: Bytes| {
        Particulars::decode(&stored)
            .ok_or_else(|| Error::store("a key's record is damaged or from a newer version"))
    };
    Ok(Record {
        id: RequestId { key: row.get("key")?, scope: row.get("scope")?, caller: row.get("caller")? },
        token: row.get("token")?,
        fingerprint: row.get("fingerprint")?,
        by_credential: row.get("by_credential")?,
        particulars: row.maybe("particulars")?.map(particulars).transpose()?,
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

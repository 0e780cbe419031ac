//! Request keys in a database, written by group commit.
//!
//! To avoid deadlocks, a batch inserts its claims first, in the order of their ids, and then changes only rows that its
//! own node holds. A change to another holder's row, and each change to a lock, commits alone. MySQL can still deadlock,
//! as when a claim that others wait for is rolled back, or completions meet late renewals. The batch is then repeated.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::contract::{KeyReply, KeyWrite, Keys, Selection};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, Record, RequestId};
use crate::model::token::Token;
use crate::store::background::Background;
use crate::store::engine::{AtOnce, Features, Purpose};
use crate::store::group_commit::{Committer, GroupCommit};
use crate::store::operations::Operations;
use crate::store::sessions::Sessions;

/// How many times a claim is tried when the record that it lost to is gone before it can be read.
const CLAIM_ROUNDS: usize = 16;

pub(in crate::store) struct KeysInDatabase {
    sessions: Arc<Sessions>,
    group: GroupCommit<KeyCommitter>,
    /// Completions' own group, if they have one.
    completions: Option<GroupCommit<KeyCommitter>>,
}

impl KeysInDatabase {
    pub fn start(sessions: Arc<Sessions>, background: &Background) -> Self {
        let Features { batches_block, completes_keys_apart, .. } = sessions.features();
        let start = || GroupCommit::start(KeyCommitter(Arc::clone(&sessions)), batches_block, background);
        Self { group: start(), completions: completes_keys_apart.then(start), sessions }
    }
}

impl Keys for KeysInDatabase {
    fn claim(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<Option<Record>>> {
        Box::pin(async move {
            for _ in 0..CLAIM_ROUNDS {
                match self.group.submit(KeyWrite::Claim(Arc::clone(&claim))).await? {
                    KeyReply::Done => return Ok(None),
                    KeyReply::Rival(record) => return Ok(Some(*record)),
                    KeyReply::Missed => {}
                }
            }
            Err(Error::unavailable("other requests keep claiming and releasing the key"))
        })
    }

    fn read<'a>(&'a self, id: &'a RequestId) -> BoxFuture<'a, Result<Option<Record>>> {
        Box::pin(async move { self.sessions.open(Purpose::Read).await?.key(id).await })
    }

    fn withdraw(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // A delete would miss an insert that is still committing. A second insert waits for that commit.
            if self.claim(Arc::new(Claim { harmless: true, ..(*claim).clone() })).await?.is_none() {
                self.change(claim.id.clone(), claim.token, Change::Release).await?;
            }
            Ok(())
        })
    }

    fn change(&self, id: RequestId, token: Token, change: Change) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            if !matches!(change, Change::Evict { .. } | Change::Settle { .. } | Change::Erase { .. }) {
                let write = KeyWrite::Change(id, token, change);
                let group =
                    self.completions.as_ref().filter(|_| write.is_completion()).unwrap_or(&self.group);
                return Ok(matches!(group.submit(write).await?, KeyReply::Done));
            }
            let mut session = self.sessions.open(Purpose::Write).await?;
            let changed = session.change_key(&id, token, &change).await?;
            session.commit().await.map(|()| changed)
        })
    }

    fn lock(&self, name: Digest, token: Token, lease: Duration) -> BoxFuture<'_, Result<Option<i64>>> {
        Box::pin(async move {
            let mut session = self.sessions.open(Purpose::Write).await?;
            let Some(fence) = session.lock_resource(name, token, lease).await? else { return Ok(None) };
            session.commit().await.map(|()| Some(fence))
        })
    }

    fn unlock(&self, name: Digest, token: Token) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let mut session = self.sessions.open(Purpose::Write).await?;
            session.unlock_resource(name, token).await?;
            session.commit().await
        })
    }

    fn list<'a>(&'a self, selection: &'a Selection) -> BoxFuture<'a, Result<Vec<Record>>> {
        Box::pin(async move { self.sessions.open(Purpose::Read).await?.keys(selection).await })
    }

    fn scan<'a>(&'a self, visit: &'a mut (dyn FnMut(Record) + Send)) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut after = None;
            loop {
                let mut session = self.sessions.open(Purpose::Read).await?;
                let page = session.scan_keys(after.as_ref()).await?;
                let Some(last) = page.last() else { return Ok(()) };
                after = Some(last.id.clone());
                for record in page {
                    match record.expires_at.is_some() && record.answer.is_none() {
                        true => session.key(&record.id).await?.into_iter().for_each(&mut *visit),
                        false => visit(record),
                    }
                }
            }
        })
    }

    fn ping(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.sessions.check_writable())
    }

    fn hazards(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async { self.sessions.open(Purpose::Read).await?.hazards().await })
    }
}

struct KeyCommitter(Arc<Sessions>);

impl Committer for KeyCommitter {
    type Member = KeyWrite;
    type Reply = KeyReply;

    fn bytes(write: &KeyWrite) -> usize {
        write.bytes()
    }

    async fn commit(&mut self, writes: &[KeyWrite]) -> Result<Vec<KeyReply>> {
        let engine = self.0.ready().await.map_err(Error::unwritten)?;
        let at_once = engine.claim_and_complete_at_once(writes).await?;
        let was_tried = !matches!(at_once, AtOnce::NotTried);
        if matches!(&at_once, AtOnce::Written(written) if writes.iter().all(|write| written.contains(&write.token())))
        {
            return Ok(writes.iter().map(|_| KeyReply::Done).collect());
        }

        let before_the_commit = async {
            let mut session = engine.open(Purpose::Batch).await?;
            let written = match at_once {
                AtOnce::Written(written) => written,
                AtOnce::NotTried | AtOnce::Failed => session.claim_and_complete(writes).await?,
            };
            Ok((finish(session.operations_mut(), writes, &written).await?, session))
        };
        let (replies, session) = before_the_commit
            .await
            .map_err(|error: Error| if was_tried { error } else { error.unwritten() })?;
        session.commit().await.map(|()| replies)
    }
}

/// Reads the records that the losing claims lost to, and changes the leases.
async fn finish(
    db: &mut dyn Operations,
    writes: &[KeyWrite],
    written: &HashSet<Token>,
) -> Result<Vec<KeyReply>> {
    let claims = writes.iter().filter_map(KeyWrite::claim);
    let losers = Vec::from_iter(claims.filter(|claim| !written.contains(&claim.token)));
    let mut rivals = db.rivals(&losers).await?;
    let leases_changed = db.change_leases(writes).await?;
    let mut replies = Vec::with_capacity(writes.len());
    for (write, lease_changed) in writes.iter().zip(leases_changed) {
        let done = match write {
            KeyWrite::Claim(claim) => match rivals.remove(&claim.token) {
                Some(rival) if rival.token != claim.token => {
                    replies.push(KeyReply::Rival(Box::new(rival)));
                    continue;
                }
                own => own.is_some() || written.contains(&claim.token),
            },
            KeyWrite::Change(_, token, Change::Complete { .. }) => written.contains(token),
            KeyWrite::Change(..) => lease_changed,
        };
        replies.push(if done { KeyReply::Done } else { KeyReply::Missed });
    }
    Ok(replies)
}

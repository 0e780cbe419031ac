//! Claims and changes, any number of them in one call of one script.

use std::sync::{Arc, LazyLock};

use redis::{Script, ScriptInvocation, Value};

use super::connection::ManagedConnection;
use super::names::Names;
use super::record;
use crate::error::Result;
use crate::model::request::{Change, Claim, RequestId};
use crate::model::time::{Time, millis};
use crate::model::token::Token;
use crate::store::group_commit::Committer;
use crate::store::keys::contract::{KeyReply, KeyWrite};

static BATCH: LazyLock<Script> = LazyLock::new(|| {
    Script::new(concat!(
        include_str!("clock.lua"),
        include_str!("record.lua"),
        include_str!("claim.lua"),
        include_str!("change.lua"),
        include_str!("batch.lua"),
    ))
});

pub(super) enum Batched {
    /// A record that cannot be read fails only the claim that found it.
    Replied(Result<KeyReply>),
    /// The write must be made again alone.
    Returned(Box<KeyWrite>),
}

pub(super) struct Batcher(pub Arc<ManagedConnection>);

impl Committer for Batcher {
    type Member = KeyWrite;
    type Reply = Batched;

    fn bytes(write: &KeyWrite) -> usize {
        write.bytes()
    }

    async fn commit(&mut self, writes: &[KeyWrite]) -> Result<Vec<Self::Reply>> {
        // A full Redis checks its memory only at a script's first write, so no deletion may come before the claims.
        let mut ordered = Vec::from_iter(writes.iter().enumerate());
        ordered.sort_by_key(|(_, write)| matches!(write, KeyWrite::Change(..)));
        let sent = Vec::from_iter(ordered.iter().map(|(_, write)| *write));
        let replies = match run(&self.0, &sent).await {
            // Redis is full, or allows only one slot in a script. Some or all of these writes will work when sent
            // alone.
            Err(refusal) if !refusal.may_still_run() => Vec::new(),
            replies => replies?,
        };
        let mut replies = replies.into_iter().map(Batched::Replied);
        let mut placed = Vec::from_iter(ordered.into_iter().map(|(place, write)| {
            (place, replies.next().unwrap_or_else(|| Batched::Returned(Box::new(write.clone()))))
        }));
        placed.sort_by_key(|(place, _)| *place);
        Ok(placed.into_iter().map(|(_, reply)| reply).collect())
    }
}

pub(super) async fn run_alone(connection: &ManagedConnection, write: &KeyWrite) -> Result<KeyReply> {
    run(connection, &[write]).await?.remove(0)
}

async fn run(connection: &ManagedConnection, writes: &[&KeyWrite]) -> Result<Vec<Result<KeyReply>>> {
    let mut script = BATCH.prepare_invoke();
    for write in writes {
        match write {
            KeyWrite::Claim(claim) => add_claim(&mut script, claim)?,
            KeyWrite::Change(id, token, change) => add_change(&mut script, id, *token, change),
        }
    }
    let (now, replies): (i64, Vec<Value>) = connection.script(&script).await?;
    Ok(replies.into_iter().map(|value| reply(value, Time(now))).collect())
}

fn add_claim(script: &mut ScriptInvocation<'_>, claim: &Claim) -> Result<()> {
    let Claim { id, token, fingerprint, by_credential, aliases, harmless, lease, timeout, ttl, .. } = claim;
    let names = Names::of(&id.key);
    script.key(names.record(id)).key(names.open()).key(names.withdrawn(*token));
    let callers = [aliases.redirected, aliases.v1_caller].into_iter().flatten();
    for caller in callers.clone() {
        script.key(names.record_of(id, caller));
    }
    if *by_credential {
        script.key(names.twin(id, *fingerprint));
    }
    // A time to live of 0 is an error in Redis.
    let spans = (millis(*lease), millis(*timeout), millis(*ttl).max(1));
    let rivals = (callers.count(), by_credential, aliases.v1_by_fingerprint);
    script.arg(("claim", rivals, token.0, harmless, spans, record::about(claim)?));
    Ok(())
}

fn add_change(script: &mut ScriptInvocation<'_>, id: &RequestId, Token(token): Token, change: &Change) {
    let names = Names::of(&id.key);
    script.key(names.record(id)).key(names.open());
    match change {
        Change::Renew { lease } => script.arg(("renew", token, millis(*lease), "", "")),
        Change::Start { harmless, lease, timeout } => {
            script.arg(("start", token, millis(*lease), millis(*timeout), harmless))
        }
        Change::Complete { answer } => script.arg(("complete", token, &answer[..], "", "")),
        Change::Release => script.arg(("release", token, "", "", "")),
        Change::Abandon => script.arg(("abandon", token, "", "", "")),
        Change::Evict { deadline } => script.arg(("evict", token, deadline.0, "", "")),
        Change::Settle { answer, token: new } => script.arg(("settle", token, &answer[..], new.0, "")),
    };
}

fn reply(value: Value, now: Time) -> Result<KeyReply> {
    match value {
        Value::Int(1) => Ok(KeyReply::Done),
        Value::BulkString(stored) => Ok(KeyReply::Rival(Box::new(record::decode(stored.into(), now)?))),
        _ => Ok(KeyReply::Missed),
    }
}

//! Claims and changes, any number of them in one call of one script.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use redis::{Cmd, Script, Value};

use super::connection::{ManagedConnection, call_of};
use super::names::{Name, Names};
use super::record;
use crate::error::{Error, Result};
use crate::model::request::{Change, Claim};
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

/// About what one write adds to a call, without its answer.
const ARGUMENTS_OF_A_WRITE: usize = 8;
const BYTES_OF_A_WRITE: usize = 512;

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
        // The script takes the claims first. A full Redis checks its memory only at a script's first write, so no
        // deletion may come before them.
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

/// The claims among `writes` must come first.
async fn run(connection: &ManagedConnection, writes: &[&KeyWrite]) -> Result<Vec<Result<KeyReply>>> {
    let mut keys = Vec::with_capacity(4 * writes.len());
    let claims = writes.iter().map_while(|write| write.claim());
    claims.clone().for_each(|claim| add_keys_of_claim(&mut keys, claim));
    let keys_of_claims = keys.len();
    for write in writes {
        if let KeyWrite::Change(id, ..) = write {
            keys.push(Names::of(&id.key).record(id));
        }
    }

    let bytes = writes.iter().map(|write| BYTES_OF_A_WRITE + write.bytes()).sum();
    let mut call =
        call_of(&BATCH, keys.len(), Cmd::with_capacity(ARGUMENTS_OF_A_WRITE * writes.len(), bytes));
    keys.iter().for_each(|key| _ = call.arg(&key[..]));
    call.arg(claims.count()).arg(keys_of_claims);
    let mut scratch = Vec::with_capacity(BYTES_OF_A_WRITE);
    for write in writes {
        match write {
            KeyWrite::Claim(claim) => add_claim(&mut call, claim, &mut scratch)?,
            KeyWrite::Change(_, token, change) => add_change(&mut call, *token, change),
        }
    }
    let (now, replies): (i64, Vec<Value>) = connection.script(&BATCH, &call).await?;
    Ok(replies.into_iter().map(|value| reply(value, Time(now))).collect())
}

fn add_keys_of_claim(
    keys: &mut Vec<Name>,
    Claim { id, token, fingerprint, by_credential, aliases, .. }: &Claim,
) {
    let names = Names::of(&id.key);
    keys.extend([names.record(id), names.withdrawn(*token)]);
    keys.extend(by_credential.then(|| names.twin(id, *fingerprint)));
    keys.extend(
        [aliases.redirected, aliases.v1_caller]
            .into_iter()
            .flatten()
            .map(|caller| names.record_of(id, caller)),
    );
}

fn add_claim(call: &mut Cmd, claim: &Claim, scratch: &mut Vec<u8>) -> Result<()> {
    let Claim { token, by_credential, aliases, harmless, lease, timeout, ttl, .. } = claim;
    // The claim's terms are one argument, which most claims share and the script reads once.
    let others = aliases.redirected.iter().chain(&aliases.v1_caller).count();
    let [has_twin, v1_by_fingerprint, harmless] =
        [*by_credential, aliases.v1_by_fingerprint, *harmless].map(u8::from);
    // A time to live of 0 is an error in Redis.
    let (lease, timeout, ttl) = (millis(*lease), millis(*timeout), millis(*ttl).max(1));
    scratch.clear();
    write!(scratch, "{has_twin} {others} {v1_by_fingerprint} {harmless} {lease} {timeout} {ttl}")
        .map_err(Error::store)?;
    call.arg(&scratch[..]).arg(token.0);
    scratch.clear();
    record::write_about(scratch, claim)?;
    call.arg(&scratch[..]);
    Ok(())
}

fn add_change(call: &mut Cmd, Token(token): Token, change: &Change) {
    match change {
        Change::Renew { lease } => call.arg(("renew", token, millis(*lease), "")),
        Change::Start { harmless, lease, timeout } => {
            let kind = if *harmless { "start harmless" } else { "start" };
            call.arg((kind, token, millis(*lease), millis(*timeout)))
        }
        Change::Complete { answer } => call.arg(("complete", token, &answer[..], "")),
        Change::Release => call.arg(("release", token, "", "")),
        Change::Abandon => call.arg(("abandon", token, "", "")),
        Change::Evict { deadline } => call.arg(("evict", token, deadline.0, "")),
        Change::Settle { answer, token: new } => call.arg(("settle", token, &answer[..], new.0)),
        Change::Erase { answer, summary } => call.arg(("erase", token, &answer[..], summary)),
    };
}

fn reply(value: Value, now: Time) -> Result<KeyReply> {
    match value {
        Value::Int(1) => Ok(KeyReply::Done),
        Value::BulkString(stored) => Ok(KeyReply::Rival(Box::new(record::decode(stored.into(), now)?))),
        _ => Ok(KeyReply::Missed),
    }
}

//! Writes to request keys and resource locks.

use std::time::Duration;

use super::connection::Connection;
use super::statement::statements;
use super::value::{Value, joined, params};
use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, RequestId};
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;

statements!("keys.sql": COMPLETE, RENEW, START, RELEASE, ABANDON, EVICT, SETTLE, ERASE, LOCK, UNLOCK);

pub(crate) async fn change(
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
        Change::Erase { answer, summary } => {
            db.all(&ERASE, &params![key, scope, caller, token, answer, summary]).await
        }
    };
    Ok(!changed?.is_empty())
}

pub(crate) async fn lock(
    db: &mut dyn Connection,
    name: Digest,
    token: Token,
    lease: Duration,
) -> Result<Option<i64>> {
    db.first(&LOCK, &params![&name, token, lease]).await?.map(|row| row.get("fence")).transpose()
}

pub(crate) async fn unlock(db: &mut dyn Connection, name: Digest, token: Token) -> Result<()> {
    db.run(&UNLOCK, &params![&name, token]).await
}

/// In the order of their ids, so that two nodes' batches cannot deadlock.
pub(crate) fn sorted_claims(writes: &[KeyWrite]) -> Vec<&Claim> {
    let mut claims = Vec::from_iter(writes.iter().filter_map(KeyWrite::claim));
    claims.sort_unstable_by_key(|claim| &claim.id);
    claims
}

pub(crate) fn completion_rows(writes: &[KeyWrite]) -> impl Iterator<Item = [Value<'_>; 5]> {
    writes.iter().filter_map(|write| match write {
        KeyWrite::Change(id, token, Change::Complete { answer }) => {
            Some(params![&id.key, &id.scope, &id.caller, *token, answer])
        }
        _ => None,
    })
}

/// The columns that say which records a claim can lose to.
pub(crate) fn rival_columns(
    Claim { id, token, fingerprint, by_credential, aliases, .. }: &Claim,
) -> [Value<'_>; 9] {
    let RequestId { key, scope, caller } = id;
    let (redirected, v1_caller) = (aliases.redirected.as_ref(), aliases.v1_caller.as_ref());
    params![
        key,
        scope,
        caller,
        *token,
        fingerprint,
        *by_credential,
        redirected,
        v1_caller,
        aliases.v1_by_fingerprint
    ]
}

pub(crate) fn claim_row(claim: &Claim) -> [Value<'_>; 15] {
    let Claim { particulars, harmless, summary, lease, timeout, ttl, .. } = claim;
    let particulars = Value::Blob(Some(particulars.as_bytes()));
    joined(&[&rival_columns(claim), &params![particulars, *harmless, summary, *lease, *timeout, *ttl]])
}

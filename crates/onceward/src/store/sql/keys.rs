//! Writes to request keys and resource locks.

use std::collections::HashSet;
use std::time::Duration;

use super::connection::Connection;
use super::statement::{Statement, statements};
use super::value::{Value, column, joined, params};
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
    let changed = match change {
        Change::Complete { answer } => {
            db.batch(&COMPLETE, [params![key, scope, caller, token, answer]]).await
        }
        Change::Renew { .. } | Change::Start { .. } | Change::Release | Change::Abandon => {
            return Ok(change_leases(db, &[KeyWrite::Change(id.clone(), token, change.clone())]).await?[0]);
        }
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

/// A slow store makes more requests renew their leases. With a round trip for each, that would slow it further.
pub(crate) async fn change_leases(db: &mut dyn Connection, writes: &[KeyWrite]) -> Result<Vec<bool>> {
    let mut applied = vec![false; writes.len()];
    // The order in which one request makes them.
    for statement in [&RENEW, &START, &ABANDON, &RELEASE] {
        let rows = sorted(writes, |write| lease_row(write).filter(|(its, _)| *its == statement));
        let (places, batch): (Vec<_>, Vec<_>) = rows.map(|(place, (_, row))| (place, row)).unzip();
        let changed: HashSet<Token> = column(&db.batch(statement, batch).await?, "token")?;
        for place in places {
            applied[place] = changed.contains(&writes[place].token());
        }
    }
    Ok(applied)
}

fn lease_row(write: &KeyWrite) -> Option<(&'static Statement, [Value<'_>; 7])> {
    let KeyWrite::Change(RequestId { key, scope, caller }, token, change) = write else { return None };
    let unused = Duration::ZERO;
    let (statement, harmless, lease, timeout) = match *change {
        Change::Renew { lease } => (&RENEW, false, lease, unused),
        Change::Start { harmless, lease, timeout } => (&START, harmless, lease, timeout),
        Change::Abandon => (&ABANDON, false, unused, unused),
        Change::Release => (&RELEASE, false, unused, unused),
        _ => return None,
    };
    Some((statement, params![key, scope, caller, *token, harmless, lease, timeout]))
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

/// What `choose` takes from `writes`, each with its place. In the order of their ids, so that two batches take their
/// locks in one order.
fn sorted<'a, T>(
    writes: &'a [KeyWrite],
    choose: impl Fn(&'a KeyWrite) -> Option<T>,
) -> impl Iterator<Item = (usize, T)> {
    let mut chosen =
        Vec::from_iter(writes.iter().enumerate().filter_map(|(place, write)| Some((place, choose(write)?))));
    chosen.sort_unstable_by_key(|(place, _)| writes[*place].id());
    chosen.into_iter()
}

pub(crate) fn sorted_claims(writes: &[KeyWrite]) -> Vec<&Claim> {
    sorted(writes, KeyWrite::claim).map(|(_, claim)| claim).collect()
}

pub(crate) fn completion_rows(writes: &[KeyWrite]) -> impl Iterator<Item = [Value<'_>; 5]> {
    let rows = sorted(writes, |write| match write {
        KeyWrite::Change(id, token, Change::Complete { answer }) => {
            Some(params![&id.key, &id.scope, &id.caller, *token, answer])
        }
        _ => None,
    });
    rows.map(|(_, row)| row)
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

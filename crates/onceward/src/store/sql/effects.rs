//! Enqueueing effects, and the settings that workers share.

use std::time::Duration;

use serde::Serialize;

use super::connection::{Connection, Dialect};
use super::statement::{Statement, statements};
use super::value::params;
use super::{audit, clock, tallies};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::effect::{Enqueued, NewEffect, Policy};

statements!("effects.sql": ENQUEUE, ENQUEUE_IMPATIENTLY, FIRST_DIGEST);
statements!("effects.sql": REGISTER, UNREGISTER, POLICY, SET_PAUSED, PROVIDERS);
statements!("effects.sql": TYPES_TO_CLEAR, CLEAR_RESULTS, CLEAR_PAYLOADS, CLEAR_ATTEMPTS);

/// Their names in the audit log.
pub(crate) const PAUSE: &str = "providers.pause";
pub(crate) const RESUME: &str = "providers.resume";

/// A provider that some worker has served.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ProviderRecord {
    /// Its name.
    pub name: String,
    /// The effect types that it applies.
    pub types: Vec<String>,
    /// Whether an operator has stopped all sends to it.
    pub paused: bool,
}

pub(crate) async fn enqueue(db: &mut dyn Connection, effect: &NewEffect) -> Result<Enqueued> {
    enqueue_by(&ENQUEUE, db, effect).await
}

/// Like [`enqueue`], but on PostgreSQL it gives up on a lock after a moment.
pub(crate) async fn enqueue_impatiently(db: &mut dyn Connection, effect: &NewEffect) -> Result<Enqueued> {
    enqueue_by(&ENQUEUE_IMPATIENTLY, db, effect).await
}

async fn enqueue_by(
    on_postgres: &'static Statement,
    db: &mut dyn Connection,
    effect: &NewEffect,
) -> Result<Enqueued> {
    let NewEffect {
        key,
        kind,
        event_id,
        recipient,
        payload,
        digest,
        ordering_key,
        not_before,
        delay,
        traceparent,
    } = effect;
    let params = params![
        kind,
        event_id,
        payload,
        recipient,
        ordering_key.as_ref(),
        *not_before,
        *delay,
        traceparent.as_ref(),
        key,
        digest
    ];
    if db.dialect() == Dialect::Postgres {
        // The SQL function makes the key and the digest itself.
        return match db.one(on_postgres, &params[..8]).await?.get::<String>("result")?.as_str() {
            "created" => Ok(Enqueued::Created),
            "duplicate" => Ok(Enqueued::Duplicate),
            "conflict" => Ok(Enqueued::Conflict),
            other => Err(Error::store(format_args!("onceward.enqueue returned {other:?}"))),
        };
    }
    if db.first(&ENQUEUE, &params).await?.is_some() {
        return Ok(Enqueued::Created);
    }
    if db.one(&FIRST_DIGEST, &params![key]).await?.get::<Digest>("payload_digest")? != *digest {
        return Ok(Enqueued::Conflict);
    }
    tallies::count(db, tallies::DUPLICATE_EFFECTS, kind).await?;
    Ok(Enqueued::Duplicate)
}

/// Records which provider applies a type, and under what rules. Triggers keep it as money, and paused, if it was.
pub(crate) async fn register(
    db: &mut dyn Connection,
    kind: &str,
    provider: &str,
    policy: &Policy,
) -> Result<()> {
    let policy = serde_json::to_string(policy).map_err(Error::store)?;
    db.run(&REGISTER, &params![kind, provider, &policy]).await
}

/// Whether it was money until now. The row is made afresh, since an update would keep that.
pub(crate) async fn clear_money(db: &mut dyn Connection, kind: &str) -> Result<bool> {
    let row = db.first(&UNREGISTER, &params![kind]).await?;
    let row = row.ok_or_else(|| Error::not_found(format_args!("no worker has served the type {kind:?}")))?;
    let mut policy: Policy = serde_json::from_str(&row.get::<String>("policy")?).map_err(Error::store)?;
    let was_money = std::mem::take(&mut policy.money);
    register(db, kind, &row.get::<String>("provider")?, &policy).await.map(|()| was_money)
}

pub(crate) async fn policy(db: &mut dyn Connection, kind: &str) -> Result<Option<Policy>> {
    let Some(row) = db.first(&POLICY, &params![kind]).await? else { return Ok(None) };
    serde_json::from_str(&row.get::<String>("policy")?).map_err(Error::store)
}

pub(crate) async fn providers(db: &mut dyn Connection) -> Result<Vec<ProviderRecord>> {
    let mut providers = Vec::<ProviderRecord>::new();
    for row in db.all(&PROVIDERS, &[]).await? {
        let (name, kind): (String, String) = (row.get("provider")?, row.get("type")?);
        match providers.last_mut() {
            Some(last) if last.name == name => last.types.push(kind),
            _ => providers.push(ProviderRecord { name, types: vec![kind], paused: row.get("paused")? }),
        }
    }
    Ok(providers)
}

pub(crate) async fn set_paused(db: &mut dyn Connection, provider: &str, paused: bool) -> Result<()> {
    db.run(&SET_PAUSED, &params![provider, paused]).await
}

/// How long ago an operator last resumed this provider.
pub(crate) async fn since_resume(db: &mut dyn Connection, provider: &str) -> Result<Option<Duration>> {
    let Some(resume) = audit::latest(db, RESUME, provider).await? else { return Ok(None) };
    Ok(Some(clock(db).await?.since(resume.at)))
}

/// Those of `kinds` that [`clear_old`] has work for.
pub(crate) async fn types_to_clear(
    db: &mut dyn Connection,
    kinds: &[&str],
    retention: Duration,
) -> Result<Vec<String>> {
    let rows = db.batch(&TYPES_TO_CLEAR, kinds.iter().map(|kind| params![*kind, retention])).await?;
    rows.iter().map(|row| row.get("type")).collect()
}

/// Clears payloads and responses of up to `limit` effects that closed longer than `retention` ago.
pub(crate) async fn clear_old(
    db: &mut dyn Connection,
    kind: &str,
    retention: Duration,
    limit: usize,
) -> Result<usize> {
    let rows = db.all(&CLEAR_RESULTS, &params![kind, retention, limit]).await?;
    let ids = rows.iter().map(|row| row.get("id")).collect::<Result<Vec<i64>>>()?;
    db.batch(&CLEAR_PAYLOADS, ids.iter().map(|id| params![*id])).await?;
    db.batch(&CLEAR_ATTEMPTS, ids.iter().map(|id| params![*id])).await?;
    Ok(ids.len())
}

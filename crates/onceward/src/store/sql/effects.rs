//! Effects as callers and operators see them: enqueueing, reading, and the settings that workers share.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use super::connection::{Connection, Dialect};
use super::statement::statements;
use super::value::{Row, params};
use super::{from_the_end, tallies};
use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::effect::{EffectState, Enqueued, NewEffect, Policy};
use crate::model::time::Time;

statements!("effects.sql": ENQUEUE, FIRST_DIGEST, FIND, ATTEMPTS, LIST_CANCELLED, LIST_CANCELLED_BACK);
statements!("effects.sql": LIST, LIST_BACK, LIST_OPEN, LIST_OPEN_BACK, LIST_OF_EVENT, LIST_OF_EVENT_BACK);
statements!("effects.sql": REGISTER, UNREGISTER, POLICY, SET_PAUSED, PROVIDERS);
statements!("effects.sql": CLEAR_RESULTS, CLEAR_PAYLOADS, CLEAR_ATTEMPTS);

/// An effect and where it stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EffectRecord {
    /// Rises with each effect. Lists are in this order.
    pub id: i64,
    /// `type:event_id[:recipient]`.
    pub key: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: String,
    /// The event that caused it.
    pub event_id: String,
    /// Empty if it has none.
    pub recipient: String,
    /// Effects that share this run one at a time.
    pub ordering_key: Option<String>,
    /// Where it stands.
    pub state: EffectState,
    /// Starts at 1, and rises with each retry or forced resend.
    pub generation: u32,
    /// Calls made to the provider, in all generations.
    pub attempts: u32,
    /// What last went wrong.
    pub last_error: Option<String>,
    /// When it was enqueued.
    pub created_at: Time,
    /// When a worker will next look at it.
    pub due_at: Option<Time>,
    /// When it succeeded or was cancelled.
    pub finished_at: Option<Time>,
    /// `None` once retention has cleared it.
    pub payload: Option<Box<RawValue>>,
    /// The provider's last response.
    pub response: Option<Box<RawValue>>,
}

/// One call to a provider.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AttemptRecord {
    /// Starts at 1, and counts on across generations.
    pub number: u32,
    /// The generation whose key it carried.
    pub generation: u32,
    /// When it was claimed.
    pub started_at: Time,
    /// When its outcome was recorded.
    pub finished_at: Time,
    /// `applied`, `not_applied`, `refused` or `unknown`.
    pub outcome: String,
    /// Whether the provider said that it had seen the key.
    pub key_seen: bool,
    /// What went wrong.
    pub error: Option<String>,
    /// The provider's response.
    pub response: Option<Box<RawValue>>,
}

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

/// Which effects to list. An absent field matches all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EffectFilter {
    /// In this state.
    pub state: Option<EffectState>,
    /// Of this type.
    pub kind: Option<String>,
    /// Caused by this event.
    pub event_id: Option<String>,
    /// For this recipient.
    pub recipient: Option<String>,
    /// Of a type that this provider applies.
    pub provider: Option<String>,
    /// Enqueued within this long before now.
    pub since: Option<Duration>,
    /// Whose last error contains this text.
    pub error: Option<String>,
    /// List from the newest back, instead of from the oldest on.
    pub newest_first: bool,
}

pub(crate) async fn enqueue(db: &mut dyn Connection, effect: &NewEffect) -> Result<Enqueued> {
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
        return match db.one(&ENQUEUE, &params[..8]).await?.get::<String>("result")?.as_str() {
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

pub(crate) async fn find(db: &mut dyn Connection, key: &str) -> Result<EffectRecord> {
    let row = if key.contains('\0') { None } else { db.first(&FIND, &params![key]).await? };
    record(&row.ok_or_else(|| Error::not_found(format_args!("there is no effect {key:?}")))?)
}

pub(crate) async fn list(
    db: &mut dyn Connection,
    filter: &EffectFilter,
    after: i64,
    limit: usize,
) -> Result<Vec<EffectRecord>> {
    let EffectFilter { state, kind, event_id, recipient, provider, since, error, newest_first } = filter;
    let (forwards, backwards) = match (event_id, state) {
        (Some(_), _) => (&LIST_OF_EVENT, &LIST_OF_EVENT_BACK),
        (None, Some(state)) if !state.is_closed() => (&LIST_OPEN, &LIST_OPEN_BACK),
        (None, Some(EffectState::Cancelled)) => (&LIST_CANCELLED, &LIST_CANCELLED_BACK),
        _ => (&LIST, &LIST_BACK),
    };
    let (statement, after) = if *newest_first { (backwards, from_the_end(after)) } else { (forwards, after) };
    let escaped = |text: &String| text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    let pattern = error.as_ref().map(|text| format!("%{}%", escaped(text)));
    let state = state.map(EffectState::as_str);
    let params = params![
        after,
        limit,
        state,
        kind.as_ref(),
        provider.as_ref(),
        *since,
        pattern.as_ref(),
        event_id.as_ref(),
        recipient.as_ref()
    ];
    db.all(statement, &params).await?.iter().map(record).collect()
}

pub(crate) async fn attempts(db: &mut dyn Connection, effect: i64) -> Result<Vec<AttemptRecord>> {
    let attempt = |row: &Row| {
        Ok(AttemptRecord {
            number: row.get("number")?,
            generation: row.get("generation")?,
            started_at: row.get("started_at")?,
            finished_at: row.get("finished_at")?,
            outcome: row.get("outcome")?,
            key_seen: row.get("key_seen")?,
            error: row.maybe("error")?,
            response: json(row, "response")?,
        })
    };
    db.all(&ATTEMPTS, &params![effect]).await?.iter().map(attempt).collect()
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

fn record(row: &Row) -> Result<EffectRecord> {
    Ok(EffectRecord {
        id: row.get("id")?,
        key: row.get("key")?,
        kind: row.get("type")?,
        event_id: row.get("event_id")?,
        recipient: row.get("recipient")?,
        ordering_key: row.maybe("ordering_key")?,
        state: row.get("state")?,
        generation: row.get("generation")?,
        attempts: row.get("attempts")?,
        last_error: row.maybe("last_error")?,
        created_at: row.get("created_at")?,
        due_at: row.maybe("due_at")?,
        finished_at: row.maybe("finished_at")?,
        payload: json(row, "payload")?,
        response: json(row, "response")?,
    })
}

fn json(row: &Row, column: &str) -> Result<Option<Box<RawValue>>> {
    row.maybe(column)?.map(RawValue::from_string).transpose().map_err(Error::store)
}

//! Effects as operators read them.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use super::connection::Connection;
use super::from_the_end;
use super::statement::statements;
use super::value::{Row, params};
use crate::error::{Error, Result};
use crate::model::effect::EffectState;
use crate::model::time::Time;

statements!("effect_records.sql": FIND, READ, ATTEMPTS, LIST_CANCELLED, LIST_CANCELLED_BACK);
statements!("effect_records.sql": LIST, LIST_BACK, LIST_OPEN, LIST_OPEN_BACK, LIST_OF_EVENT, LIST_OF_EVENT_BACK);

/// A page ends once it holds this much of payloads and responses.
const MAX_PAGE_BYTES: usize = 8 * 1024 * 1024;
/// A record's size is known only once it is read, and may be nearly 2 MiB.
const READ_AT_A_TIME: usize = 16;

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
    /// Whether a call is under way, or an earlier one may have been applied.
    pub in_doubt: bool,
    /// The key that this generation went out under, with its namespace. `None` before that, and once it is done.
    pub provider_key: Option<String>,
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
    /// `applied`, `partial`, `not_applied`, `refused` or `unknown`.
    pub outcome: String,
    /// Whether the provider said that it had seen the key.
    pub key_seen: bool,
    /// What went wrong.
    pub error: Option<String>,
    /// The provider's response. Only the latest 8 MiB of an effect's responses are given.
    pub response: Option<Box<RawValue>>,
}

/// Which effects to list. An absent field matches all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EffectFilter {
    /// In this state.
    pub state: Option<EffectState>,
    /// Only those that are [in doubt](EffectRecord::in_doubt), whatever their state.
    pub in_doubt: bool,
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
    let EffectFilter { state, in_doubt, kind, event_id, recipient, provider, since, error, newest_first } =
        filter;
    let (forwards, backwards) = match (event_id, state) {
        (Some(_), _) => (&LIST_OF_EVENT, &LIST_OF_EVENT_BACK),
        (None, _) if *in_doubt => (&LIST_OPEN, &LIST_OPEN_BACK),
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
        recipient.as_ref(),
        *in_doubt
    ];
    let ids =
        db.all(statement, &params).await?.iter().map(|row| row.get("id")).collect::<Result<Vec<i64>>>()?;
    let (mut page, mut bytes) = (Vec::new(), 0);
    for ids in ids.chunks(READ_AT_A_TIME) {
        let rows = db.batch(&READ, ids.iter().map(|id| params![*id])).await?;
        let mut records = rows.iter().map(record).collect::<Result<Vec<_>>>()?;
        records.sort_by_key(|record| if *newest_first { -record.id } else { record.id });
        for record in records {
            bytes += [&record.payload, &record.response]
                .into_iter()
                .flatten()
                .map(|json| json.get().len())
                .sum::<usize>();
            page.push(record);
            if bytes >= MAX_PAGE_BYTES {
                return Ok(page);
            }
        }
    }
    Ok(page)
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
    db.all(&ATTEMPTS, &params![effect, MAX_PAGE_BYTES]).await?.iter().map(attempt).collect()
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
        in_doubt: row.get("in_doubt")?,
        provider_key: row.maybe("provider_key")?,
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

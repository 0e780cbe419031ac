//! Reading effects and their attempts.

use serde_json::value::RawValue;

use super::pattern;
use crate::error::{Error, Result};
use crate::model::effect::{EffectState, Progress};
use crate::model::records::{AttemptRecord, EffectFilter, EffectRecord};
use crate::store::operations::{EffectSelection, LockedEffect, Operations};
use crate::store::sql::effect_rows::{closed_progress, open_progress};
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, column, params};

statements!("effect_records.sql": FIND, READ, ATTEMPTS, LIST_CANCELLED, LIST_CANCELLED_BACK);
statements!("effect_records.sql": LIST, LIST_BACK, LIST_OPEN, LIST_OPEN_BACK, LIST_OF_EVENT, LIST_OF_EVENT_BACK);
statements!("effect_records.sql": LIST_OF_RECIPIENT, LIST_OF_RECIPIENT_BACK, LIST_OF_TRACE, LIST_OF_TRACE_BACK);
statements!("effect_records.sql": OPEN_PROGRESS, CLOSED_PROGRESS, FIRST_IN_ORDER);

/// A page ends once it holds this many bytes of payloads and responses.
const MAX_PAGE_BYTES: usize = 8 * 1024 * 1024;
/// A record's size is known only once it is read, and may be nearly 2 MiB.
const READ_AT_A_TIME: usize = 16;

impl dyn Operations {
    pub async fn effect(&mut self, key: &str) -> Result<EffectRecord> {
        let row = if key.contains('\0') { None } else { self.sql().first(&FIND, &params![key]).await? };
        record(&row.ok_or_else(|| Error::not_found(format_args!("there is no effect {key:?}")))?)
    }

    pub async fn effects(
        &mut self,
        filter: &EffectFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<EffectRecord>> {
        let EffectFilter {
            state,
            in_doubt,
            kind,
            event_id,
            recipient,
            trace_id,
            provider,
            since,
            error,
            newest_first,
        } = filter;
        let (forwards, backwards) = match (event_id, state) {
            _ if trace_id.is_some() => (&LIST_OF_TRACE, &LIST_OF_TRACE_BACK),
            (Some(_), _) => (&LIST_OF_EVENT, &LIST_OF_EVENT_BACK),
            _ if recipient.as_ref().is_some_and(|id| !id.is_empty()) => {
                (&LIST_OF_RECIPIENT, &LIST_OF_RECIPIENT_BACK)
            }
            (None, _) if *in_doubt => (&LIST_OPEN, &LIST_OPEN_BACK),
            (None, Some(state)) if !state.is_closed() => (&LIST_OPEN, &LIST_OPEN_BACK),
            (None, Some(EffectState::Cancelled)) => (&LIST_CANCELLED, &LIST_CANCELLED_BACK),
            _ => (&LIST, &LIST_BACK),
        };
        let (statement, after) = if *newest_first {
            (backwards, if after == 0 { i64::MAX } else { after })
        } else {
            (forwards, after)
        };
        let pattern = error.as_deref().map(pattern::containing);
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
            *in_doubt,
            trace_id.as_ref()
        ];
        let ids: Vec<i64> = column(&self.sql().all(statement, &params).await?, "id")?;
        let (mut page, mut bytes) = (Vec::new(), 0);
        for ids in ids.chunks(READ_AT_A_TIME) {
            let mut records = self.effects_with_ids(ids).await?;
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

    /// In any order.
    pub async fn effects_with_ids(&mut self, ids: &[i64]) -> Result<Vec<EffectRecord>> {
        self.sql().batch(&READ, ids.iter().map(|id| params![*id])).await?.iter().map(record).collect()
    }

    /// `None` if the effect is just being reopened.
    pub async fn progress(&mut self, effect: i64) -> Result<Option<Progress>> {
        match self.sql().first(&OPEN_PROGRESS, &params![effect]).await? {
            Some(row) => open_progress(&row).map(Some),
            None => self
                .sql()
                .first(&CLOSED_PROGRESS, &params![effect])
                .await?
                .as_ref()
                .map(closed_progress)
                .transpose(),
        }
    }

    /// The key of the first unfinished effect with this ordering key, if it comes before `effect`.
    pub async fn first_in_order(&mut self, ordering_key: &str, effect: i64) -> Result<Option<String>> {
        self.sql()
            .first(&FIRST_IN_ORDER, &params![ordering_key, effect])
            .await?
            .map(|row| row.get("key"))
            .transpose()
    }

    pub async fn attempts(&mut self, effect: i64) -> Result<Vec<AttemptRecord>> {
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
        self.sql().all(&ATTEMPTS, &params![effect, MAX_PAGE_BYTES]).await?.iter().map(attempt).collect()
    }

    /// Locks the effect with this key.
    pub async fn lock_effect(&mut self, key: &str) -> Result<LockedEffect> {
        let id = self.effect(key).await?.id;
        let locked = self.lock_effects(EffectSelection::Ids(vec![id])).await?.pop();
        locked.ok_or_else(|| Error::unavailable("workers keep changing the effect; try again"))
    }
}

fn record(row: &Row) -> Result<EffectRecord> {
    Ok(EffectRecord {
        id: row.get("id")?,
        key: row.get("key")?,
        kind: row.get("type")?,
        event_id: row.get("event_id")?,
        recipient: row.get("recipient")?,
        ordering_key: row.maybe("ordering_key")?,
        trace_id: row.maybe("trace_id")?,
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

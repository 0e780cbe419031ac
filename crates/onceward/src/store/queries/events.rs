//! Reading marks, the events that were set aside, and the reports of stuck consumers.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::model::intent::Intent;
use crate::model::records::{EventFilter, EventRecord, EventState, KeptEvent, Mark, StuckConsumer};
use crate::store::operations::Operations;
use crate::store::sql::events::STUCK_REPORT_LIFE;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("events.sql": READ_MARKS, ANY_MARK, FIND, LIST, LIST_WITH_ID, LIST_STUCK);

impl dyn Operations {
    /// The marks of those of `event_ids` that have one.
    pub async fn marks(&mut self, consumer: &str, event_ids: &[&str]) -> Result<HashMap<String, Mark>> {
        let rows = self.sql().batch(&READ_MARKS, event_ids.iter().map(|id| params![consumer, *id])).await?;
        rows.iter().map(|row| Ok((row.get("event_id")?, mark(row)?))).collect()
    }

    pub async fn mark(&mut self, consumer: &str, event_id: &str) -> Result<Option<Mark>> {
        Ok(self.marks(consumer, &[event_id]).await?.remove(event_id))
    }

    pub async fn has_marks(&mut self, consumer: &str) -> Result<bool> {
        Ok(self.sql().first(&ANY_MARK, &params![consumer]).await?.is_some())
    }

    pub async fn event(&mut self, id: i64) -> Result<KeptEvent> {
        let row = self.sql().first(&FIND, &params![id]).await?;
        let row = row.ok_or_else(|| Error::not_found(format_args!("there is no event {id}")))?;
        let record = record(&row)?;
        let headers = if record.cleared { Vec::new() } else { row.json("headers")? };
        Ok(KeptEvent { record, headers, body: row.get("body")? })
    }

    pub async fn events(
        &mut self,
        filter: &EventFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<EventRecord>> {
        let EventFilter { state, consumer, event_id, since, error } = filter;
        let state = state.map(EventState::as_str);
        let params =
            params![after, limit, state, consumer.as_ref(), event_id.as_ref(), *since, error.as_ref()];
        self.sql().all(&LIST, &params).await?.iter().map(record).collect()
    }

    /// In every state, newest first.
    pub async fn events_with_id(&mut self, event_id: &str, limit: usize) -> Result<Vec<EventRecord>> {
        self.sql().all(&LIST_WITH_ID, &params![event_id, limit]).await?.iter().map(record).collect()
    }

    /// The oldest report of each consumer.
    pub async fn stuck_consumers(&mut self) -> Result<Vec<StuckConsumer>> {
        let read = |row: &Row| {
            Ok(StuckConsumer {
                consumer: row.get("consumer")?,
                reason: row.get("reason")?,
                since: row.get("since")?,
            })
        };
        let mut stuck = self
            .sql()
            .all(&LIST_STUCK, &params![STUCK_REPORT_LIFE])
            .await?
            .iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        stuck.dedup_by(|later, first| later.consumer == first.consumer);
        Ok(stuck)
    }
}

fn mark(row: &Row) -> Result<Mark> {
    let intent =
        row.maybe("rules")?.zip(row.maybe("writes")?).map(|(rules, writes)| Intent { rules, writes });
    Ok(Mark { refused: row.get("refused")?, accepted_at: row.get("accepted_at")?, intent })
}

fn record(row: &Row) -> Result<EventRecord> {
    Ok(EventRecord {
        id: row.get("id")?,
        consumer: row.get("consumer")?,
        event_id: row.maybe("event_id")?,
        state: row.get::<String>("state")?.parse().map_err(Error::store)?,
        reason: row.get("reason")?,
        received_at: row.get("received_at")?,
        deliveries: row.get("deliveries")?,
        cleared: row.get("cleared")?,
    })
}

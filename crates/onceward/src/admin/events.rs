//! Events that were set aside, for operators.
//!
//! [`Consumer::retry_event`](crate::Consumer::retry_event) runs one again.

use super::{Admin, EventFilter, EventRecord, KeptEvent, MAX_PAGE, Operator};
use crate::error::{Error, Result};
use crate::store::operations::Closing;

impl Admin {
    /// Events in the order they were set aside, from after the one with the id `after`; 0 is the start.
    pub async fn events(&self, filter: &EventFilter, after: i64, limit: usize) -> Result<Vec<EventRecord>> {
        self.read().await?.events(filter, after, limit.min(MAX_PAGE)).await
    }

    /// The event with this [`EventRecord::id`], with its headers and body.
    pub async fn event(&self, record: i64) -> Result<KeptEvent> {
        self.read().await?.event(record).await
    }

    /// Whether this consumer remembers the id of any event.
    pub async fn has_marks(&self, consumer: &str) -> Result<bool> {
        self.read().await?.has_marks(consumer).await
    }

    /// Records that an event needs no action. It can still be retried, until retention clears it. If it is delivered and
    /// rejected again, it is back on the list.
    pub async fn dismiss_event(&self, record: i64, by: &Operator) -> Result<()> {
        let mut session = self.write().await?;
        let EventRecord { consumer, state, .. } = session.event(record).await?.record;
        let state = state.as_str();
        if !session.close_set_aside(Closing::Dismissed { record }).await? {
            return Err(Error::refused(format_args!("event {record} no longer waits for an operator")));
        }
        self.commit(session, by, "events.dismiss", &record.to_string(), &format!("{consumer}: was {state}"))
            .await
    }
}

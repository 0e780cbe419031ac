//! Rejected and refused events, for operators. [`Consumer::retry_event`](crate::Consumer::retry_event) runs one again.

use super::{Admin, EventFilter, EventRecord, KeptEvent, MAX_PAGE};
use crate::error::Result;
use crate::store::sql::set_aside;

impl Admin {
    /// Events in the order they were set aside, from after the one with the id `after`; 0 is the start.
    pub async fn events(&self, filter: &EventFilter, after: i64, limit: usize) -> Result<Vec<EventRecord>> {
        set_aside::list(self.read().await?.connection(), filter, after, limit.min(MAX_PAGE)).await
    }

    /// The event with this [`EventRecord::id`], whole.
    pub async fn event(&self, id: i64) -> Result<KeptEvent> {
        set_aside::find(self.read().await?.connection(), id).await
    }
}

//! Connecting an event's id, as its sender gave it, with the ids of its entries and effects: `[prefix.]id[@time]`.

use std::collections::BTreeSet;

use super::{Admin, Arrival, EventRecord};
use crate::error::Result;
use crate::model::event_id;

/// One event, and what its consumers have kept of it.
pub(super) struct FoundEvent {
    /// With its prefix, and with no time.
    pub id: String,
    /// The ids that its entries and effects may have. A consumer with a window makes one for each window.
    pub stored_ids: Vec<String>,
    pub arrivals: Vec<Arrival>,
    pub set_aside: Vec<EventRecord>,
}

impl Admin {
    /// The events that `text` may name, as a sender's id or as a stored id. Each list has up to `limit` items.
    pub(super) async fn events_named(&self, text: &str, limit: usize) -> Result<Vec<FoundEvent>> {
        let mut found = Vec::new();
        if event_id::without_time(text).1.is_some() {
            found.push(self.event_behind(text, limit).await?);
        }
        let as_sent = event_id::of_mark(text)?;
        for prefix in self.known_prefixes() {
            let id = event_id::of_effects(prefix, &as_sent, None);
            let mut event = self.deliveries(id, Some((prefix, &as_sent)), limit).await?;
            let (low, high) = (format!("{}@0", event.id), format!("{}@:", event.id));
            event.stored_ids = self.read().await?.event_ids_between(&low, &high, limit).await?;
            event.stored_ids.retain(|stored| event_id::without_time(stored).0 == event.id);
            event.stored_ids.push(event.id.clone());
            found.push(event);
        }
        Ok(found)
    }

    /// The event whose entries and effects have this id.
    pub(super) async fn event_behind(&self, stored_id: &str, limit: usize) -> Result<FoundEvent> {
        let (id, accepted_at) = event_id::without_time(stored_id);
        let mut event = self.deliveries(id.to_owned(), None, limit).await?;
        event.arrivals.retain(|arrival| accepted_at.is_none_or(|time| time == arrival.accepted_at));
        Ok(FoundEvent { stored_ids: vec![stored_id.to_owned()], ..event })
    }

    /// `known` is a prefix and a sender's id that give `id`. It is needed if `id` was too long to store whole.
    async fn deliveries(&self, id: String, known: Option<(&str, &str)>, limit: usize) -> Result<FoundEvent> {
        let readings = self.known_prefixes().into_iter().filter_map(|prefix| match prefix {
            "" => Some((prefix, &*id)),
            _ => Some((prefix, id.strip_prefix(prefix)?.strip_prefix('.')?)),
        });
        let (mut session, mut arrivals, mut set_aside) = (self.read().await?, Vec::new(), Vec::new());
        for (prefix, as_sent) in BTreeSet::from_iter(readings.chain(known)) {
            let has_prefix =
                |consumer: &str| self.prefixes.get(consumer).map_or("", String::as_str) == prefix;
            let marks = session.arrivals(as_sent, limit).await?;
            arrivals.extend(marks.into_iter().filter(|arrival| has_prefix(&arrival.consumer)));
            let records = session.events_with_id(as_sent, limit).await?;
            set_aside.extend(records.into_iter().filter(|record| has_prefix(&record.consumer)));
        }
        Ok(FoundEvent { id, stored_ids: Vec::new(), arrivals, set_aside })
    }

    fn known_prefixes(&self) -> BTreeSet<&str> {
        self.prefixes.values().map(String::as_str).chain([""]).collect()
    }
}

//! Finding every record that has a given key, event id or account.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    Admin, Arrival, Balance, EffectFilter, EffectRecord, EntryRecord, EventFilter, EventRecord,
    RequestFilter, RequestRecord,
};
use crate::error::{ErrorKind, Result};
use crate::model::text;

const MAX_OF_EACH: usize = 100;
/// No key is longer.
const MAX_QUERY: usize = 2500;

/// What a search found, up to 100 of each kind.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SearchResults {
    /// Consumers' marks on an event with this id.
    pub arrivals: Vec<Arrival>,
    /// Events with this id that were set aside.
    pub events: Vec<EventRecord>,
    /// Ledger entries of the event with this id.
    pub entries: Vec<EntryRecord>,
    /// Effects of the event with this id.
    pub effects: Vec<EffectRecord>,
    /// The balances of the account with this name.
    pub balances: Vec<Balance>,
    /// Requests with this key.
    pub requests: Vec<RequestRecord>,
}

impl Admin {
    /// Finds the records with exactly this event id, account or request key. An effect's key finds its event's records.
    pub async fn search(&self, text: &str) -> Result<SearchResults> {
        text::check("search text", text, MAX_QUERY)?;
        let event_id = match self.effect(text).await {
            Ok(effect) => effect.event_id,
            Err(error) if error.kind() == ErrorKind::NotFound => text.to_owned(),
            Err(error) => return Err(error),
        };
        let mut found = SearchResults::default();
        let of_event = EffectFilter { event_id: Some(event_id.clone()), ..EffectFilter::default() };
        found.effects = self.effects(&of_event, 0, MAX_OF_EACH).await?;
        found.requests = self
            .requests(
                &RequestFilter { key: Some(text.to_owned()), ..RequestFilter::default() },
                None,
                MAX_OF_EACH,
            )
            .await?;
        // An entry's or effect's event id may have a prefix (`PREFIX.ID`) or a time (`ID@TIME`) added to the sender's.
        let unprefixed = [&*event_id, event_id.split_once('.').map_or(&*event_id, |(_, rest)| rest)];
        let as_sent = BTreeSet::from_iter(
            unprefixed.into_iter().flat_map(|id| [id, id.rsplit_once('@').map_or(id, |(id, _)| id)]),
        );
        for id in as_sent {
            found.events.extend(
                self.events(
                    &EventFilter { event_id: Some(id.to_owned()), ..EventFilter::default() },
                    0,
                    MAX_OF_EACH,
                )
                .await?,
            );
            found.arrivals.extend(self.read().await?.arrivals(id, MAX_OF_EACH).await?);
        }
        let mut session = self.read().await?;
        found.entries = session.entries_of_event(&event_id, MAX_OF_EACH).await?;
        found.balances = session.balances(text, MAX_OF_EACH).await?;
        Ok(found)
    }
}

//! Finding every record that has a given name.

use std::collections::BTreeSet;

use serde::Serialize;

use super::event_ids::FoundEvent;
use super::{
    Admin, Arrival, Balance, EffectFilter, EffectRecord, EntryRecord, EventRecord, RequestFilter,
    RequestRecord,
};
use crate::error::{ErrorKind, Result};
use crate::model::effect::EffectState::{Failed, Partial, Pending, Sending, Unknown};
use crate::model::{text, trace};

const MAX_OF_EACH: usize = 100;
/// One more than is shown, to learn whether a list is whole.
const TO_READ: usize = MAX_OF_EACH + 1;
/// No key is longer.
const MAX_QUERY: usize = 2500;

/// What a search found, up to 100 of each kind.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SearchResults {
    /// Which of the records below belong to one event. Consumers with different prefixes have different events.
    pub stories: Vec<Story>,
    /// Consumers' marks on an event with this id.
    pub arrivals: Vec<Arrival>,
    /// Events with this id that were set aside, in any state.
    pub events: Vec<EventRecord>,
    /// Ledger entries of the event with this id.
    pub entries: Vec<EntryRecord>,
    /// Effects of the event, the recipient or the trace with this id. Unfinished effects are the last to be left out.
    pub effects: Vec<EffectRecord>,
    /// The balances of the account with this name.
    pub balances: Vec<Balance>,
    /// Requests with this key.
    pub requests: Vec<RequestRecord>,
    /// The names of the lists above that have more records than are given.
    pub cut_short: BTreeSet<&'static str>,
}

/// One event among a search's results.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Story {
    /// The event's id, with its consumer's prefix.
    pub id: String,
    /// The event ids of its entries and effects.
    pub event_ids: Vec<String>,
    /// The consumer and the event id of each of its arrivals and set-aside records.
    #[cfg_attr(feature = "utoipa6", schema(value_type = Vec<Vec<String>>))]
    pub deliveries: BTreeSet<(String, String)>,
}

impl Admin {
    /// Finds the records with exactly this event id, recipient, account, request key or trace id. An effect's key finds
    /// its event's records. For consumers that have a prefix, see [`prefix`](Self::prefix).
    pub async fn search(&self, text: &str) -> Result<SearchResults> {
        text::check("search text", text, MAX_QUERY)?;
        let mut found = SearchResults::default();
        let events = match self.effect(text).await {
            Ok(effect) => {
                let event = self.event_behind(&effect.event_id, TO_READ).await?;
                found.effects.push(effect);
                vec![event]
            }
            Err(error) if error.kind() == ErrorKind::NotFound => self.events_named(text, TO_READ).await?,
            Err(error) => return Err(error),
        };
        for event in events {
            self.add_event(&mut found, event).await?;
        }
        let trace_id = trace::id(text).map_or_else(|| text.to_ascii_lowercase(), str::to_owned);
        for filter in [
            EffectFilter { recipient: Some(text.to_owned()), ..EffectFilter::default() },
            EffectFilter { trace_id: Some(trace_id), ..EffectFilter::default() },
        ] {
            self.add_effects(&mut found, filter).await?;
        }
        let with_key = RequestFilter { key: Some(text.to_owned()), ..RequestFilter::default() };
        found.requests = self.requests(&with_key, None, TO_READ).await?;
        found.balances = self.read().await?.balances(text, TO_READ).await?;
        Ok(found.cut(text))
    }

    async fn add_event(&self, found: &mut SearchResults, event: FoundEvent) -> Result<()> {
        let FoundEvent { id, stored_ids, arrivals, set_aside } = event;
        let mut event_ids = Vec::new();
        for event_id in stored_ids {
            let entries = self.read().await?.entries_of_event(&event_id, TO_READ).await?;
            let filter = EffectFilter { event_id: Some(event_id.clone()), ..EffectFilter::default() };
            if self.add_effects(found, filter).await? || !entries.is_empty() {
                event_ids.push(event_id);
            }
            found.entries.extend(entries);
        }
        let marked = arrivals.iter().map(|arrival| (arrival.consumer.clone(), arrival.event_id.clone()));
        let kept =
            set_aside.iter().filter_map(|event| Some((event.consumer.clone(), event.event_id.clone()?)));
        let deliveries = BTreeSet::from_iter(marked.chain(kept));
        if !(event_ids.is_empty() && deliveries.is_empty()) {
            found.stories.push(Story { id, event_ids, deliveries });
        }
        found.arrivals.extend(arrivals);
        found.events.extend(set_aside);
        Ok(())
    }

    /// Adds the newest effects that match, and the unfinished ones if there are more. Returns whether any matches.
    async fn add_effects(&self, found: &mut SearchResults, filter: EffectFilter) -> Result<bool> {
        let filter = EffectFilter { newest_first: true, ..filter };
        let room = TO_READ.saturating_sub(found.effects.len()).max(1);
        let newest = self.effects(&filter, 0, room).await?;
        let Some(last) = newest.last().map(|effect| effect.id) else { return Ok(false) };
        found.effects.extend(newest);
        if !self.effects(&filter, last, 1).await?.is_empty() {
            found.cut_short.insert("effects");
            for state in [Unknown, Failed, Partial, Sending, Pending] {
                let older = EffectFilter { state: Some(state), ..filter.clone() };
                found.effects.extend(self.effects(&older, last, room).await?);
            }
        }
        Ok(true)
    }
}

impl SearchResults {
    fn cut(mut self, text: &str) -> Self {
        let urgency = |effect: &EffectRecord| match effect.state {
            _ if effect.key == text => 0,
            Unknown | Failed | Partial => 1,
            Sending | Pending => 2,
            _ => 3,
        };
        self.effects.sort_by_key(|effect| (urgency(effect), -effect.id));
        self.effects.dedup_by_key(|effect| effect.id);
        let was_cut = [
            ("arrivals", shorten(&mut self.arrivals)),
            ("events", shorten(&mut self.events)),
            ("entries", shorten(&mut self.entries)),
            ("effects", shorten(&mut self.effects)),
            ("balances", shorten(&mut self.balances)),
            ("requests", shorten(&mut self.requests)),
        ];
        self.cut_short.extend(was_cut.into_iter().filter_map(|(name, was_cut)| was_cut.then_some(name)));
        self.effects.sort_by_key(|effect| effect.id);
        self
    }
}

/// Returns whether anything was left out.
fn shorten<T>(list: &mut Vec<T>) -> bool {
    let is_long = list.len() > MAX_OF_EACH;
    list.truncate(MAX_OF_EACH);
    is_long
}

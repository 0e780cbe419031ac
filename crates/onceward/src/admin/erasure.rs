//! Erasing a person's data from closed work, in every store.

use std::collections::{BTreeMap, BTreeSet};

use http::{HeaderMap, StatusCode};
use serde::Serialize;

use super::{Admin, EffectFilter, EffectRecord, EventRecord, MAX_PAGE, Operator};
use crate::error::{Error, Result};
use crate::model::answer;
use crate::model::effect::{EffectState, notice_ids};
use crate::model::mention::Mention;
use crate::model::request::{Change, Record, RequestId, RequestState};
use crate::model::text::{self, MAX_ID};
use crate::model::token::Token;
use crate::store::keys::CACHE_LIFE;

const ACTION: &str = "data.erase";
/// Records cleared in one transaction.
const CHUNK: usize = 500;
/// Replaces a request's method and path, if they hold the text.
const ERASED_REQUEST: &str = "(erased)";

/// What to erase.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Erasure {
    /// This recipient's effects, and the set-aside records of the events that caused them.
    Recipient(String),
    /// The effects and set-aside records of the events with this id.
    EventId(String),
    /// Every effect, set-aside event and saved answer that holds this text, in any letter case. The text is also found
    /// under JSON's and URLs' escapes, in UTF-16 and in gzip. This reads every record.
    Containing(String),
}

/// What an erasure cleared, or would clear.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// The keys of the effects that lost their payloads, responses and errors.
    pub effects: Vec<String>,
    /// The numbers of the set-aside events that lost their headers, bodies and reasons.
    pub events: Vec<i64>,
    /// The keys of the requests that lost their saved answers.
    pub requests: Vec<String>,
    /// What was left as it is. Erase again when an operator or a worker has closed it.
    pub unsettled: Vec<Unsettled>,
}

/// Work that is not closed, so that its contents are the only copy.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unsettled {
    /// `effect`, `event` or `request`.
    pub kind: &'static str,
    /// Its key, or an event's number.
    pub name: String,
    /// Its state.
    pub state: &'static str,
}

#[derive(Default)]
struct Selected {
    effects: BTreeMap<i64, (String, EffectState)>,
    events: BTreeMap<i64, EventRecord>,
    requests: BTreeMap<RequestId, Request>,
}

enum Request {
    Open(RequestState),
    Answered(Token, Change),
}

impl Admin {
    /// Clears the contents of closed work. Keys, event ids, ledger entries and audit rows remain, so what is erased is
    /// still a duplicate. When this returns, no node replays an erased answer.
    ///
    /// The records are cleared 500 at a time, each time with a row in the audit log. The rows never hold the text of
    /// [`Erasure::Containing`].
    pub async fn erase(&self, what: &Erasure, by: &Operator) -> Result<Erased> {
        let mut selected = Selected::default();
        let target = match what {
            Erasure::Recipient(id) => {
                self.select_recipient(id, &mut selected).await.map(|()| format!("recipient {id}"))
            }
            Erasure::EventId(id) => {
                self.select_event(id, &mut selected).await.map(|()| format!("event {id}"))
            }
            Erasure::Containing(text) => {
                let mention = Mention::of(text)?;
                if mention.is_in(by.reason.as_bytes()) || mention.is_in(by.name.as_bytes()) {
                    return Err(Error::invalid(
                        "the audit log is kept for ever, so leave the text out of the reason",
                    ));
                }
                self.select_containing(&mention, &mut selected).await.map(|()| "a text".to_owned())
            }
        }?;
        let mut erased = Erased::default();
        self.clear_effects(selected.effects, &target, by, &mut erased).await?;
        self.clear_events(selected.events, &target, by, &mut erased).await?;
        self.clear_answers(selected.requests, &target, by, &mut erased).await?;
        if erased.effects.is_empty() && erased.events.is_empty() && erased.requests.is_empty() {
            // With no target, since an id that matched nothing may itself be personal.
            self.commit(self.write().await?, by, ACTION, "", "nothing was cleared").await?;
        }
        Ok(erased)
    }

    async fn select_recipient(&self, id: &str, selected: &mut Selected) -> Result<()> {
        text::check("recipient", id, MAX_ID)?;
        let filter = EffectFilter { recipient: Some(id.to_owned()), ..EffectFilter::default() };
        for event_id in self.select_effects(filter, selected).await? {
            let set_aside = self.event_behind(&event_id, usize::MAX).await?.set_aside;
            selected.events.extend(set_aside.into_iter().map(|event| (event.id, event)));
        }
        Ok(())
    }

    async fn select_event(&self, id: &str, selected: &mut Selected) -> Result<()> {
        let mut by_id = BTreeMap::<String, Selected>::new();
        for event in self.events_named(id, usize::MAX).await? {
            let own = by_id.entry(event.id).or_default();
            own.events.extend(event.set_aside.into_iter().map(|event| (event.id, event)));
            for event_id in event.stored_ids {
                self.select_effects(of_event(event_id), own).await?;
            }
        }
        by_id.retain(|_, own| !own.effects.is_empty() || !own.events.is_empty());
        // Consumers with different prefixes may use one id for different people's events.
        if by_id.len() > 1 && !by_id.contains_key(id) {
            let choices = Vec::from_iter(by_id.into_keys()).join(" or ");
            return Err(Error::invalid(format_args!("several events have this id; give {choices}")));
        }
        *selected = by_id.remove(id).or_else(|| by_id.into_values().next()).unwrap_or_default();
        Ok(())
    }

    /// Selects these effects, and their `on_finish` effects, which copy their responses and errors. Returns their event ids.
    async fn select_effects(
        &self,
        filter: EffectFilter,
        selected: &mut Selected,
    ) -> Result<BTreeSet<String>> {
        let (mut filters, mut event_ids) = (vec![filter], BTreeSet::new());
        while let Some(filter) = filters.pop() {
            let mut after = 0;
            while let page @ [.., last] = &self.effects(&filter, after, MAX_PAGE).await?[..] {
                after = last.id;
                for EffectRecord { id, key, state, generation, event_id, .. } in page {
                    selected.effects.insert(*id, (key.clone(), *state));
                    event_ids.insert(event_id.clone());
                    filters.extend(notice_ids(key, *generation).map(of_event));
                }
            }
        }
        Ok(event_ids)
    }

    async fn select_containing(&self, mention: &Mention, selected: &mut Selected) -> Result<()> {
        let (mut session, test) = (self.read().await?, |bytes: &[u8]| mention.is_in(bytes));
        let mut after = 0;
        while let Some(scanned) = session.scan_effects(after, test).await? {
            let effects = session.effects_with_ids(&Vec::from_iter(scanned.matches)).await?;
            selected
                .effects
                .extend(effects.into_iter().map(|effect| (effect.id, (effect.key, effect.state))));
            after = scanned.last;
        }
        after = 0;
        while let Some(scanned) = session.scan_events(after, test).await? {
            for id in scanned.matches {
                selected.events.insert(id, session.event(id).await?.record);
            }
            after = scanned.last;
        }
        drop(session);
        let mut visit = |record: Record| selected.requests.extend(select_request(mention, record));
        self.keys.keys.scan(&mut visit).await
    }

    async fn clear_effects(
        &self,
        effects: BTreeMap<i64, (String, EffectState)>,
        target: &str,
        by: &Operator,
        erased: &mut Erased,
    ) -> Result<()> {
        for ids in Vec::from_iter(effects.keys().copied()).chunks(CHUNK) {
            let mut session = self.write().await?;
            let cleared = session.clear_effects(ids).await?;
            if !cleared.is_empty() {
                self.commit(session, by, ACTION, target, &format!("effects cleared: {}", cleared.len()))
                    .await?;
            }
            for id in ids {
                let (key, state) = effects[id].clone();
                match cleared.contains(id) {
                    true => erased.effects.push(key),
                    false => {
                        erased.unsettled.push(Unsettled { kind: "effect", name: key, state: state.as_str() })
                    }
                }
            }
        }
        Ok(())
    }

    async fn clear_events(
        &self,
        mut events: BTreeMap<i64, EventRecord>,
        target: &str,
        by: &Operator,
        erased: &mut Erased,
    ) -> Result<()> {
        events.retain(|_, event| !event.cleared);
        for ids in Vec::from_iter(events.keys().copied()).chunks(CHUNK) {
            let mut session = self.write().await?;
            let cleared = session.clear_events(ids).await?;
            if !cleared.is_empty() {
                self.commit(session, by, ACTION, target, &format!("events cleared: {}", cleared.len()))
                    .await?;
            }
            let left = ids.iter().filter(|id| !cleared.contains(id));
            let unsettled = |id: &i64| Unsettled {
                kind: "event",
                name: id.to_string(),
                state: events[id].state.as_str(),
            };
            erased.unsettled.extend(left.map(unsettled));
            erased.events.extend(cleared);
        }
        Ok(())
    }

    /// The answers may be in Redis, so the audit row commits first.
    async fn clear_answers(
        &self,
        requests: BTreeMap<RequestId, Request>,
        target: &str,
        by: &Operator,
        erased: &mut Erased,
    ) -> Result<()> {
        let answered = requests.values().filter(|request| matches!(request, Request::Answered(..))).count();
        if answered > 0 {
            self.commit(self.write().await?, by, ACTION, target, &format!("answers to clear: {answered}"))
                .await?;
        }
        for (id, request) in requests {
            let key = id.key.clone();
            match request {
                Request::Open(state) => {
                    erased.unsettled.push(Unsettled { kind: "request", name: key, state: state.as_str() })
                }
                // If the change does not apply, the record has expired meanwhile.
                Request::Answered(token, change) => {
                    if self.dry_run || self.keys.keys.change(id, token, change).await? {
                        erased.requests.push(key);
                    }
                }
            }
        }
        if answered > 0 && !self.dry_run {
            tokio::time::sleep(CACHE_LIFE).await;
        }
        Ok(())
    }
}

fn of_event(event_id: String) -> EffectFilter {
    EffectFilter { event_id: Some(event_id), ..EffectFilter::default() }
}

fn select_request(mention: &Mention, record: Record) -> Option<(RequestId, Request)> {
    let is_in_request = mention.is_in(record.summary.as_bytes());
    let Some(stored) = &record.answer else {
        let state = record.state().unwrap_or(RequestState::Processing);
        return is_in_request.then_some((record.id, Request::Open(state)));
    };
    let saved = answer::decode(stored.clone()).ok();
    let body = saved.as_ref().and_then(|saved| saved.body.as_deref()).unwrap_or_default();
    if !(is_in_request || mention.is_in(body) || mention.is_in(&stored[..stored.len() - body.len()])) {
        return None;
    }
    // The status stays, so that a retry of a request that failed is not told that it is done.
    let answer = answer::encode(saved.map_or(StatusCode::OK, |saved| saved.status), &HeaderMap::new(), None);
    let summary = if is_in_request { ERASED_REQUEST.to_owned() } else { record.summary };
    Some((record.id, Request::Answered(record.token, Change::Erase { answer, summary })))
}

//! Current counts and recent history. The cost grows with the number of unfinished records, not of all stored ones.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;

use super::{
    Admin, AuditRecord, Blocked, ErrorGroup, FailedCalls, ProviderRecord, RequestState, StuckConsumer,
};
use crate::error::Result;
use crate::model::effect::EffectState;
use crate::model::records::{OpenEffects, PAUSE, counters};
use crate::model::time::Time;
use crate::store::keys::contract::Selection;
use crate::store::operations::Operations;

/// Unknown requests are counted up to this many.
const MAX_COUNTED_REQUESTS: usize = 10_000;

/// Everything in the database that an operator watches.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Overview {
    /// The database's time.
    pub now: Time,
    /// Each type that a worker has registered or that has been enqueued.
    pub types: Vec<TypeHealth>,
    /// Each provider that a worker has registered.
    pub providers: Vec<ProviderHealth>,
    /// Consumers that cannot make progress in some process.
    pub stuck_consumers: Vec<StuckConsumer>,
    /// Events that came again and were skipped, by consumer.
    pub duplicate_events: BTreeMap<String, i64>,
    /// Events set aside as rejected.
    pub events_rejected: i64,
    /// Events set aside as refused.
    pub events_refused: i64,
    /// Events set aside as conflicts.
    pub events_conflict: i64,
    /// Jobs whose runners have gone silent.
    pub jobs_unknown: i64,
    /// Jobs that have failed.
    pub jobs_failed: i64,
}

/// One effect type: how many of its effects are in each state, and counters that only rise.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct TypeHealth {
    /// The type.
    #[serde(rename = "type")]
    pub kind: String,
    /// The type's provider. Not set if no worker has ever served the type.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub provider: Option<String>,
    /// Whether a lookup can settle its unknown effects.
    pub has_lookup: bool,
    /// Whether an application is polling for the type's calls. Not set unless an application has declared the type.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub is_polled: Option<bool>,
    /// Calls that an application's handlers still hold, though their timeout has passed.
    pub overdue: i64,
    /// Effects that are waiting to be sent.
    pub pending: i64,
    /// Effects whose call is under way.
    pub sending: i64,
    /// Effects that may or may not have been applied.
    pub unknown: i64,
    /// Effects that failed, and have not been retried or cancelled since.
    pub failed: i64,
    /// Those of the failed effects that are forced resends, so that an earlier generation may have been applied.
    pub failed_resends: i64,
    /// Effects that were applied in part, and have not been resolved since.
    pub partial: i64,
    /// Effects that were applied.
    pub succeeded: i64,
    /// Effects that were cancelled.
    pub cancelled: i64,
    /// The calls that have failed since one last succeeded. Not set unless effects are waiting.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub failed_calls: Option<FailedCalls>,
    /// The pending effects that wait behind one that needs a person.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub blocked: Option<Blocked>,
    /// The longest wait since a pending, sending or unknown effect was first due.
    pub oldest_pending_age_seconds: f64,
    /// Calls made to the provider.
    pub calls: i64,
    /// Effects that were enqueued again and skipped.
    pub duplicate_skips: i64,
    /// Times that the provider said it had seen the key.
    pub conflicts: i64,
    /// Times that an effect ended as failed.
    pub failures: i64,
    /// Forced resends.
    pub force_resends: i64,
}

/// One provider, over all its types.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ProviderHealth {
    /// The provider's name, its types and whether it is paused.
    #[serde(flatten)]
    pub provider: ProviderRecord,
    /// The audit entry of the provider's pause: who paused it, when and why. Not set unless it is paused.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub pause: Option<AuditRecord>,
    /// Effects that are pending or sending.
    pub waiting: i64,
    /// Effects that are unknown.
    pub unknown: i64,
    /// Effects that have failed.
    pub failed: i64,
    /// The last errors of the provider's unfinished and failed effects, the most common first.
    pub errors: Vec<ErrorGroup>,
}

/// What happened in one minute, over all types.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Minute {
    /// The start of the minute.
    pub at: Time,
    /// Calls made to providers.
    pub calls: i64,
    /// Effects that succeeded.
    pub succeeded: i64,
    /// Those of them that an operator or a lookup settled, with no call that succeeded.
    pub settled: i64,
    /// Calls that did not succeed.
    pub errors: i64,
    /// Effects that ended as failed.
    pub failures: i64,
    /// Events and effects that came again and were skipped.
    pub duplicates: i64,
}

/// Requests that may or may not have run.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct UnknownRequests {
    /// How many, counted up to 10,000.
    pub count: usize,
    /// The age of the oldest request that was counted.
    pub oldest_age: Duration,
}

impl Admin {
    /// The current state of effects, providers and events.
    pub async fn overview(&self) -> Result<Overview> {
        let mut session = self.read().await?;
        let db = session.operations_mut();
        let (now, providers) = (db.now().await?, db.providers().await?);
        let mut types = BTreeMap::<String, TypeHealth>::new();
        for provider in &providers {
            for kind in &provider.types {
                let has_lookup = db.policy(kind).await?.is_some_and(|policy| policy.lookup.is_some());
                types.insert(
                    kind.clone(),
                    TypeHealth { provider: Some(provider.name.clone()), has_lookup, ..TypeHealth::default() },
                );
            }
        }
        for (kind, declared) in db.declared_health().await? {
            let health = types.entry(kind).or_default();
            (health.is_polled, health.overdue) = (Some(declared.is_polled), declared.overdue);
        }
        add_unfinished(db, &mut types, now).await?;
        let mut duplicate_events = BTreeMap::new();
        for ((name, label), total) in db.counter_totals().await? {
            match &*name {
                counters::DUPLICATE_EVENTS => _ = duplicate_events.insert(label, total),
                name => types.entry(label).or_default().add_counter(name, total),
            }
        }
        let types = Vec::from_iter(types.into_iter().map(|(kind, health)| TypeHealth { kind, ..health }));

        let mut errors = BTreeMap::<String, Vec<ErrorGroup>>::new();
        for ((provider, _), stored) in db.errors().await? {
            errors.entry(provider).or_default().extend(stored.grouped());
        }
        errors.values_mut().for_each(|groups| groups.sort_by_key(|group| -group.count));
        let mut pauses = BTreeMap::new();
        for provider in providers.iter().filter(|provider| provider.paused) {
            pauses.insert(provider.name.clone(), db.latest_action(PAUSE, &provider.name).await?);
        }
        let health = |provider: ProviderRecord| {
            let own = || types.iter().filter(|health| provider.types.contains(&health.kind));
            ProviderHealth {
                pause: pauses.remove(&provider.name).flatten(),
                waiting: own().map(|health| health.pending + health.sending).sum(),
                unknown: own().map(|health| health.unknown).sum(),
                failed: own().map(|health| health.failed).sum(),
                errors: errors.remove(&provider.name).unwrap_or_default(),
                provider,
            }
        };
        let providers = providers.into_iter().map(health).collect();
        let set_aside = db.set_aside_counts().await?;
        let events =
            |wanted| set_aside.iter().find(|(state, _)| state == wanted).map_or(0, |(_, count)| *count);
        let jobs = db.open_jobs().await?;
        Ok(Overview {
            now,
            types,
            providers,
            stuck_consumers: db.stuck_consumers().await?,
            duplicate_events,
            events_rejected: events("rejected"),
            events_refused: events("refused"),
            events_conflict: events("conflict"),
            jobs_unknown: jobs.get("unknown").copied().unwrap_or(0),
            jobs_failed: jobs.get("failed").copied().unwrap_or(0),
        })
    }

    /// Counts the unknown requests.
    pub async fn unknown_requests(&self) -> Result<UnknownRequests> {
        let selection = Selection {
            state: Some(RequestState::Unknown),
            limit: MAX_COUNTED_REQUESTS,
            ..Selection::default()
        };
        let unknown = self.keys.keys.list(&selection).await?;
        let oldest = unknown.iter().map(|record| record.now.since(record.created_at)).max();
        Ok(UnknownRequests { count: unknown.len(), oldest_age: oldest.unwrap_or_default() })
    }

    /// The minutes within `since` in which anything happened, oldest first. A day's worth is kept.
    pub async fn history(&self, since: Duration) -> Result<Vec<Minute>> {
        let mut minutes = BTreeMap::new();
        for (at, name, total) in self.read().await?.counter_minutes(since).await? {
            let minute = minutes.entry(at).or_insert(Minute {
                at,
                calls: 0,
                succeeded: 0,
                settled: 0,
                errors: 0,
                failures: 0,
                duplicates: 0,
            });
            match &*name {
                counters::CALLS => minute.calls += total,
                counters::SUCCEEDED => minute.succeeded += total,
                counters::SETTLED => minute.settled += total,
                counters::CALL_ERRORS => minute.errors += total,
                counters::FAILURES => minute.failures += total,
                counters::DUPLICATE_EVENTS | counters::DUPLICATE_EFFECTS => minute.duplicates += total,
                _ => {}
            }
        }
        Ok(minutes.into_values().collect())
    }

    /// Fails unless the database and the key store would both accept a write now.
    pub async fn ping(&self) -> Result<()> {
        self.db.check_writable().await?;
        if self.has_keys_in_database() { Ok(()) } else { self.keys.keys.ping().await }
    }
}

async fn add_unfinished(
    db: &mut dyn Operations,
    types: &mut BTreeMap<String, TypeHealth>,
    now: Time,
) -> Result<()> {
    let mut with_errors = BTreeSet::new();
    for group in db.open_effects().await? {
        types.entry(group.kind.clone()).or_default().add_open(&group, now);
        with_errors.extend((group.with_errors > 0).then_some(group.kind));
    }
    for (kind, health) in types.iter_mut().filter(|(_, health)| health.pending + health.sending > 0) {
        if with_errors.contains(kind) {
            health.failed_calls = db.failed_calls(kind).await?;
        }
    }
    let any = |count: fn(&TypeHealth) -> i64| types.values().any(|health| count(health) > 0);
    if any(|health| health.pending) && any(|health| health.failed + health.unknown + health.partial) {
        for (kind, blocked) in db.blocked_effects().await? {
            types.entry(kind).or_default().blocked = Some(blocked);
        }
    }
    Ok(())
}

impl TypeHealth {
    fn add_open(&mut self, group: &OpenEffects, now: Time) {
        match group.state {
            EffectState::Pending => self.pending = group.count,
            EffectState::Sending => self.sending = group.count,
            EffectState::Unknown => self.unknown = group.count,
            EffectState::Partial => return self.partial = group.count,
            _ => return (self.failed, self.failed_resends) = (group.count, group.resends),
        }
        self.oldest_pending_age_seconds =
            self.oldest_pending_age_seconds.max(now.since(group.waiting_since).as_secs_f64());
    }

    fn add_counter(&mut self, name: &str, total: i64) {
        match name {
            counters::SUCCEEDED => self.succeeded = total,
            counters::CANCELLED => self.cancelled = total,
            counters::CALLS => self.calls = total,
            counters::DUPLICATE_EFFECTS => self.duplicate_skips = total,
            counters::CONFLICTS => self.conflicts = total,
            counters::FAILURES => self.failures = total,
            counters::RESENDS => self.force_resends = total,
            _ => {}
        }
    }
}

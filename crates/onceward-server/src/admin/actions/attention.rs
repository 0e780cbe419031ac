//! Each thing that needs a person, in a sentence or two, with the command that deals with it.

use std::time::{Duration, SystemTime};

use onceward::admin::{
    AuditRecord, FailedCalls, Overview, ProviderHealth, StuckConsumer, TypeHealth, UnknownRequests,
};
use serde::Serialize;
use utoipa::ToSchema;

use self::Level::{Critical, Warning};

/// Once an effect has waited this long, its type is reported as having a backlog.
const BACKLOG_AFTER: Duration = Duration::from_mins(5);
/// A provider is failing if this many calls of one type have failed in a row…
const FAILED_IN_A_ROW: i64 = 3;
/// …and the last of them failed within this time, which is longer than the default backoff ever is.
const FAILED_WITHIN: Duration = Duration::from_mins(15);
const OPERATOR_FLAGS: &str = "--operator NAME --reason TEXT";
const CHECK: &str = "onceward check";

#[derive(Debug, Serialize, ToSchema)]
pub struct Attention {
    pub level: Level,
    kind: &'static str,
    #[schema(required)]
    subject: Option<String>,
    /// The key of the effect to deal with first.
    #[schema(required)]
    effect: Option<String>,
    count: i64,
    pub message: String,
    pub command: String,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Critical,
    Warning,
}

impl Attention {
    fn new(
        level: Level,
        kind: &'static str,
        count: i64,
        message: String,
        command: impl Into<String>,
    ) -> Self {
        Self { level, kind, subject: None, effect: None, count, message, command: command.into() }
    }

    /// An outage comes first, since it is still making the other trouble.
    pub(super) fn rank(&self) -> (Level, bool) {
        (self.level, !matches!(self.kind, "key_store" | "store_unwritable" | "provider_failing"))
    }

    fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }
}

pub(super) fn in_stores(
    readiness: Result<(), String>,
    requests: &onceward::Result<UnknownRequests>,
) -> Vec<Attention> {
    let unknown = match requests {
        Ok(unknown) => unknown,
        Err(error) => {
            return vec![Attention::new(
                Critical,
                "key_store",
                0,
                format!("The key store cannot be read: {error}"),
                CHECK,
            )];
        }
    };
    let unwritable = readiness.err().map(|why| {
        let message = format!("Nothing can be written, so new work gets an error or waits: {why}.");
        Attention::new(Critical, "store_unwritable", 0, message, CHECK)
    });
    let (count, oldest) = (unknown.count as i64, age(unknown.oldest_age.as_secs_f64()));
    let message = format!("{} may or may not have run, the oldest {oldest} ago.", counted(count, "request"));
    let unknown = Attention::new(
        Critical,
        "unknown_requests",
        count,
        message,
        "onceward requests list --state unknown",
    );
    unwritable.into_iter().chain((count > 0).then_some(unknown)).collect()
}

pub(super) fn in_overview(overview: &Overview) -> Vec<Attention> {
    let mut all =
        Vec::from_iter(overview.providers.iter().filter_map(|health| about_provider(health, overview)));
    all.extend(overview.types.iter().flat_map(|health| about_type(health, overview)));
    for StuckConsumer { consumer, reason, since, .. } in &overview.stuck_consumers {
        let message = format!("The consumer {consumer} has been stuck since {since}. The cause: {reason}");
        all.push(Attention::new(Critical, "stuck_consumer", 1, message, CHECK).about(consumer));
    }
    for (kind, state, count) in [
        ("rejected_events", "rejected", overview.events_rejected),
        ("refused_events", "refused", overview.events_refused),
        ("conflict_events", "conflict", overview.events_conflict),
    ] {
        let message = format!("{} set aside as {state}.", counted(count, "event"));
        all.push(Attention::new(
            Warning,
            kind,
            count,
            message,
            format!("onceward events list --state {state}"),
        ));
    }
    for (level, kind, state, count, news) in [
        (
            Critical,
            "unknown_jobs",
            "unknown",
            overview.jobs_unknown,
            "may or may not have been done, since the runner went silent",
        ),
        (
            Warning,
            "failed_jobs",
            "failed",
            overview.jobs_failed,
            "failed, and will not run again until told to",
        ),
    ] {
        let command = format!(
            "onceward jobs list --state {state}\nonceward jobs resolve KEY --as applied|not-applied {OPERATOR_FLAGS}"
        );
        all.push(Attention::new(level, kind, count, format!("{} {news}.", counted(count, "job")), command));
    }
    all.retain(|item| item.count > 0 || item.kind == "paused");
    all
}

fn about_provider(health: &ProviderHealth, overview: &Overview) -> Option<Attention> {
    let (name, waiting) = (&health.provider.name, counted(health.waiting, "effect"));
    if health.provider.paused {
        let mut message = format!("The provider {name} is paused, with {waiting} waiting.");
        if let Some(AuditRecord { operator, at, reason, .. }) = &health.pause {
            message += &format!(" Paused by {operator} at {at}: {reason}");
        }
        let command = format!("onceward providers resume {} {OPERATOR_FLAGS}", quoted(name));
        return Some(Attention::new(Warning, "paused", health.waiting, message, command).about(name));
    }
    let is_failing = |failed: &&FailedCalls| {
        failed.calls >= FAILED_IN_A_ROW
            && SystemTime::from(overview.now) < SystemTime::from(failed.last_at) + FAILED_WITHIN
    };
    let own = overview.types.iter().filter(|other| health.provider.types.contains(&other.kind));
    let (types, failed): (Vec<_>, Vec<_>) = own
        .filter_map(|own| Some((own.kind.as_str(), own.failed_calls.as_ref().filter(is_failing)?)))
        .unzip();
    let since = failed.iter().map(|failed| failed.since).min()?;
    let error = &failed.iter().max_by_key(|failed| failed.last_at)?.last_error;
    let message = format!(
        "The provider {name} has been failing since {since}. {} calls for {} have failed in a row, with {waiting} \
         waiting. The last error: {error}",
        failed.iter().map(|failed| failed.calls).sum::<i64>(),
        types.join(", "),
    );
    let command = format!("onceward effects list --state pending --provider {}", quoted(name));
    Some(Attention::new(Critical, "provider_failing", health.waiting, message, command).about(name))
}

/// Those with a count of zero do not apply.
fn about_type(health: &TypeHealth, overview: &Overview) -> impl Iterator<Item = Attention> {
    let of_type = format!("--type {}", quoted(&health.kind));
    let effects = |count| counted(count, &format!("{} effect", health.kind));
    let TypeHealth { unknown, partial, failed, failed_resends, overdue, .. } = *health;

    let (advice, command) = match health.has_lookup {
        true => (
            "The type's lookup asks the provider automatically, and you can also run it now.",
            format!("onceward effects lookup {of_type}"),
        ),
        false => (
            "Check each in the provider's own records, and resolve it to match. \
             A wrong \"not-applied\" sends the effect twice.",
            format!(
                "onceward effects list --state unknown {of_type}\n\
                 onceward effects resolve --keys-from FILE --as applied {OPERATOR_FLAGS}\n\
                 onceward effects resolve --keys-from FILE --as not-applied --as-of TIME {OPERATOR_FLAGS}"
            ),
        ),
    };
    let message = format!("{} may or may not have been applied. {advice}", effects(unknown));
    let unknown = Attention::new(Critical, "unknown_effects", unknown, message, command);

    let message = format!(
        "{} applied only in part. Deal with the declined part of each, then resolve it as applied.",
        effects(partial)
    );
    let command = format!(
        "onceward effects list --state partial {of_type}\nonceward effects resolve KEY --as applied {OPERATOR_FLAGS}"
    );
    let partial = Attention::new(Warning, "partial_effects", partial, message, command);

    let message = match failed_resends {
        0 => format!(
            "{} failed without being applied. Once the cause is fixed, a retry is safe.",
            effects(failed)
        ),
        _ => format!(
            "{} failed. {} among them may have been applied before, and a retry would repeat that.",
            effects(failed),
            counted(failed_resends, "forced resend")
        ),
    };
    let command = format!("onceward effects retry {of_type} {OPERATOR_FLAGS}");
    let failed = Attention::new(Warning, "failed_effects", failed, message, command);

    let message = format!(
        "{} overdue: the application's handler is still running after its timeout. Nothing is sent again or \
         looked up until the handler ends or its process stops.",
        effects(overdue)
    );
    let command = format!("onceward effects list --state sending {of_type}");
    let overdue = Attention::new(Warning, "overdue_handlers", overdue, message, command);

    let blocked = health.blocked.as_ref().map(|blocked| {
        let message = format!(
            "{} cannot be sent. They wait behind {} or another effect with their ordering key, until that is settled.",
            effects(blocked.count),
            blocked.by
        );
        let command = format!("onceward effects show {}", quoted(&blocked.by));
        Attention { effect: Some(blocked.by.clone()), ..Attention::new(Warning, "blocked_effects", blocked.count, message, command) }
    });
    let all =
        [unknown, partial, failed, overdue].into_iter().chain(blocked).chain(about_waiting(health, overview));
    all.map(|item| item.about(&health.kind))
}

fn about_waiting(health: &TypeHealth, overview: &Overview) -> Option<Attention> {
    let effects = |count| counted(count, &format!("{} effect", health.kind));
    let is_paused = overview
        .providers
        .iter()
        .any(|other| other.provider.paused && other.provider.types.contains(&health.kind));
    let (pending, oldest) = (health.pending, health.oldest_pending_age_seconds);
    let (kind, count, message) = match &health.provider {
        // A worker whose slots are all busy does not poll.
        Some(_) if health.is_polled == Some(false) && health.sending == 0 => (
            "no_worker",
            pending,
            format!("{} waiting, and no worker is polling for that type.", effects(pending)),
        ),
        None => {
            ("no_worker", pending, format!("{} waiting, and no worker serves that type.", effects(pending)))
        }
        Some(provider) if !is_paused && oldest >= BACKLOG_AFTER.as_secs_f64() => {
            let free = pending - health.blocked.as_ref().map_or(0, |blocked| blocked.count);
            let message = format!(
                "{} waiting for {provider}; the oldest unfinished has waited {}. They are sent \
                 automatically while the provider answers and a worker runs.",
                effects(free),
                age(oldest)
            );
            ("backlog", free, message)
        }
        Some(_) => return None,
    };
    let command = format!("onceward effects list --state pending --type {}", quoted(&health.kind));
    Some(Attention::new(Warning, kind, count, message, command))
}

fn counted(count: i64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// Formats an age: to the second if it is under an hour, and otherwise to the minute.
pub fn age(seconds: f64) -> String {
    let step = if seconds < 3600.0 { 1 } else { 60 };
    humantime::format_duration(Duration::from_secs(seconds as u64 / step * step)).to_string()
}

/// Quotes a word for a shell. Callers choose type names, and operators paste these commands.
fn quoted(word: &str) -> String {
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-:".contains(&byte));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

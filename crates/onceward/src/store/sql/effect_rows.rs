//! Effects to and from the rows of their tables.

use super::value::{Row, Value, params};
use crate::error::Result;
use crate::model::effect::{Call, Doubt, EffectState, Frozen, Identity, NewEffect, Outcome, Progress};
use crate::model::time::Time;
use crate::model::trace::Trace;

/// In the order of the arguments of the SQL function `enqueue`.
pub(crate) fn new_row(effect: &NewEffect) -> [Value<'_>; 9] {
    let NewEffect { kind, event_id, payload, recipient, ordering_key, not_before, delay, trace, .. } = effect;
    params![
        kind,
        event_id,
        payload,
        recipient,
        ordering_key.as_ref(),
        *not_before,
        *delay,
        trace.as_ref().map(|trace| &trace.parent),
        trace.as_ref().and_then(|trace| trace.state.as_ref())
    ]
}

pub(super) fn identity(row: &Row) -> Result<Identity> {
    let state = row.maybe("tracestate")?;
    Ok(Identity {
        id: row.get("id")?,
        key: row.get("key")?,
        kind: row.get("type")?,
        event_id: row.get("event_id")?,
        recipient: row.get("recipient")?,
        ordering_key: row.maybe("ordering_key")?,
        payload: row.maybe("payload")?,
        trace: row.maybe("traceparent")?.map(|parent| Trace { parent, state }),
    })
}

/// The columns that both tables have.
fn shared_progress(row: &Row, since: Time) -> Result<Progress> {
    Ok(Progress {
        state: row.get("state")?,
        generation: row.get("generation")?,
        attempts: row.get("attempts")?,
        forced: row.get("forced")?,
        last_error: row.maybe("last_error")?,
        response: row.maybe("response")?,
        ..Progress::new(since)
    })
}

pub(crate) fn closed_progress(row: &Row) -> Result<Progress> {
    let shared = shared_progress(row, row.get("finished_at")?)?;
    Ok(Progress { due_at: None, cancel_asked: shared.state == EffectState::Cancelled, ..shared })
}

pub(crate) fn open_progress(row: &Row) -> Result<Progress> {
    let frozen = row.maybe("provider_key")?.zip(row.maybe("request")?);
    let keyed_at = row.maybe("keyed_at")?;
    let doubt = row.maybe("doubt_attempt")?.zip(row.maybe("doubt_until")?);
    let mut progress = Progress {
        failures: row.get("failures")?,
        due_at: row.maybe("due_at")?,
        token: row.maybe("token")?,
        sent_at: row.maybe("sent_at")?,
        frozen: frozen.map(|(key, request)| Frozen { key, request, keyed_at }),
        doubt: doubt.map(|(first_attempt, until)| Doubt { first_attempt, until }),
        earlier_doubt: row.get("earlier_doubt")?,
        cancel_asked: row.get("cancel_asked")?,
        key_spent: row.get("key_spent")?,
        ..shared_progress(row, row.get("waiting_since")?)?
    };
    if let (EffectState::Sending, Some(sent_at)) = (progress.state, progress.sent_at) {
        progress.timeout = row.maybe::<Time>("doubt_until")?.unwrap_or(sent_at).since(sent_at);
    }
    // As in the view `open_effects`.
    if progress.state == EffectState::Unknown && progress.doubt.is_none() && !progress.earlier_doubt {
        progress.state = EffectState::Partial;
    }
    Ok(progress)
}

pub(super) fn open_row<'a>(identity: &'a Identity, progress: &'a Progress) -> [Value<'a>; 20] {
    let (frozen, doubt) = (progress.frozen.as_ref(), progress.doubt);
    let state = if progress.state == EffectState::Partial { EffectState::Unknown } else { progress.state };
    // The end of a running call is stored in `doubt_until`, because a new column would break release 0.1's prepared
    // statements, which select every column. Release 0.1 ignores `doubt_until` unless `doubt_attempt` is set too.
    let call_ends =
        progress.sent_at.filter(|_| state == EffectState::Sending).map(|at| at + progress.timeout);
    params![
        identity.id,
        state.as_str(),
        progress.generation,
        progress.attempts,
        progress.failures,
        progress.due_at,
        progress.waiting_since,
        progress.token,
        progress.sent_at,
        frozen.map(|frozen| &frozen.key),
        frozen.map(|frozen| &frozen.request),
        frozen.and_then(|frozen| frozen.keyed_at),
        doubt.map(|doubt| doubt.first_attempt),
        doubt.map(|doubt| doubt.until).max(call_ends),
        progress.earlier_doubt,
        progress.forced,
        progress.cancel_asked,
        progress.key_spent,
        progress.last_error.as_ref(),
        progress.response.as_ref(),
    ]
}

pub(super) fn closed_row<'a>(identity: &'a Identity, progress: &'a Progress) -> [Value<'a>; 8] {
    let Progress { state, generation, attempts, forced, last_error, response, .. } = progress;
    params![
        identity.id,
        &identity.kind,
        state.as_str(),
        *generation,
        *attempts,
        *forced,
        last_error.as_ref(),
        response.as_ref()
    ]
}

pub(super) fn attempt_rows(
    effect: i64,
    attempts: &[(Call, Outcome)],
) -> impl Iterator<Item = [Value<'_>; 8]> {
    attempts.iter().map(move |(call, outcome)| {
        let Outcome { kind, key_seen, error, response, .. } = outcome;
        params![
            effect,
            call.attempt,
            call.generation,
            call.started_at,
            kind.as_str(),
            *key_seen,
            error.as_ref(),
            response.as_ref()
        ]
    })
}

//! Effects as workers and operators change them: lock the rows, let the model decide, save.
//!
//! An effect that still needs something is in `effect_queue`, which stays small. One that has
//! succeeded or was cancelled moves to `effect_results`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::connection::Connection;
use super::statement::statements;
use super::value::{Row, Value, params};
use super::{changes, effect_records, effects, tallies};
use crate::error::{Error, Result};
use crate::model::effect::{
    Call, Doubt, EffectState, Frozen, Identity, Outcome, Policy, Progress, finish_notice,
};
use crate::model::time::Time;

statements!("queue.sql": LOCK_DUE, LOCK_OUTLIVED, LOCK_OPEN, LOCK_CLOSED, NEXT_DUE, WAKE_NEXT);
statements!("queue.sql": HASTEN_LEAST_TRIED, DEQUEUE_HELD, ANY_WAITING, STRANDED);
statements!("queue.sql": SAVE, CLOSE, DEQUEUE, REOPEN, FORGET_RESULT, SAVE_ATTEMPT, SKIP_WAITS);

/// How often a row is sought again when it moves between the two tables during the search.
const LOCK_ROUNDS: usize = 4;

/// An effect whose row is locked until the transaction ends.
#[derive(Debug)]
pub(crate) struct Locked {
    pub identity: Arc<Identity>,
    pub progress: Progress,
    /// Another effect with its ordering key must finish first.
    pub blocked: bool,
    /// Attempts to record along with it.
    pub attempts: Vec<(Call, Outcome)>,
    pub(super) stored: Progress,
    /// Its row has left the queue already.
    dequeued: bool,
}

impl Locked {
    fn new(identity: Arc<Identity>, progress: Progress) -> Self {
        Self {
            identity,
            stored: progress.clone(),
            progress,
            blocked: false,
            attempts: Vec::new(),
            dequeued: false,
        }
    }

    pub fn has_changed_state(&self) -> bool {
        self.progress.state != self.stored.state
    }
}

/// Up to `limit` effects of a type and state whose time has come, longest due first.
pub(crate) async fn lock_due(
    db: &mut dyn Connection,
    kind: &str,
    state: EffectState,
    limit: usize,
) -> Result<Vec<Locked>> {
    let rows = db.all(&LOCK_DUE, &params![kind, state.as_str(), limit]).await?;
    rows.iter().map(|row| locked(row, open_progress(row)?, row.get("blocked")?)).collect()
}

/// Puts at the front the newest of the least tried effects of a type that could be sent now. With
/// `despite_backoff`, that may be one that has been sent before and is not yet due again.
pub(crate) async fn hasten_least_tried(
    db: &mut dyn Connection,
    kind: &str,
    despite_backoff: bool,
) -> Result<()> {
    db.run(&HASTEN_LEAST_TRIED, &params![kind, despite_backoff]).await
}

/// Up to `limit` pending effects of a type that are in doubt, and were first sent over `window` ago.
pub(crate) async fn lock_outlived(
    db: &mut dyn Connection,
    kind: &str,
    window: Duration,
    limit: usize,
) -> Result<Vec<Locked>> {
    let rows = db.all(&LOCK_OUTLIVED, &params![kind, window, limit]).await?;
    rows.iter().map(|row| locked(row, open_progress(row)?, false)).collect()
}

/// The effects with these ids, wherever they are.
pub(crate) async fn lock(db: &mut dyn Connection, mut ids: Vec<i64>) -> Result<BTreeMap<i64, Locked>> {
    ids.sort_unstable();
    ids.dedup();
    let mut found = BTreeMap::new();
    for closed in [false, true].repeat(LOCK_ROUNDS) {
        let statement = if closed { &LOCK_CLOSED } else { &LOCK_OPEN };
        for row in db.batch(statement, ids.iter().map(|id| params![*id])).await? {
            let progress = if closed { closed_progress(&row) } else { open_progress(&row) };
            found.insert(row.get("id")?, locked(&row, progress?, false)?);
        }
        ids.retain(|id| !found.contains_key(id));
        if ids.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// Takes effects that are about to succeed out of the queue, without reading them again. `claimed` are
/// as their claims left them, and only those still under that claim are returned.
///
/// A claim's token outlasts no change to what a success keeps: the generation, the attempts, `forced`.
pub(crate) async fn dequeue_held(
    db: &mut dyn Connection,
    mut claimed: BTreeMap<i64, (&Arc<Identity>, &Progress)>,
) -> Result<BTreeMap<i64, Locked>> {
    let held = claimed.iter().map(|(id, (_, progress))| params![*id, progress.token]);
    let mut taken = BTreeMap::new();
    for row in db.batch(&DEQUEUE_HELD, held).await? {
        let Some((identity, progress)) = claimed.remove(&row.get("id")?) else { continue };
        taken.insert(
            identity.id,
            Locked { dequeued: true, ..Locked::new(Arc::clone(identity), progress.clone()) },
        );
    }
    Ok(taken)
}

/// The effect with this key.
pub(crate) async fn lock_key(db: &mut dyn Connection, key: &str) -> Result<Locked> {
    let id = effect_records::find(db, key).await?.id;
    lock(db, vec![id]).await?.remove(&id).ok_or_else(|| Error::unavailable("the effect keeps changing"))
}

/// Saves what has changed, with the attempts and `on_finish` effects that go with it. Returns the types
/// of the ordered effects that this has woken.
pub(crate) async fn save(db: &mut dyn Connection, effects: &[(Locked, &Policy)]) -> Result<Vec<String>> {
    let changed = || effects.iter().filter(|(effect, _)| effect.progress != effect.stored);
    let rows =
        |keep: fn(&Locked) -> bool| Vec::from_iter(changed().map(|(effect, _)| effect).filter(|e| keep(e)));
    let ids = |effects: &[&Locked]| Vec::from_iter(effects.iter().map(|effect| params![effect.identity.id]));
    let leaving = rows(|effect| effect.progress.state.is_closed() && !effect.dequeued);
    let reopened = rows(|effect| effect.stored.state.is_closed());
    let open = rows(|effect| !effect.progress.state.is_closed());
    let closed = rows(|effect| effect.progress.state.is_closed());

    db.batch(&FORGET_RESULT, ids(&reopened)).await?;
    db.batch(&REOPEN, ids(&reopened)).await?;
    db.batch(&SAVE, open.iter().map(|effect| open_row(effect))).await?;
    db.batch(&DEQUEUE, ids(&leaving)).await?;
    db.batch(&CLOSE, closed.iter().map(|effect| closed_row(effect))).await?;
    let freed = closed.iter().filter_map(|effect| effect.identity.ordering_key.as_ref());
    let woken = wake_next(db, freed).await?;
    db.batch(&SAVE_ATTEMPT, effects.iter().flat_map(|(effect, _)| attempt_rows(effect))).await?;
    tallies::add(db, &changes::tally(effects.iter().map(|(effect, _)| effect))).await?;

    for (effect, policy) in effects {
        if let Some(notice) = finish_notice(&effect.identity, effect.stored.state, &effect.progress, policy)?
        {
            effects::enqueue(db, &notice).await?;
        }
    }
    Ok(woken)
}

/// For each type and state in the queue, how long until its next effect is due. Sends and lookups of a
/// paused provider are left out.
pub(crate) async fn next_due(db: &mut dyn Connection) -> Result<Vec<(String, EffectState, Duration)>> {
    let mut next = Vec::new();
    for row in db.all(&NEXT_DUE, &[]).await? {
        if let Some(due_at) = row.maybe::<Time>("due_at")? {
            next.push((row.get("type")?, row.get("state")?, due_at.since(row.get("now")?)));
        }
    }
    Ok(next)
}

/// Makes the first effect under each of these ordering keys due, if it was waiting. Returns their types.
pub(crate) async fn wake_next<'a>(
    db: &'a mut dyn Connection,
    keys: impl Iterator<Item = &'a String>,
) -> Result<Vec<String>> {
    db.batch(&WAKE_NEXT, keys.map(|key| params![key])).await?.iter().map(|row| row.get("type")).collect()
}

/// Up to `limit` ordering keys whose first effect is still waiting: it was put to wait just as the one
/// before it closed.
pub(crate) async fn stranded(db: &mut dyn Connection, limit: usize) -> Result<Vec<String>> {
    if db.first(&ANY_WAITING, &[]).await?.is_none() {
        return Ok(Vec::new());
    }
    db.all(&STRANDED, &params![limit]).await?.iter().map(|row| row.get("ordering_key")).collect()
}

pub(crate) async fn skip_waits(db: &mut dyn Connection, kind: &str) -> Result<()> {
    db.run(&SKIP_WAITS, &params![kind]).await
}

fn locked(row: &Row, progress: Progress, blocked: bool) -> Result<Locked> {
    let identity = Identity {
        id: row.get("id")?,
        key: row.get("key")?,
        kind: row.get("type")?,
        event_id: row.get("event_id")?,
        recipient: row.get("recipient")?,
        ordering_key: row.maybe("ordering_key")?,
        payload: row.maybe("payload")?,
        traceparent: row.maybe("traceparent")?,
    };
    Ok(Locked { blocked, ..Locked::new(Arc::new(identity), progress) })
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

fn closed_progress(row: &Row) -> Result<Progress> {
    let shared = shared_progress(row, row.get("finished_at")?)?;
    Ok(Progress { due_at: None, cancel_asked: shared.state == EffectState::Cancelled, ..shared })
}

fn open_progress(row: &Row) -> Result<Progress> {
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

fn open_row(Locked { identity, progress, .. }: &Locked) -> [Value<'_>; 20] {
    let (frozen, doubt) = (progress.frozen.as_ref(), progress.doubt);
    let state = if progress.state == EffectState::Partial { EffectState::Unknown } else { progress.state };
    // Version 1 selects every column, so a new one would break its prepared statements. It reads no doubt
    // from `doubt_until` alone.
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

fn closed_row(Locked { identity, progress, .. }: &Locked) -> [Value<'_>; 8] {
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

fn attempt_rows(effect: &Locked) -> impl Iterator<Item = [Value<'_>; 8]> {
    effect.attempts.iter().map(|(call, outcome)| {
        let Outcome { verdict, key_seen, error, response, .. } = outcome;
        params![
            effect.identity.id,
            call.attempt,
            call.generation,
            call.started_at,
            verdict.as_str(),
            *key_seen,
            error.as_ref(),
            response.as_ref()
        ]
    })
}

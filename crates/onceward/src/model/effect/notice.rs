//! The effect that `on_finish` enqueues.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Effect, EffectState, Identity, NewEffect, Policy, Progress};
use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::text::MAX_EVENT_ID;

#[derive(Serialize)]
struct Payload<'a> {
    key: &'a str,
    r#type: &'a str,
    event_id: &'a str,
    recipient: &'a str,
    state: EffectState,
    generation: u32,
    response: Option<&'a RawValue>,
    error: Option<&'a str>,
}

/// The `on_finish` effect to enqueue, if any, now that the effect has gone from the state `before` to `progress`.
pub(crate) fn finish_notice(
    identity: &Identity,
    before: EffectState,
    progress: &Progress,
    policy: &Policy,
) -> Result<Option<NewEffect>> {
    let Progress { state, generation, .. } = *progress;
    let Some(kind) = policy.on_finish.as_ref().filter(|_| state != before && state.is_finished()) else {
        return Ok(None);
    };
    let payload = Payload {
        key: &identity.key,
        r#type: &identity.kind,
        event_id: &identity.event_id,
        recipient: &identity.recipient,
        state,
        generation,
        response: progress.response.as_deref().and_then(|json| serde_json::from_str(json).ok()),
        error: progress.last_error.as_deref(),
    };
    Effect::new(kind, event_id(&identity.key, generation, state))
        .or_trace(identity.trace.as_ref())
        .json(&payload)?
        .checked()
        .map(Some)
}

/// The event ids that the `on_finish` effects of the effect with this key can have.
pub(crate) fn notice_ids(key: &str, generations: u32) -> impl Iterator<Item = String> {
    let finished = || EffectState::ALL.into_iter().filter(|state| state.is_finished());
    (1..=generations)
        .flat_map(move |generation| finished().map(move |state| event_id(key, generation, state)))
}

/// An effect can finish more than once: it fails, is retried, and succeeds.
fn event_id(key: &str, generation: u32, state: EffectState) -> String {
    let id = format!("{key}~{generation}.{state}");
    if id.len() > MAX_EVENT_ID { Digest::of("notice", &[id.as_bytes()]).to_string() } else { id }
}

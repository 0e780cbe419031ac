//! Effects and providers, as operators read them.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::model::effect::EffectState;
use crate::model::time::Time;

/// An effect and its state.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = Effect))]
#[non_exhaustive]
pub struct EffectRecord {
    /// Rises with each effect. Lists are in this order.
    pub id: i64,
    /// `type:event_id[:recipient]`.
    pub key: String,
    /// The effect's type.
    #[serde(rename = "type")]
    pub kind: String,
    /// The id of the event that caused the effect.
    pub event_id: String,
    /// Empty if the effect has no recipient.
    pub recipient: String,
    /// Effects with the same ordering key are sent one at a time.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub ordering_key: Option<String>,
    /// The id of the trace that the effect belongs to.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub trace_id: Option<String>,
    /// The effect's state.
    pub state: EffectState,
    /// Whether a call is under way, or an earlier one may have been applied.
    pub in_doubt: bool,
    /// The key that this generation was sent under, with its namespace. Not set before the first call, or once the
    /// effect is done.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub provider_key: Option<String>,
    /// Starts at 1, and rises with each retry or forced resend.
    pub generation: u32,
    /// Calls made to the provider, in all generations.
    pub attempts: u32,
    /// What last went wrong.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub last_error: Option<String>,
    /// When the effect was enqueued.
    pub created_at: Time,
    /// When a worker will next look at the effect.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub due_at: Option<Time>,
    /// When the effect succeeded or was cancelled.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub finished_at: Option<Time>,
    /// The effect's payload. Not set once retention or an erasure has cleared it.
    #[cfg_attr(feature = "utoipa6", schema(value_type = Value))]
    pub payload: Option<Box<RawValue>>,
    /// The provider's last response.
    #[cfg_attr(feature = "utoipa6", schema(value_type = Value))]
    pub response: Option<Box<RawValue>>,
}

/// One call to a provider.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = Attempt))]
#[non_exhaustive]
pub struct AttemptRecord {
    /// Starts at 1, and keeps rising across generations.
    pub number: u32,
    /// The generation whose key the call carried.
    pub generation: u32,
    /// When a worker claimed the effect for this call.
    pub started_at: Time,
    /// When the call's outcome was recorded.
    pub finished_at: Time,
    /// `applied`, `partial`, `not_applied`, `refused` (the provider declined) or `unknown`.
    #[cfg_attr(feature = "utoipa6", schema(value_type = crate::model::effect::OutcomeKind))]
    pub outcome: String,
    /// Whether the provider said that it had seen the key.
    pub key_seen: bool,
    /// What went wrong.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub error: Option<String>,
    /// The provider's response. Only the latest 8 MiB of an effect's responses are given.
    #[cfg_attr(feature = "utoipa6", schema(value_type = Value))]
    pub response: Option<Box<RawValue>>,
}

/// Which effects to list. An absent field matches all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EffectFilter {
    /// In this state.
    pub state: Option<EffectState>,
    /// Only effects that are [in doubt](EffectRecord::in_doubt), whatever their state.
    pub in_doubt: bool,
    /// Of this type.
    pub kind: Option<String>,
    /// Caused by this event.
    pub event_id: Option<String>,
    /// For this recipient.
    pub recipient: Option<String>,
    /// In the trace with this id.
    pub trace_id: Option<String>,
    /// Of a type that this provider applies.
    pub provider: Option<String>,
    /// Enqueued within this long before now.
    pub since: Option<Duration>,
    /// Whose last error contains this text, in which `…` stands for any text.
    pub error: Option<String>,
    /// List from the newest back, instead of from the oldest on.
    pub newest_first: bool,
}

/// A provider that some worker has served.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = Provider))]
#[non_exhaustive]
pub struct ProviderRecord {
    /// The provider's name.
    pub name: String,
    /// The effect types that it applies.
    pub types: Vec<String>,
    /// Whether an operator has stopped all sends to it.
    pub paused: bool,
}

/// The calls of one type that have failed since a call last succeeded. A call that the provider declined does not count.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct FailedCalls {
    /// How many there are.
    pub calls: i64,
    /// When the first began.
    pub since: Time,
    /// When the last ended.
    pub last_at: Time,
    /// The error of the last.
    pub last_error: String,
}

/// The pending effects of one type that wait behind a failed, unknown or partial effect with their ordering key.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Blocked {
    /// How many there are.
    pub count: i64,
    /// The key of the oldest effect that some of them wait for.
    pub by: String,
}

/// The unfinished effects of one type and state.
pub(crate) struct OpenEffects {
    pub kind: String,
    pub state: EffectState,
    pub count: i64,
    pub waiting_since: Time,
    pub with_errors: i64,
    pub resends: i64,
}

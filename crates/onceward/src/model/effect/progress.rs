//! What is stored about an effect.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use crate::error::Error;
use crate::model::time::Time;
use crate::model::token::Token;
use crate::model::trace::Trace;

/// Where an effect stands.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EffectState {
    /// Waiting to be sent.
    Pending,
    /// A worker is calling the provider.
    Sending,
    /// The effect was applied.
    Succeeded,
    /// The effect was not applied, and will not be unless an operator retries it.
    Failed,
    /// The effect was not applied, and is no longer wanted.
    Cancelled,
    /// The effect may have been applied. A lookup or an operator settles it.
    Unknown,
    /// The provider applied part of the effect, and declined the rest. The effect waits for an operator.
    Partial,
}

impl EffectState {
    pub(super) const ALL: [Self; 7] = [
        Self::Pending,
        Self::Sending,
        Self::Succeeded,
        Self::Failed,
        Self::Cancelled,
        Self::Unknown,
        Self::Partial,
    ];

    /// The state's name in the database, the API and the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Sending => "sending",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Unknown => "unknown",
            Self::Partial => "partial",
        }
    }

    /// Whether nobody has to do anything more about the effect.
    pub(crate) fn is_closed(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cancelled)
    }

    /// Whether `on_finish` reports this state.
    pub(crate) fn is_finished(self) -> bool {
        self.is_closed() || matches!(self, Self::Failed | Self::Partial)
    }

    /// Whether the provider has acted, so that no later report can change that.
    pub(super) fn has_acted(self) -> bool {
        matches!(self, Self::Succeeded | Self::Partial)
    }
}

impl fmt::Display for EffectState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for EffectState {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|state| state.as_str() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::as_str).join(", ");
            Error::invalid(format_args!("{name:?} is not an effect's state; use one of {names}"))
        })
    }
}

/// The part of an effect that never changes.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    /// Rises in commit order among effects with one ordering key.
    pub id: i64,
    pub key: String,
    pub kind: String,
    pub event_id: String,
    pub recipient: String,
    pub ordering_key: Option<String>,
    /// `None` once it has been cleared.
    pub payload: Option<String>,
    pub trace: Option<Trace>,
}

/// The part that workers and operators change.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Progress {
    pub state: EffectState,
    /// Each generation goes out under its own key.
    pub generation: u32,
    /// Calls made, in all generations.
    pub attempts: u32,
    /// Calls of this generation that count against the retry policy.
    pub failures: u32,
    /// When a worker should next act: send if pending, recover if sending, look up if unknown. A pending effect with no
    /// due time is waiting for an earlier effect with its ordering key.
    pub due_at: Option<Time>,
    /// When this generation was first due.
    pub waiting_since: Time,
    /// The claim whose report is awaited.
    pub token: Option<Token>,
    pub sent_at: Option<Time>,
    /// The timeout of the send that is under way. A worker that takes the effect over may have a shorter timeout.
    pub timeout: Duration,
    pub frozen: Option<Frozen>,
    pub doubt: Option<Doubt>,
    /// The effect may have been applied in a way that no lookup can settle: by an earlier generation, by someone else's
    /// request under its key, or by a request that the provider has not yet decided.
    pub earlier_doubt: bool,
    /// An operator has ordered a repeat.
    pub forced: bool,
    pub cancel_asked: bool,
    /// The provider only replays an error for this generation's key.
    pub key_spent: bool,
    pub last_error: Option<String>,
    pub response: Option<String>,
}

/// The key and request of a generation's first send, which its later sends reuse.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Frozen {
    pub key: String,
    pub request: Bytes,
    /// When the provider may first have seen the key. `None` if the provider took no keys then.
    pub keyed_at: Option<Time>,
}

/// Some attempt of this generation may have been applied.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Doubt {
    /// The number of the first such attempt.
    pub first_attempt: u32,
    /// When the last such attempt ended, or when its timeout ran out if that is later.
    pub until: Time,
}

impl Progress {
    /// A first generation that is due at `due_at`.
    pub fn new(due_at: Time) -> Self {
        Self {
            state: EffectState::Pending,
            generation: 1,
            attempts: 0,
            failures: 0,
            due_at: Some(due_at),
            waiting_since: due_at,
            token: None,
            sent_at: None,
            timeout: Duration::ZERO,
            frozen: None,
            doubt: None,
            earlier_doubt: false,
            forced: false,
            cancel_asked: false,
            key_spent: false,
            last_error: None,
            response: None,
        }
    }
}

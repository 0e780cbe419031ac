//! What is stored about an effect.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use crate::error::Error;
use crate::model::time::Time;
use crate::model::token::Token;

/// Where an effect stands.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EffectState {
    /// Waiting for its turn.
    Pending,
    /// A worker is calling the provider.
    Sending,
    /// It was applied.
    Succeeded,
    /// It was not applied, and will not be unless an operator retries it.
    Failed,
    /// It was not applied, and is no longer wanted.
    Cancelled,
    /// It may have been applied. A lookup or an operator settles it.
    Unknown,
    /// Part of it was applied, and the rest was refused. It waits for an operator.
    Partial,
}

impl EffectState {
    const ALL: [Self; 7] = [
        Self::Pending,
        Self::Sending,
        Self::Succeeded,
        Self::Failed,
        Self::Cancelled,
        Self::Unknown,
        Self::Partial,
    ];

    /// Its name in the database, the API and the command line.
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

    /// Whether nobody has to do anything more about it.
    pub(crate) fn is_closed(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cancelled)
    }

    /// Whether it is an outcome that `on_finish` reports.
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
    /// `None` once retention has cleared it.
    pub payload: Option<String>,
    pub traceparent: Option<String>,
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
    /// When a worker should next look: to send if pending, to recover if sending, to look up if
    /// unknown. A pending effect without one is waiting behind its ordering key.
    pub due_at: Option<Time>,
    /// When this generation was first due.
    pub waiting_since: Time,
    /// The claim whose report is awaited.
    pub token: Option<Token>,
    pub sent_at: Option<Time>,
    /// Of the send that is under way. The worker that takes it over may have a shorter one.
    pub timeout: Duration,
    pub frozen: Option<Frozen>,
    pub doubt: Option<Doubt>,
    /// Something that no lookup can settle may have applied it: an earlier generation, someone else's
    /// request under its key, or one that the provider has and has not decided.
    pub earlier_doubt: bool,
    /// An operator has ordered a repeat.
    pub forced: bool,
    pub cancel_asked: bool,
    /// The provider only replays an error for this generation's key.
    pub key_spent: bool,
    pub last_error: Option<String>,
    pub response: Option<String>,
}

/// What a generation's first send fixes for all the others.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Frozen {
    pub key: String,
    pub request: Bytes,
    /// When the provider's memory of the key began. `None` if it had no keys then.
    pub keyed_at: Option<Time>,
}

/// Some attempt of this generation may have been applied.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Doubt {
    /// The number of the first such attempt.
    pub first_attempt: u32,
    /// When the last such attempt was over, and its timeout too.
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

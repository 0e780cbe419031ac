//! The audit log.

use std::time::Duration;

use serde::Serialize;

use crate::model::time::Time;

/// The actions that pause and resume a provider.
pub(crate) const PAUSE: &str = "providers.pause";
pub(crate) const RESUME: &str = "providers.resume";

/// Who did what, when and why.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = AuditEntry))]
#[non_exhaustive]
pub struct AuditRecord {
    /// Rises with each entry.
    pub id: i64,
    /// When the action was taken.
    pub at: Time,
    /// Who took the action.
    pub operator: String,
    /// The action, such as `effects.resend`.
    pub action: String,
    /// The key or name acted on.
    pub target: String,
    /// The reason that the operator gave.
    pub reason: String,
    /// What the action changed.
    pub detail: String,
}

/// Which audit records to list. The default is all, oldest first.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditFilter {
    /// Recorded within this long before now.
    pub since: Option<Duration>,
    /// Taken by this operator.
    pub operator: Option<String>,
    /// This action, such as `effects.resend`, or any action of this group, such as `effects`.
    pub action: Option<String>,
    /// On this key or name.
    pub target: Option<String>,
    /// Whose target, reason or detail contains this text, ignoring case.
    pub text: Option<String>,
    /// List from the newest back.
    pub newest_first: bool,
}

impl AuditFilter {
    /// The records of `action`, or of that group of actions, on `target`.
    pub fn on(action: &str, target: &str) -> Self {
        Self { action: Some(action.to_owned()), target: Some(target.to_owned()), ..Self::default() }
    }
}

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
    /// List from the newest back.
    pub newest_first: bool,
}

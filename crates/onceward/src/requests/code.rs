//! The kinds of problem that Onceward answers with.

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Code {
    KeyMissing,
    KeyInvalid,
    CallerMissing,
    TokenInvalid,
    RequestInvalid,
    RequestTimeout,
    RequestTooLarge,
    Accepted,
    InFlight,
    ResourceLocked,
    CredentialChanged,
    AlreadyDone,
    KeyReused,
    HandlerFailed,
    OutcomeUnknown,
    StoreUnavailable,
    UpstreamUnreachable,
    Overloaded,
}

impl Code {
    /// The problem's status, name and title.
    pub fn describe(self) -> (u16, &'static str, &'static str) {
        match self {
            Self::KeyMissing => (400, "key_missing", "The idempotency key is missing"),
            Self::KeyInvalid => (400, "key_invalid", "The idempotency key is not valid"),
            Self::CallerMissing => (400, "caller_missing", "The caller is not identified"),
            // Clients refresh their token on a 401, and on nothing else.
            Self::TokenInvalid => (401, "caller_missing", "The caller is not identified"),
            Self::RequestInvalid => (400, "request_invalid", "The request is not valid"),
            Self::RequestTimeout => (408, "request_timeout", "The request did not arrive in time"),
            Self::RequestTooLarge => (413, "request_too_large", "The request is too large"),
            Self::Accepted => (202, "in_flight", "The request is being processed"),
            Self::InFlight => (409, "in_flight", "The request is being processed"),
            Self::ResourceLocked => (409, "resource_locked", "Another request holds the resource"),
            Self::CredentialChanged => {
                (409, "credential_changed", "The key was used with other credentials or at another host")
            }
            Self::AlreadyDone => (409, "already_done", "The request has already been processed"),
            Self::KeyReused => (422, "key_reused", "The key was used for another request"),
            Self::HandlerFailed => (500, "handler_failed", "The handler failed"),
            Self::OutcomeUnknown => {
                (502, "outcome_unknown", "The request may or may not have been processed")
            }
            Self::StoreUnavailable => (503, "store_unavailable", "The key store is unavailable"),
            Self::UpstreamUnreachable => (503, "upstream_unreachable", "The upstream is unreachable"),
            Self::Overloaded => (503, "overloaded", "Too many requests are in flight"),
        }
    }

    pub fn name(self) -> &'static str {
        self.describe().1
    }

    /// Whether this request did not run, and a retry of it may run later.
    pub fn is_not_run(self) -> bool {
        matches!(
            self,
            Self::ResourceLocked | Self::StoreUnavailable | Self::UpstreamUnreachable | Self::Overloaded
        )
    }
}

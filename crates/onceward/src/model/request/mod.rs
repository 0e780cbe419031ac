//! A request key's record, and what a request must do when its key already has a record.
//!
//! ```text
//! (none) ─claim─► processing ─answer─► completed ─ttl─► (none)
//!                   ├─ certainly not run ─► (none)
//!                   └─ the lease ran out ─► unknown ─► completed | (none)
//! ```
//!
//! No state is stored: it follows from the answer, the lease and the store's clock. So when the process that holds a
//! key dies, the key becomes unknown without any further write.

mod particulars;

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

pub(crate) use self::particulars::{Part, Particulars};
use super::digest::Digest;
use super::time::Time;
use super::token::Token;

/// What identifies a record. The field order is the order in which batches take locks.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct RequestId {
    pub key: String,
    pub scope: String,
    pub caller: Digest,
}

/// A request's attempt to take a key.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub id: RequestId,
    pub token: Token,
    pub fingerprint: Digest,
    /// The caller is a digest of credentials, which may be refreshed between retries. The claim then also loses to a
    /// *twin*: another caller's record with the same key and fingerprint.
    pub by_credential: bool,
    pub aliases: Aliases,
    pub particulars: Particulars,
    /// A crash of the holder would leave no work done, because the request runs in a transaction or has not started.
    pub harmless: bool,
    /// Method and path, for operators.
    pub summary: String,
    pub lease: Duration,
    pub timeout: Duration,
    pub ttl: Duration,
}

/// Other records with the same key and scope that may belong to this request. A claim loses to those records too.
#[derive(Clone, Debug, Default)]
pub(crate) struct Aliases {
    /// The caller that the request is stored under if it followed a redirect. That record can outlive the redirect's
    /// own record.
    pub redirected: Option<Digest>,
    /// The caller as release 0.1 computed it, from every cookie.
    pub v1_caller: Option<Digest>,
    /// Release 0.1 did not treat this caller as a credential, so its records are not found as twins. Instead the claim
    /// loses to any record with its fingerprint and no particulars. On Redis, that holds only while the record has no
    /// answer.
    pub v1_by_fingerprint: bool,
}

impl Claim {
    /// Whether `record` belongs to this caller or one of its aliases, and so is not a twin.
    pub fn owns(&self, record: &Record) -> bool {
        [Some(self.id.caller), self.aliases.redirected, self.aliases.v1_caller]
            .contains(&Some(record.id.caller))
    }
}

/// A record as it stood at `now`.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub id: RequestId,
    pub token: Token,
    pub fingerprint: Digest,
    pub by_credential: bool,
    /// `None` in a record from release 0.1. Such a record is matched by its id, with no check of particulars.
    pub particulars: Option<Particulars>,
    pub harmless: bool,
    pub summary: String,
    pub created_at: Time,
    pub lease_until: Time,
    /// When the holder stops waiting for the upstream.
    pub deadline: Time,
    pub answer: Option<Bytes>,
    pub expires_at: Option<Time>,
    pub now: Time,
}

/// A write to a record. Each applies only under the record's token, and can be repeated.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// The holder is alive.
    Renew { lease: Duration },
    /// The holder has its lock and is about to run.
    Start { harmless: bool, lease: Duration, timeout: Duration },
    /// The holder has the answer, however late.
    Complete { answer: Bytes },
    /// The holder knows that nothing ran.
    Release,
    /// The holder cannot know whether it ran.
    Abandon,
    /// Someone else removes a record that has expired, or whose lease has run out. `deadline` is the value that they
    /// read. If it has changed, the holder has started since and may have run, so the record stays.
    Evict { deadline: Time },
    /// Someone else supplies the answer to an unknown request, and fences its holder out.
    Settle { answer: Bytes, token: Token },
    /// An operator replaces what a completed record holds. Its expiry stays.
    Erase { answer: Bytes, summary: String },
}

/// The state of a request's key.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RequestState {
    /// A live process is running the request.
    Processing,
    /// The answer is saved.
    Completed,
    /// The request may or may not have run. This does not expire.
    Unknown,
}

impl RequestState {
    /// The state's name in the API and the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Processing => "processing",
            Self::Completed => "completed",
            Self::Unknown => "unknown",
        }
    }
}

impl Record {
    /// `None` if the record no longer counts.
    pub fn state(&self) -> Option<RequestState> {
        match self.expires_at {
            Some(expiry) => (self.now < expiry).then_some(RequestState::Completed),
            None if self.now < self.lease_until => Some(RequestState::Processing),
            None => (!self.harmless).then_some(RequestState::Unknown),
        }
    }
}

/// What to do when a key comes again with a changed request.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum OnMismatch {
    /// Answer `key_reused`.
    #[default]
    Reject,
    /// Treat it as a retry of the first request. The change is silently ignored.
    Replay,
}

/// What to do when a completed request comes again.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum OnDuplicate {
    /// Give the saved answer.
    #[default]
    Replay,
    /// Answer `already_done`. A saved error is still replayed.
    Reject,
}

/// What to do about work that may or may not have been done.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnUnknown {
    /// Leave the work to a lookup or an operator.
    #[default]
    Hold,
    /// Do the work again. Only for work that refreshes a value instead of adding to it.
    Repeat,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Policy {
    pub on_mismatch: OnMismatch,
    pub on_duplicate: OnDuplicate,
    pub on_unknown: OnUnknown,
    /// How long after the deadline the route's lookup can be believed, if it has one.
    pub lookup_after: Option<Duration>,
}

/// What a request does about the record that its claim lost to.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Decision {
    /// Remove the record and claim again.
    Evict,
    Replay(Bytes),
    LookUp,
    InFlight,
    KeyReused,
    CredentialChanged,
    DestinationChanged,
    AlreadyDone,
    /// Holds the time until the lookup may run, if there is one.
    Unknown(Option<Duration>),
}

pub(crate) fn judge(claim: &Claim, record: &Record, policy: Policy) -> Decision {
    let Some(state) = record.state() else { return Decision::Evict };
    if !claim.owns(record) {
        return Decision::CredentialChanged;
    }
    let changed = record.fingerprint != claim.fingerprint;
    if changed && policy.on_mismatch == OnMismatch::Reject {
        // A fingerprint of another version may differ for the same request. "Use a new key" would then run it twice.
        let is_certain = record.fingerprint.version() == claim.fingerprint.version();
        return if is_certain { Decision::KeyReused } else { Decision::Unknown(None) };
    }
    if let Some(first) = &record.particulars {
        if !first.share_destination(&claim.particulars) {
            return Decision::DestinationChanged;
        }
        if !first.agree_on(&claim.particulars, Part::Headers) {
            return Decision::CredentialChanged;
        }
    }
    match (state, &record.answer) {
        (RequestState::Processing, _) => Decision::InFlight,
        (_, Some(answer)) => match policy.on_duplicate {
            // "Already done" would hide that the request failed.
            OnDuplicate::Reject if !super::answer::is_error(answer) => Decision::AlreadyDone,
            _ => Decision::Replay(answer.clone()),
        },
        // A repeat or a lookup would use this retry's contents, so they must be the same as the first request's.
        _ if changed => Decision::Unknown(None),
        _ if policy.on_unknown == OnUnknown::Repeat => Decision::Evict,
        _ => match policy.lookup_after.map(|after| record.deadline + after) {
            Some(settled) if settled <= record.now => Decision::LookUp,
            settled => Decision::Unknown(settled.map(|at| at.since(record.now))),
        },
    }
}

#[cfg(test)]
mod tests;

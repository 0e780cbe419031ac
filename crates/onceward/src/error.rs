//! The one error type.

use std::fmt;

/// A result whose error is Onceward's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its text names the cause and holds no credentials.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    unwritten: bool,
    answered: bool,
    contended: bool,
    deadlock: bool,
}

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a setting is wrong. The same call will fail again.
    Invalid,
    /// There is no such record.
    NotFound,
    /// The record's state does not allow the action.
    Refused,
    /// The store is down, busy or full. A write may have committed; the call is safe to repeat.
    Unavailable,
    /// A statement failed in the store, or the store holds something that this version cannot read.
    Store,
}

impl Error {
    /// What a caller can do about the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            unwritten: false,
            answered: false,
            contended: false,
            deadlock: false,
        }
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn not_found(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn refused(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub(crate) fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn store(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Store, message)
    }

    pub(crate) fn is_unavailable(&self) -> bool {
        self.kind == ErrorKind::Unavailable
    }

    /// Marks a failure that came before anything could be committed.
    pub(crate) fn unwritten(self) -> Self {
        Self { unwritten: true, ..self }
    }

    /// Undoes [`unwritten`](Self::unwritten), when an earlier try may have got further.
    pub(crate) fn perhaps_written(self) -> Self {
        Self { unwritten: false, ..self }
    }

    /// Marks a failure that the store itself reported, so that the statement is certainly over.
    pub(crate) fn answered(self) -> Self {
        Self { answered: true, ..self }
    }

    /// Marks a transaction that was rolled back because it conflicted with another transaction.
    pub(crate) fn contended(self) -> Self {
        Self { contended: true, ..self }
    }

    /// Marks contention that ended at once, and not after a wait, so that a new try costs little.
    pub(crate) fn deadlock(self) -> Self {
        Self { deadlock: true, ..self.contended() }
    }

    pub(crate) fn is_deadlock(&self) -> bool {
        self.deadlock
    }

    pub(crate) fn is_contended(&self) -> bool {
        self.contended
    }

    pub(crate) fn may_still_run(&self) -> bool {
        !self.answered
    }

    pub(crate) fn may_have_written(&self) -> bool {
        !self.unwritten
    }

    pub(crate) fn context(self, what: impl fmt::Display) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

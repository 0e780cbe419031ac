//! The contract of a store for request keys and locks. Every database and Redis implement it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, Record, RequestId, RequestState};
use crate::model::token::Token;

/// Which records to list. Only records that still have a state are listed, with only the start of their answers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub key: Option<String>,
    pub state: Option<RequestState>,
    pub since: Option<Duration>,
    /// Lists are in the order of their ids, and start after this id.
    pub after: Option<RequestId>,
    pub limit: usize,
}

/// A member of a store's batch.
#[derive(Clone)]
pub(crate) enum KeyWrite {
    Claim(Arc<Claim>),
    Change(RequestId, Token, Change),
}

pub(crate) enum KeyReply {
    Done,
    /// A change did not apply, or a claim did not win and found no record that it lost to.
    Missed,
    Rival(Box<Record>),
}

impl KeyWrite {
    pub fn id(&self) -> &RequestId {
        match self {
            Self::Claim(claim) => &claim.id,
            Self::Change(id, ..) => id,
        }
    }

    pub fn token(&self) -> Token {
        match self {
            Self::Claim(claim) => claim.token,
            Self::Change(_, token, _) => *token,
        }
    }

    pub fn claim(&self) -> Option<&Claim> {
        if let Self::Claim(claim) = self { Some(claim) } else { None }
    }

    pub fn is_completion(&self) -> bool {
        matches!(self, Self::Change(.., Change::Complete { .. }))
    }

    /// The size of the write's answer. The rest of a write is negligible.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Change(.., Change::Complete { answer } | Change::Settle { answer, .. }) => answer.len(),
            _ => 0,
        }
    }
}

/// Every method is atomic, is durable when it returns, and can be repeated with the same result.
pub(crate) trait Keys: Send + Sync {
    /// `None` if the claim won. Otherwise the record that it lost to: the caller's own record, if there is one.
    fn claim(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<Option<Record>>>;

    fn read<'a>(&'a self, id: &'a RequestId) -> BoxFuture<'a, Result<Option<Record>>>;

    /// Undoes a claim that may or may not have been written, even one that is still on its way.
    fn withdraw(&self, claim: Arc<Claim>) -> BoxFuture<'_, Result<()>>;

    /// Whether the record was under `token`, in a state that allows the change.
    fn change(&self, id: RequestId, token: Token, change: Change) -> BoxFuture<'_, Result<bool>>;

    /// The lock's fence number, which grows with every holder, or `None` if another token holds the lock.
    fn lock(&self, name: Digest, token: Token, lease: Duration) -> BoxFuture<'_, Result<Option<i64>>>;

    fn unlock(&self, name: Digest, token: Token) -> BoxFuture<'_, Result<()>>;

    fn list<'a>(&'a self, selection: &'a Selection) -> BoxFuture<'a, Result<Vec<Record>>>;

    /// Shows `visit` every stored record, with its whole answer, in any order. It may show one twice.
    fn scan<'a>(&'a self, visit: &'a mut (dyn FnMut(Record) + Send)) -> BoxFuture<'a, Result<()>>;

    /// Fails unless the store would take a write now.
    fn ping(&self) -> BoxFuture<'_, Result<()>>;

    /// Settings of the server under which it could forget a key.
    fn hazards(&self) -> BoxFuture<'_, Result<Vec<String>>>;

    fn process_id(&self) -> BoxFuture<'_, Result<Option<String>>> {
        Box::pin(async { Ok(None) })
    }
}

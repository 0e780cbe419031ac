//! A key store with one key. The suite in `store/conformance/` checks the real stores against the same rules.

use std::time::Duration;

use bytes::Bytes;

use super::{LEASE, LOOKUP_AFTER, Requests, Route, TIMEOUT, Without};
use crate::model::checks::{NOW, age, ago};
use crate::model::digest::Digest;
use crate::model::request::{Aliases, Claim, Particulars, Record, RequestId, RequestState};
use crate::model::time::Time;
use crate::model::token::Token;

/// Two requests that use the same key. Each stands for its fingerprint, and for its answer too.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Body {
    First,
    Changed,
}

impl Body {
    pub const ALL: [Self; 2] = [Self::First, Self::Changed];

    pub fn of_answer(answer: &[u8]) -> Self {
        Self::ALL[usize::from(answer[0])]
    }

    fn fingerprint(self) -> Digest {
        let mut digest = Digest([1; 21]);
        digest.0[20] = self as u8;
        digest
    }

    pub fn claim(self, model: &Requests, token: Token) -> Claim {
        Claim {
            id: id(),
            token,
            fingerprint: self.fingerprint(),
            by_credential: false,
            aliases: Aliases::default(),
            particulars: Particulars::new(false, [id().caller; 4]),
            harmless: matches!(model.route, Route::WithLock | Route::Transactional),
            summary: String::new(),
            lease: LEASE,
            timeout: TIMEOUT,
            ttl: Duration::MAX,
        }
    }
}

fn id() -> RequestId {
    RequestId { key: String::new(), scope: String::new(), caller: Digest([1; 21]) }
}

/// A [`Change`](crate::model::request::Change), small enough to be part of a state.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum KeyChange {
    Renew,
    Start,
    Complete(Body),
    Release,
    Abandon,
    /// The flag says whether the holder had started when the record was read.
    Evict(bool),
    Settle(Body, Token),
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
struct Row {
    token: Token,
    body: Body,
    harmless: bool,
    started: bool,
    lease_until: Time,
    deadline: Time,
    answer: Option<Body>,
}

#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Store(Option<Row>);

impl Store {
    pub fn insert(&mut self, claim: &Claim, body: Body) {
        let Claim { token, harmless, lease, timeout, .. } = *claim;
        let (lease_until, deadline) = (NOW + lease, NOW + timeout);
        self.0 = Some(Row { token, body, harmless, started: false, lease_until, deadline, answer: None });
    }

    /// Whether the record was under `token`, in a state that allows the write.
    pub fn write(&mut self, model: &Requests, token: Token, write: KeyChange) -> bool {
        let is_ours = |row: &&mut Row| row.token == token || model.lacks(Without::Fence);
        let Some(row) = self.0.as_mut().filter(is_ours) else { return false };
        let has_lapsed = row.lease_until <= NOW;
        match write {
            KeyChange::Complete(answer) => row.answer = Some(answer),
            _ if row.answer.is_some() => return false,
            KeyChange::Renew => row.lease_until = NOW + LEASE,
            KeyChange::Start => {
                (row.lease_until, row.deadline) = (NOW + LEASE, NOW + TIMEOUT);
                (row.harmless, row.started) = (model.route == Route::Transactional, true);
            }
            KeyChange::Release => self.0 = None,
            KeyChange::Abandon => row.lease_until = NOW,
            KeyChange::Evict(started)
                if has_lapsed && (started == row.started || model.lacks(Without::FreshEviction)) =>
            {
                self.0 = None;
            }
            KeyChange::Settle(answer, token) if has_lapsed => (row.answer, row.token) = (Some(answer), token),
            KeyChange::Evict(_) | KeyChange::Settle(..) => return false,
        }
        true
    }

    pub fn record(&self) -> Option<Record> {
        self.0.as_ref().map(|row| Record {
            id: id(),
            token: row.token,
            fingerprint: row.body.fingerprint(),
            by_credential: false,
            particulars: None,
            harmless: row.harmless,
            summary: String::new(),
            created_at: Time(0),
            lease_until: row.lease_until,
            deadline: row.deadline,
            answer: row.answer.map(|body| Bytes::from(vec![body as u8])),
            expires_at: row.answer.map(|_| NOW + Duration::MAX),
            now: NOW,
        })
    }

    pub fn state(&self) -> Option<RequestState> {
        self.record()?.state()
    }

    pub fn token(&self) -> Option<Token> {
        self.0.as_ref().map(|row| row.token)
    }

    pub fn answer(&self) -> Option<Body> {
        self.0.as_ref()?.answer
    }

    /// The eviction of the record as it is now.
    pub fn eviction(&self) -> KeyChange {
        KeyChange::Evict(self.0.as_ref().is_some_and(|row| row.started))
    }

    pub fn tick(&mut self) {
        if let Some(row) = &mut self.0 {
            age(&mut row.lease_until, NOW);
            age(&mut row.deadline, ago(LOOKUP_AFTER));
        }
    }
}

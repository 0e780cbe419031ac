//! What a style must say about its service, and the checks that several styles share.

use std::time::Duration;

use crate::Fault;
use crate::http::{Answer, Request};

/// What the sandbox assumes of a service that does not say how long it keeps keys.
pub(super) const UNDOCUMENTED_RETENTION: Duration = Duration::from_hours(24);

pub(super) const FAULT: &str = "a sandbox fault made this call fail";

pub trait Style: Sync {
    /// The key as it was sent, valid or not.
    fn key(&self, request: &Request) -> Option<String>;

    /// How long a key is remembered, or `None` if keys are ignored.
    fn retention(&self, request: &Request) -> Option<Duration>;

    /// The answer to a request that has just been acted on. `serial` makes its ids unique.
    fn acted(&self, request: &Request, serial: u64) -> Answer;

    /// An error in the service's own format.
    fn error(&self, status: u16, message: &str) -> Answer;

    /// Returns an error answer for a malformed request or key. The key then stays unused.
    fn check(&self, _request: &Request, _key: Option<&str>) -> Result<(), Answer> {
        Ok(())
    }

    /// What else identifies a key: the same key in another scope is another key.
    fn scope(&self, _request: &Request) -> String {
        String::new()
    }

    /// The answer to a repeat, given the one that was saved.
    fn duplicate(&self, saved: Answer) -> Answer {
        saved
    }

    /// The answer while the key's first call is under way. With `None`, whichever call is ready first
    /// acts, and the other is its duplicate.
    fn in_flight(&self, _request: &Request) -> Option<Answer> {
        None
    }

    /// The answer to a changed request. With `None`, the request is treated as a duplicate.
    fn mismatch(&self) -> Option<Answer> {
        None
    }

    /// Takes a batch apart into items that are keyed, checked and acted on one by one.
    fn split(&self, request: &Request) -> Result<Vec<Request>, Answer> {
        Ok(vec![request.clone()])
    }

    /// Combines the answers to the items of [`split`](Self::split), which are in order.
    fn join(&self, _request: &Request, answers: Vec<Answer>) -> Answer {
        only(answers)
    }

    /// An error with one of the service's own codes or, with a 2xx status, a failure that is reported in the body.
    fn coded(&self, status: u16, code: &str) -> Answer {
        Answer::json(status, serde_json::json!({ "code": code }))
    }

    /// The answer that a fault gives.
    fn failure(&self, fault: &Fault) -> Answer {
        let answer = match &fault.code {
            Some(code) => self.coded(fault.status, code),
            None => self.error(fault.status, FAULT),
        };
        answer.with_header("retry-after", fault.retry_after.as_deref())
    }
}

/// Checks that a key, if there is one, is printable ASCII and fits. The error is a message.
pub(super) fn check_key(key: Option<&str>, longest: usize) -> Result<(), String> {
    let is_printable = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
    match key {
        Some(key) if key.is_empty() || key.len() > longest || !key.bytes().all(is_printable) => {
            Err(format!("the key must be 1 to {longest} printable ASCII characters"))
        }
        _ => Ok(()),
    }
}

/// Checks that the body, if there is one, is JSON. The error is a message.
pub(super) fn check_json(request: &Request) -> Result<(), &'static str> {
    if request.body().is_empty() || !request.json().is_null() { Ok(()) } else { Err("the body must be JSON") }
}

/// The answer to a request that was not a batch.
pub(super) fn only(mut answers: Vec<Answer>) -> Answer {
    answers.pop().expect("a request that is not a batch has one item")
}

/// An id in the shape of a UUID, from which the serial can still be read.
pub(super) fn uuid(serial: u64) -> String {
    format!("00000000-0000-4000-8000-{serial:012}")
}

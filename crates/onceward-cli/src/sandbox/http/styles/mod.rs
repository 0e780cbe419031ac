//! Each service's contract for keys, and the path at which it is found.
//!
//! A style only describes. The decision to act is made once for all of them, in `operation`.

mod adyen;
mod bigquery;
mod cloud_tasks;
mod ec2;
mod generic;
mod google;
mod paypal;
mod resend;
mod shop;
mod sqs_fifo;
mod square;
mod stripe;
mod toss;

use std::time::Duration;

pub use self::shop::charge;
use super::{Answer, Request};
use crate::sandbox::{Fault, Service};

/// What the sandbox assumes of a service that does not say how long it keeps keys.
const UNDOCUMENTED_RETENTION: Duration = Duration::from_hours(24);

const FAULT: &str = "a sandbox fault made this call fail";

const STYLES: [(&str, &dyn Style); 11] = [
    ("/bare", &generic::Bare),
    ("/stripe", &stripe::Stripe),
    ("/paypal", &paypal::PayPal),
    ("/square", &square::Square),
    ("/adyen", &adyen::Adyen),
    ("/toss", &toss::Toss),
    ("/resend", &resend::Resend),
    ("/ec2", &ec2::Ec2),
    ("/sqs-fifo", &sqs_fifo::SqsFifo),
    ("/bigquery", &bigquery::BigQuery),
    ("/cloud-tasks", &cloud_tasks::CloudTasks),
];

pub trait Style: Sync {
    /// The key as it was sent, valid or not.
    fn key(&self, request: &Request) -> Option<String>;

    /// How long a key is remembered, or `None` if keys are ignored.
    fn retention(&self, request: &Request) -> Option<Duration>;

    /// The answer to a request that has just been acted on. `serial` makes its ids unique.
    fn acted(&self, request: &Request, serial: u64) -> Answer;

    /// An error in the service's own format.
    fn error(&self, status: u16, message: &str) -> Answer;

    /// Refuses a malformed request or key, which leaves the key unused.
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

    /// The answer while the key's first call is under way. Without one, whichever call is ready first
    /// acts, and the other is its duplicate.
    fn in_flight(&self, _request: &Request) -> Option<Answer> {
        None
    }

    /// The answer to a changed request. Without one, it is treated as a duplicate.
    fn mismatch(&self) -> Option<Answer> {
        None
    }

    /// Takes a batch apart into items that are keyed, checked and acted on one by one.
    fn split(&self, request: &Request) -> Result<Vec<Request>, Answer> {
        Ok(vec![request.clone()])
    }

    /// Makes one answer from those to the items of [`split`](Self::split), which are in order.
    fn join(&self, _request: &Request, answers: Vec<Answer>) -> Answer {
        only(answers)
    }

    /// An error with one of the service's own codes or, with a 2xx status, a result that is no success.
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

/// Who answers a request.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub service: Service,
    pub prefix: &'static str,
    pub style: &'static dyn Style,
}

impl Endpoint {
    /// The endpoint for a path, and the rest of the path.
    pub fn find(service: Service, path: &str) -> (Self, &str) {
        if service == Service::Shop {
            return (Self { service, prefix: "", style: &shop::Shop }, path);
        }
        let prefixed = STYLES.into_iter().find_map(|(prefix, style)| {
            let rest = path.strip_prefix(prefix)?;
            (rest.is_empty() || rest.starts_with('/')).then_some((Self { service, prefix, style }, rest))
        });
        prefixed.unwrap_or((Self { service, prefix: "", style: &generic::Ietf }, path))
    }
}

pub fn prefixes() -> impl Iterator<Item = &'static str> {
    STYLES.into_iter().map(|(prefix, _)| prefix)
}

/// Checks that a key, if there is one, is printable ASCII and fits. The error is a message.
fn check_key(key: Option<&str>, longest: usize) -> Result<(), String> {
    let is_printable = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
    match key {
        Some(key) if key.is_empty() || key.len() > longest || !key.bytes().all(is_printable) => {
            Err(format!("the key must be 1 to {longest} printable ASCII characters"))
        }
        _ => Ok(()),
    }
}

/// Checks that the body, if there is one, is JSON. The error is a message.
fn check_json(request: &Request) -> Result<(), &'static str> {
    if request.body().is_empty() || !request.json().is_null() { Ok(()) } else { Err("the body must be JSON") }
}

/// The answer to a request that was not a batch.
fn only(mut answers: Vec<Answer>) -> Answer {
    answers.pop().expect("a request that is not a batch has one item")
}

/// An id in the shape of a UUID, from which the serial can still be read.
fn uuid(serial: u64) -> String {
    format!("00000000-0000-4000-8000-{serial:012}")
}

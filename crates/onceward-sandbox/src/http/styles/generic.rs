//! A provider of no particular brand, with keys and without.

use std::time::Duration;

use serde_json::json;

use super::contract::{Style, check_key};
use super::{Answer, Request};

/// The IETF draft's `Idempotency-Key`.
pub struct Ietf;

/// Acts on every write. A key is journalled and has no other effect.
pub struct Bare;

impl Style for Ietf {
    /// The draft specifies a quoted string, but most clients send the key without quotes.
    fn key(&self, request: &Request) -> Option<String> {
        let key = request.header("idempotency-key")?;
        match key.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => Some(quoted.replace(r#"\""#, "\"").replace(r"\\", r"\")),
            None => Some(key),
        }
    }

    fn retention(&self, _: &Request) -> Option<Duration> {
        Some(Duration::from_hours(24))
    }

    fn check(&self, _: &Request, key: Option<&str>) -> Result<(), Answer> {
        check_key(key, 255).map_err(|message| self.error(400, &message))
    }

    fn acted(&self, _: &Request, serial: u64) -> Answer {
        Answer::json(201, json!({ "id": format!("op_{serial}") }))
    }

    fn duplicate(&self, saved: Answer) -> Answer {
        saved.with_header("idempotent-replayed", "true")
    }

    fn in_flight(&self, _: &Request) -> Option<Answer> {
        Some(self.error(409, "the first request with this key is still under way"))
    }

    fn mismatch(&self) -> Option<Answer> {
        Some(self.error(422, "this key was used for a different request"))
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        Answer::problem(status, message)
    }
}

impl Style for Bare {
    fn key(&self, request: &Request) -> Option<String> {
        Ietf.key(request)
    }

    fn retention(&self, _: &Request) -> Option<Duration> {
        None
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        Ietf.acted(request, serial)
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        Answer::problem(status, message)
    }
}

//! Resend: 409 means either "in flight" or "a different request", and only the error's name tells which.

use std::time::Duration;

use serde_json::json;

use super::contract::{FAULT, Style, check_json, check_key, uuid};
use super::{Answer, Request};

pub struct Resend;

impl Style for Resend {
    fn key(&self, request: &Request) -> Option<String> {
        request.header("idempotency-key")
    }

    /// Broadcasts, contacts and the rest ignore the header.
    fn retention(&self, request: &Request) -> Option<Duration> {
        ["/emails", "/emails/batch"]
            .iter()
            .any(|end| request.path().ends_with(end))
            .then_some(Duration::from_hours(24))
    }

    fn check(&self, request: &Request, key: Option<&str>) -> Result<(), Answer> {
        check_json(request).map_err(|message| self.error(400, message))?;
        check_key(key, 256).map_err(|message| named_error(400, "invalid_idempotency_key", &message))
    }

    fn acted(&self, _: &Request, serial: u64) -> Answer {
        Answer::json(200, json!({ "id": uuid(serial) }))
    }

    fn in_flight(&self, _: &Request) -> Option<Answer> {
        let message = "the first request with this key is still under way";
        Some(named_error(409, "concurrent_idempotent_requests", message))
    }

    fn mismatch(&self) -> Option<Answer> {
        let message = "this key was used for a different request";
        Some(named_error(409, "invalid_idempotent_request", message))
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        named_error(status, code, FAULT)
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        let name = match status {
            401 => "missing_api_key",
            403 => "invalid_api_key",
            404 => "not_found",
            429 => "rate_limit_exceeded",
            500.. => "internal_server_error",
            _ => "validation_error",
        };
        named_error(status, name, message)
    }
}

fn named_error(status: u16, name: &str, message: &str) -> Answer {
    Answer::json(status, json!({ "statusCode": status, "name": name, "message": message }))
}

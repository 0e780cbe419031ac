//! Square: the key is a member of the JSON body, and payments and refunds must have one.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::contract::{FAULT, Style, UNDOCUMENTED_RETENTION, check_json};
use super::{Answer, Request};

const LONGEST_KEY: usize = 45;
const INVALID_REQUEST: &str = "INVALID_REQUEST_ERROR";

pub struct Square;

impl Style for Square {
    fn key(&self, request: &Request) -> Option<String> {
        request.text_at("/idempotency_key").map(str::to_owned)
    }

    /// Completing or cancelling a payment takes no key. In `/payments/cancel`, `idempotency_key` names the payment.
    fn retention(&self, request: &Request) -> Option<Duration> {
        let is_on_a_payment = request.path().contains("/payments/") && request.method() == "POST";
        (!is_on_a_payment && request.method() != "DELETE").then_some(UNDOCUMENTED_RETENTION)
    }

    fn scope(&self, request: &Request) -> String {
        request.path().to_owned()
    }

    fn check(&self, request: &Request, key: Option<&str>) -> Result<(), Answer> {
        let refuse = |code, detail: &str| Err(coded_error(400, INVALID_REQUEST, code, detail));
        if let Err(detail) = check_json(request) {
            return refuse("EXPECTED_JSON_BODY", detail);
        }
        let needs_key =
            ["/payments", "/refunds", "/payments/cancel"].iter().any(|end| request.path().ends_with(end));
        match key {
            None if needs_key => refuse("MISSING_REQUIRED_PARAMETER", "idempotency_key is missing"),
            Some("") => refuse("VALUE_TOO_SHORT", "idempotency_key is empty"),
            Some(key) if key.len() > LONGEST_KEY => {
                refuse("VALUE_TOO_LONG", &format!("idempotency_key is over {LONGEST_KEY} bytes"))
            }
            _ => Ok(()),
        }
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        let kind = if request.path().ends_with("/refunds") { "refund" } else { "payment" };
        let object = json!({
            "id": format!("{kind}_{serial}"),
            "status": "COMPLETED",
            "amount_money": request.json()["amount_money"],
            "created_at": Timestamp::now(),
        });
        Answer::json(200, json!({ kind: object }))
    }

    fn mismatch(&self) -> Option<Answer> {
        let detail = "this key was used for a different request";
        Some(coded_error(400, INVALID_REQUEST, "IDEMPOTENCY_KEY_REUSED", detail))
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        match status {
            ..300 => Answer::json(status, json!({ "payment": { "id": "payment_0", "status": code } })),
            _ => coded_error(status, "PAYMENT_METHOD_ERROR", code, FAULT),
        }
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        let (category, code) = match status {
            401 => ("AUTHENTICATION_ERROR", "UNAUTHORIZED"),
            403 => ("AUTHENTICATION_ERROR", "FORBIDDEN"),
            429 => ("RATE_LIMIT_ERROR", "RATE_LIMITED"),
            503 => ("API_ERROR", "SERVICE_UNAVAILABLE"),
            500.. => ("API_ERROR", "INTERNAL_SERVER_ERROR"),
            _ => (INVALID_REQUEST, "BAD_REQUEST"),
        };
        coded_error(status, category, code, message)
    }
}

fn coded_error(status: u16, category: &str, code: &str, detail: &str) -> Answer {
    let error = json!({ "category": category, "code": code, "detail": detail });
    Answer::json(status, json!({ "errors": [error] }))
}

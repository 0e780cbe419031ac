//! Adyen: echoes the key, and replays without comparing requests.

use std::time::Duration;

use serde_json::json;

use super::contract::{FAULT, Style, check_json, check_key};
use super::{Answer, Request};

pub struct Adyen;

impl Style for Adyen {
    fn key(&self, request: &Request) -> Option<String> {
        request.header("idempotency-key")
    }

    /// Editions of Adyen's documentation differ, so this is the shortest time reported. The Payout API takes no key.
    fn retention(&self, request: &Request) -> Option<Duration> {
        let is_payout = request.path().contains("/Payout/");
        (request.method() == "POST" && !is_payout).then_some(Duration::from_hours(7 * 24))
    }

    fn check(&self, request: &Request, key: Option<&str>) -> Result<(), Answer> {
        check_json(request).map_err(|message| self.error(400, message))?;
        check_key(key, 64).map_err(|message| self.error(400, &message))
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        let sent = request.json();
        let mut body = json!({ "pspReference": format!("PSP{serial:013}"), "amount": sent["amount"] });
        // A payment is decided at once. A capture, refund or cancellation is only acknowledged.
        let answer = if request.path().ends_with("/payments") {
            body["resultCode"] = "Authorised".into();
            body["merchantReference"] = sent["reference"].clone();
            Answer::json(200, body)
        } else {
            body["status"] = "received".into();
            body["reference"] = sent["reference"].clone();
            Answer::json(201, body)
        };
        answer.with_header("idempotency-key", self.key(request).as_deref())
    }

    fn in_flight(&self, request: &Request) -> Option<Answer> {
        let answer = coded_error(409, "704", "the first request with this key is still under way")
            .with_header("transient-error", "true")
            .with_header("idempotency-key", self.key(request).as_deref());
        Some(answer)
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        match status {
            ..300 => Answer::json(
                status,
                json!({ "pspReference": "PSP0", "resultCode": code, "refusalReason": FAULT }),
            ),
            _ => coded_error(status, code, FAULT),
        }
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        coded_error(status, "000", message)
    }
}

fn coded_error(status: u16, code: &str, message: &str) -> Answer {
    let kind = match status {
        401 | 403 => "security",
        500.. => "internal",
        _ => "validation",
    };
    let body = json!({ "status": status, "errorCode": code, "errorType": kind, "message": message });
    Answer::json(status, body)
}

//! PayPal: `PayPal-Request-Id`, kept for a time that depends on the API.

use std::time::Duration;

use http::StatusCode;
use serde_json::json;

use super::contract::{FAULT, Style, check_json, check_key};
use super::{Answer, Request};

pub struct PayPal;

impl Style for PayPal {
    fn key(&self, request: &Request) -> Option<String> {
        request.header("paypal-request-id")
    }

    /// Invoices, disputes and tracking take no key. Any other API gets the shortest time, which is Vault's.
    fn retention(&self, request: &Request) -> Option<Duration> {
        let hours = match request.path() {
            path if ["/invoicing/", "/disputes/", "/shipping/"].iter().any(|api| path.contains(api)) => {
                return None;
            }
            path if path.contains("/checkout/orders") => 6,
            path if path.contains("/payments/") => 45 * 24,
            _ => 3,
        };
        Some(Duration::from_hours(hours))
    }

    fn scope(&self, request: &Request) -> String {
        request.path().to_owned()
    }

    fn check(&self, request: &Request, key: Option<&str>) -> Result<(), Answer> {
        check_json(request).map_err(|message| self.error(400, message))?;
        check_key(key, 108).map_err(|message| self.error(400, &message))
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        let status = if request.path().ends_with("/orders") { "CREATED" } else { "COMPLETED" };
        Answer::json(201, json!({ "id": format!("PAY{serial:014}"), "status": status, "links": [] }))
    }

    /// A repeat reports the resource's latest status, and so creates nothing.
    fn duplicate(&self, saved: Answer) -> Answer {
        if saved.is_success() { saved.with_status(StatusCode::OK) } else { saved }
    }

    fn in_flight(&self, _: &Request) -> Option<Answer> {
        let message = "the first request with this key is still under way";
        let details = json!([{ "issue": "PREVIOUS_REQUEST_IN_PROGRESS", "description": message }]);
        let body = json!({ "name": "RESOURCE_CONFLICT", "message": message, "details": details });
        Some(Answer::json(409, body))
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        let capture = json!({ "payments": { "captures": [{ "id": "PAY0", "status": code }] } });
        Answer::json(
            status,
            match status {
                ..300 => json!({ "id": "PAY0", "status": "COMPLETED", "purchase_units": [capture] }),
                _ => {
                    json!({ "name": "UNPROCESSABLE_ENTITY", "message": FAULT, "details": [{ "issue": code }] })
                }
            },
        )
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        let name = match status {
            401 => "AUTHENTICATION_FAILURE",
            403 => "NOT_AUTHORIZED",
            404 => "RESOURCE_NOT_FOUND",
            422 => "UNPROCESSABLE_ENTITY",
            429 => "RATE_LIMIT_REACHED",
            503 => "SERVICE_UNAVAILABLE",
            500.. => "INTERNAL_SERVER_ERROR",
            _ => "INVALID_REQUEST",
        };
        Answer::json(status, json!({ "name": name, "message": message, "details": [] }))
    }
}

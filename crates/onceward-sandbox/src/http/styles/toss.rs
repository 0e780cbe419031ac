//! Toss Payments: a key counts only with the same API key, method and URL, and the body is not compared.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::contract::{FAULT, Style, check_json, check_key};
use super::{Answer, Request};

pub struct Toss;

impl Style for Toss {
    fn key(&self, request: &Request) -> Option<String> {
        request.header("idempotency-key")
    }

    fn retention(&self, request: &Request) -> Option<Duration> {
        (request.method() == "POST").then_some(Duration::from_hours(15 * 24))
    }

    fn scope(&self, request: &Request) -> String {
        let api_key = request.header("authorization").unwrap_or_default();
        format!("{} {} {api_key}", request.method(), request.path_and_query())
    }

    fn check(&self, request: &Request, key: Option<&str>) -> Result<(), Answer> {
        check_json(request).map_err(|message| self.error(400, message))?;
        check_key(key, 300).map_err(|message| coded_error(400, "INVALID_IDEMPOTENCY_KEY", &message))
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        let sent = request.json();
        let transaction = format!("txn_{serial}");
        let cancelled = request.path().strip_suffix("/cancel").and_then(|path| path.rsplit('/').next());
        let payment = match cancelled {
            Some(payment_key) => json!({
                "paymentKey": payment_key,
                "status": "CANCELED",
                "lastTransactionKey": transaction,
                "cancels": [{
                    "transactionKey": transaction,
                    "cancelAmount": sent["cancelAmount"],
                    "cancelReason": sent["cancelReason"],
                    "cancelStatus": "DONE",
                    "canceledAt": Timestamp::now(),
                }],
            }),
            None => json!({
                "paymentKey": sent["paymentKey"].as_str().unwrap_or(&format!("pay_{serial}")),
                "status": "DONE",
                "lastTransactionKey": transaction,
                "orderId": sent["orderId"],
                "totalAmount": sent["amount"],
                "approvedAt": Timestamp::now(),
            }),
        };
        Answer::json(200, payment)
    }

    fn in_flight(&self, _: &Request) -> Option<Answer> {
        let message = "the first request with this key is still under way";
        Some(coded_error(409, "IDEMPOTENT_REQUEST_PROCESSING", message))
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        match status {
            ..300 => Answer::json(status, json!({ "paymentKey": "pay_0", "status": code })),
            _ => coded_error(status, code, FAULT),
        }
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        let code = match status {
            401 => "UNAUTHORIZED_KEY",
            403 => "INCORRECT_BASIC_AUTH_FORMAT",
            404 => "NOT_FOUND_PAYMENT",
            500.. => "FAILED_INTERNAL_SYSTEM_PROCESSING",
            _ => "INVALID_REQUEST",
        };
        coded_error(status, code, message)
    }
}

fn coded_error(status: u16, code: &str, message: &str) -> Answer {
    Answer::json(status, json!({ "code": code, "message": message }))
}

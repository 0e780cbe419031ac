//! Stripe: form bodies, and a replay of whatever was answered first, errors included.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::contract::{FAULT, Style, check_key};
use super::{Answer, Request};

/// A collection in the path, the `object` of its members, and the prefix of their ids.
const OBJECTS: [(&str, &str, &str); 6] = [
    ("refunds", "refund", "re"),
    ("charges", "charge", "ch"),
    ("payment_intents", "payment_intent", "pi"),
    ("customers", "customer", "cus"),
    ("transfers", "transfer", "tr"),
    ("payouts", "payout", "po"),
];

pub struct Stripe;

impl Style for Stripe {
    fn key(&self, request: &Request) -> Option<String> {
        request.header("idempotency-key")
    }

    fn retention(&self, _: &Request) -> Option<Duration> {
        Some(Duration::from_hours(24))
    }

    fn scope(&self, request: &Request) -> String {
        request.header("stripe-account").unwrap_or_default()
    }

    fn check(&self, request: &Request, key: Option<&str>) -> Result<(), Answer> {
        if !request.body().is_empty() && !request.is_form() {
            return Err(self.error(400, "the body must be application/x-www-form-urlencoded"));
        }
        check_key(key, 255).map_err(|message| self.error(400, &message))
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        let (_, object, prefix) = OBJECTS
            .into_iter()
            .find(|(collection, ..)| request.path().split('/').any(|part| part == *collection))
            .unwrap_or(("", "object", "obj"));
        let mut body = json!({
            "id": format!("{prefix}_{serial}"),
            "object": object,
            "created": Timestamp::now().as_second(),
            "livemode": false,
            "metadata": {},
            "status": "succeeded",
        });
        for (name, value) in request.params() {
            echo(&mut body, &name, &value);
        }
        Answer::json(200, body)
            .with_header("idempotency-key", self.key(request).as_deref())
            .with_header("request-id", format!("req_{serial}").as_str())
    }

    fn duplicate(&self, saved: Answer) -> Answer {
        // A retry under the same key always gets the saved error, and Stripe tells its SDKs so.
        let should_retry = (!saved.is_success()).then_some("false");
        saved.with_header("idempotent-replayed", "true").with_header("stripe-should-retry", should_retry)
    }

    fn in_flight(&self, _: &Request) -> Option<Answer> {
        let error = json!({
            "type": "invalid_request_error",
            "code": "idempotency_key_in_use",
            "message": "the first request with this key is still under way",
        });
        Some(Answer::json(409, json!({ "error": error })))
    }

    fn mismatch(&self) -> Option<Answer> {
        Some(typed_error(400, "idempotency_error", "this key was used with other parameters"))
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        if status < 300 {
            return Answer::json(status, json!({ "id": "obj_0", "status": code }));
        }
        let error = json!({ "type": "invalid_request_error", "code": code, "message": FAULT });
        Answer::json(status, json!({ "error": error }))
            .with_header("stripe-should-retry", (code == "lock_timeout").then_some("true"))
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        let kind = match status {
            402 => "card_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        typed_error(status, kind, message)
    }
}

/// Copies metadata and plain parameters into the object, without replacing its own fields.
fn echo(object: &mut Value, name: &str, value: &str) {
    if let Some(name) = name.strip_prefix("metadata[").and_then(|rest| rest.strip_suffix(']')) {
        object["metadata"][name] = value.into();
    } else if !name.contains('[') && object.get(name).is_none() {
        object[name] = match value.parse::<i64>() {
            Ok(amount) if name == "amount" => amount.into(),
            _ => value.into(),
        };
    }
}

fn typed_error(status: u16, kind: &str, message: &str) -> Answer {
    Answer::json(status, json!({ "error": { "type": kind, "message": message } }))
}

//! A shop with no protection of its own: every write is another charge.

use std::time::Duration;

use serde_json::{Value, json};

use super::contract::Style;
use super::generic::Ietf;
use super::{Answer, Request};

pub struct Shop;

impl Style for Shop {
    fn key(&self, request: &Request) -> Option<String> {
        Ietf.key(request)
    }

    fn retention(&self, _: &Request) -> Option<Duration> {
        None
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        Answer::json(201, charge(serial, &String::from_utf8_lossy(request.body())))
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        Answer::problem(status, message)
    }
}

/// The charge made for a body. The media type is ignored, because `curl -d` labels JSON as a form.
pub fn charge(serial: u64, body: &str) -> Value {
    let fields = serde_json::from_str(body).unwrap_or_else(|_| form_fields(body));
    json!({
        "id": format!("ch_{serial}"),
        "object": "charge",
        "amount": fields["amount"],
        "order": fields["order"],
    })
}

fn form_fields(body: &str) -> Value {
    let fields = form_urlencoded::parse(body.as_bytes()).map(|(name, value)| {
        let value = match value.parse::<i64>() {
            Ok(amount) if name == "amount" => amount.into(),
            _ => Value::from(value),
        };
        (name, value)
    });
    fields.collect()
}

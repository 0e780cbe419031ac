//! Stripe.

use super::style::{KEYED, Style};
use super::{Call, Encoding, Meaning, Reply};

/// Every POST takes a key, and Stripe promises that a GET or a DELETE can be repeated.
pub const STYLE: Style =
    Style { name: "stripe", encoding: Encoding::Form, success: Some(success), error, ..KEYED };

fn success(call: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    // An update returns the object with the status that earlier calls gave it, which says nothing about this call.
    if call.method != "POST" || call.ends_with(reply.text("/id")) {
        return None;
    }
    let confirms = call.ends_with("confirm")
        || call.param("confirm").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    match reply.text("/status") {
        "failed" => Meaning::declined("failed"),
        "canceled" if !call.ends_with("cancel") && !call.ends_with("redact") => Meaning::declined("canceled"),
        status @ "requires_payment_method" if confirms => Meaning::declined(status),
        status @ ("requires_action" | "requires_confirmation") if confirms => Meaning::undecided(status),
        status @ "requires_action" if reply.text("/object") == "refund" => Meaning::undecided(status),
        "incomplete" if call.param("payment_behavior") != Some("default_incomplete") => {
            Some(Meaning::Partial("the subscription was made, but its first payment was not".to_owned()))
        }
        _ if reply.text("/action/status") == "failed" => Meaning::declined("the reader's action failed"),
        _ => None,
    }
}

fn error(reply: &Reply<'_>) -> Option<Meaning> {
    match (reply.status, reply.text("/error/code")) {
        (_, "idempotency_key_in_use") => Some(Meaning::InFlight),
        _ if reply.text("/error/type") == "idempotency_error" => Some(Meaning::Mismatch),
        (400, code @ "rate_limit") => Meaning::temporary(code),
        (400, code @ "token_in_use") => Meaning::not_yet(code),
        (403, code @ "account_invalid") => Meaning::declined(code),
        (401 | 403 | 429 | 500.., _) => None,
        (424, _) => Meaning::doubtful("a service that it depends on failed"),
        _ if reply.header("stripe-should-retry") == "true" => Meaning::doubtful("it asks for a retry"),
        _ => None,
    }
}

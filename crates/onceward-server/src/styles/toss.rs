//! Toss Payments.

use std::time::Duration;

use super::style::{KEYED, Quirk, Style};
use super::{Call, Meaning, Reply};

pub const STYLE: Style = Style {
    name: "toss",
    takes_key: |call| call.method == "POST",
    longest: 300,
    key_ttl: Duration::from_hours(15 * 24),
    quirk: Some(Quirk::KeyPerCredential),
    success: Some(success),
    error,
    ..KEYED
};

fn success(call: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    if call.method != "POST" {
        return None;
    }
    let cancels = reply.all("/cancels/*/cancelStatus");
    let last_cancel = cancels.last().and_then(|status| status.as_str()).unwrap_or_default();
    let statuses = [reply.text("/status"), reply.text("/issueStatus"), last_cancel];
    let failure = statuses.into_iter().find(|status| matches!(*status, "ABORTED" | "EXPIRED" | "FAILED"));
    match (failure, reply.text("/status")) {
        (Some(failure), _) => Meaning::declined(failure),
        (_, status @ ("WAITING_FOR_DEPOSIT" | "READY" | "IN_PROGRESS")) if call.ends_with("confirm") => {
            Meaning::undecided(status)
        }
        _ => None,
    }
}

fn error(reply: &Reply<'_>) -> Option<Meaning> {
    let code = reply.text("/code");
    match code {
        "IDEMPOTENT_REQUEST_PROCESSING" => Some(Meaning::InFlight),
        "PROVIDER_ERROR"
        | "CARD_PROCESSING_ERROR"
        | "ALREADY_PROCESSING_REQUEST"
        | "ALREADY_REFUNDING_PAYMENT" => Meaning::doubtful(code),
        "INVALID_API_KEY" | "UNAUTHORIZED_KEY" | "INCORRECT_BASIC_AUTH_FORMAT" | "API_KEY_ACCESS_DENIED" => {
            Meaning::temporary(code)
        }
        // A rate limit on one payment, or one bank's opening hours.
        "FORBIDDEN_CONSECUTIVE_REQUEST"
        | "NOT_AVAILABLE_BANK"
        | "NOT_AVAILABLE_PAYMENT"
        | "MAINTAINED_METHOD" => Meaning::not_yet(code),
        // Toss declines with 403, under dozens of codes of which there is no complete list.
        _ if reply.status == 403 && !code.is_empty() => Meaning::declined(code),
        _ => None,
    }
}

//! Resend.

use super::style::{KEYED, Style};
use super::{Call, Meaning, Reply};

pub const STYLE: Style = Style {
    name: "resend",
    takes_key: |call| call.posts_to(&["emails", "emails/batch"]),
    longest: 256,
    success: Some(success),
    error,
    ..KEYED
};

/// With `x-batch-validation: permissive`, a batch sends what it can.
fn success(_: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    let declined = reply.all("/errors/*").len();
    Meaning::of_batch(declined, declined + reply.all("/data/*").len(), "mails")
}

fn error(reply: &Reply<'_>) -> Option<Meaning> {
    match (reply.status, reply.text("/name")) {
        (_, "concurrent_idempotent_requests") => Some(Meaning::InFlight),
        (_, "invalid_idempotent_request") => Some(Meaning::Mismatch),
        (_, name @ "resource_locked") => Meaning::not_yet(name),
        (_, "validation_error") if reply.text("/message") == "API key is invalid" => {
            Meaning::temporary("the API key is invalid")
        }
        // Such as a sender's domain that is not verified, or a key that may only send.
        (403, name @ ("validation_error" | "invalid_permission")) | (401, name @ "restricted_api_key") => {
            Meaning::declined(name)
        }
        _ => None,
    }
}

//! Adyen.

use std::time::Duration;

use super::style::{KEYED, Style};
use super::{Call, Meaning, Reply};

pub const STYLE: Style = Style {
    name: "adyen",
    takes_key: |call| call.posts_to(KEYED_ENDPOINTS),
    longest: 64,
    key_ttl: Duration::from_hours(7 * 24),
    success: Some(success),
    error,
    ..KEYED
};

/// Checkout, Transfers and the classic Payment API. The API descriptions of Payout, Management and the rest list no
/// key.
#[rustfmt::skip]
const KEYED_ENDPOINTS: &[&str] = &[
    "payments", "payments/details", "payments/*/amountUpdates", "payments/*/cancels", "payments/*/captures",
    "payments/*/refunds", "payments/*/reversals", "cancels", "donations", "forward", "orders", "orders/cancel",
    "paymentLinks", "paypal/updateOrder", "sessions", "storedPaymentMethods",
    "grants", "transfers", "transfers/approve", "transfers/cancel", "transfers/*/returns",
    "authorise", "authorise3d", "authorise3ds2", "adjustAuthorisation", "cancel", "cancelOrRefund", "capture",
    "donate", "refund", "technicalCancel", "voidPendingRefund",
];

fn success(call: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    if call.method != "POST" {
        return None;
    }
    // Each API has a member of its own for the result, and its own letter case.
    let result = ["/resultCode", "/response", "/status"].map(|pointer| reply.text(pointer));
    let result = result.into_iter().find(|result| !result.is_empty()).unwrap_or_default();
    match &*result.to_ascii_lowercase() {
        "refused" | "error" | "failed" | "declined" | "rejected" | "returned" | "expired"
        | "notenoughbalance" => Meaning::declined(result),
        "cancelled" if !call.ends_with("cancel") => Meaning::declined(result),
        "redirectshopper" | "identifyshopper" | "challengeshopper" | "presenttoshopper" => {
            Meaning::undecided(result)
        }
        "authenticationfinished" | "authenticationnotrequired"
            if !call.body.contains("authenticationOnly") =>
        {
            Meaning::undecided(result)
        }
        "partiallyauthorised" => Some(Meaning::Partial(result.to_owned())),
        // The Payout API gives an error as free text.
        text if call.path.ends_with("ThirdParty") && !text.contains("-received") && text != "success" => {
            Meaning::undecided("the payout was not acknowledged")
        }
        _ if reply.json["response"]["status"].as_u64().is_some_and(|status| status >= 300) => {
            Meaning::undecided("the service that it was forwarded to gave an error")
        }
        _ if reply.json["disputeServiceResult"]["success"] == false => {
            Meaning::declined("the dispute was not changed")
        }
        _ => None,
    }
}

fn error(reply: &Reply<'_>) -> Option<Meaning> {
    match reply.text("/errorCode") {
        "704" => Some(Meaning::InFlight),
        _ if reply.header("transient-error").eq_ignore_ascii_case("true") => {
            Meaning::doubtful("a transient error")
        }
        "705" => Meaning::temporary("too many requests"),
        code if code.starts_with("905") => Meaning::declined("905, the payment details are not supported"),
        _ => None,
    }
}

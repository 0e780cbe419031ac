//! PayPal.

use std::time::Duration;

use super::style::{KEYED, Style, header};
use super::{Call, Meaning, Reply};

pub const STYLE: Style = Style {
    name: "paypal",
    key: || header("paypal-request-id"),
    takes_key: |call| call.posts_to(KEYED_ENDPOINTS),
    longest: 38,
    key_ttl: Duration::from_hours(3),
    success: Some(success),
    error,
    ..KEYED
};

/// The endpoints whose OpenAPI description has `PayPal-Request-Id`. Invoices, disputes and tracking have none.
#[rustfmt::skip]
const KEYED_ENDPOINTS: &[&str] = &[
    "checkout/orders", "checkout/orders/*/authorize", "checkout/orders/*/capture", "checkout/orders/*/pay",
    "payments/authorizations/*/capture", "payments/authorizations/*/reauthorize", "payments/authorizations/*/void",
    "payments/captures/*/refund", "payments/payouts", "payments/payment/*/execute", "payments/sale/*/refund",
    "payments/capture/*/refund", "payments/authorization/*/void", "payments/orders/*/do-void",
    "billing/plans", "billing/subscriptions", "billing/subscriptions/*/capture", "catalogs/products",
    "vault/payment-tokens", "vault/setup-tokens", "payment-experience/web-profiles",
];

fn success(call: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    if call.method != "POST" {
        return None;
    }
    let has_failed = |status: &str| matches!(status, "DECLINED" | "DENIED" | "FAILED" | "denied" | "failed");
    let cancels = ["cancel", "void", "do-void"].iter().any(|last| call.ends_with(last));
    // An order with a card is paid when it is created.
    let pays = call.ends_with("capture") || call.ends_with("authorize") || call.body.contains(r#""card""#);
    for status in ["/status", "/state", "/batch_header/batch_status"].map(|pointer| reply.text(pointer)) {
        match status {
            _ if has_failed(status) => return Meaning::declined(status),
            "CANCELLED" | "CANCELED" | "VOIDED" | "cancelled" if !cancels => {
                return Meaning::declined(status);
            }
            "partially_completed" => return Some(Meaning::Partial(status.to_owned())),
            "PAYER_ACTION_REQUIRED" if pays => {
                return Meaning::undecided(status);
            }
            _ => {}
        }
    }
    // An order is COMPLETED even if its payment was declined.
    let payments = reply.all("/purchase_units/*/payments/*/*/status");
    let failed = payments.iter().filter(|status| status.as_str().is_some_and(has_failed)).count();
    let errors = reply.all("/errors/*").len();
    let trackers = errors + reply.all("/tracker_identifiers/*").len();
    Meaning::of_batch(failed, payments.len(), "payments")
        .or_else(|| Meaning::of_batch(errors, trackers, "items"))
}

fn error(reply: &Reply<'_>) -> Option<Meaning> {
    match (reply.status, reply.text("/details/0/issue")) {
        // These are about the order or the payment, which another key may be working on.
        (_, issue @ ("PREVIOUS_REQUEST_IN_PROGRESS" | "ORDER_COMPLETION_IN_PROGRESS")) => {
            Meaning::doubtful(issue)
        }
        (422, issue @ ("PENDING_CAPTURE" | "ORDER_IS_PENDING_APPROVAL")) => Meaning::not_yet(issue),
        (403, issue) if !issue.is_empty() => Meaning::declined(issue),
        _ => None,
    }
}

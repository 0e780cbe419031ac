//! Square.

use super::style::{Style, UNDOCUMENTED, json};
use super::{Call, Meaning, Reply};

pub const STYLE: Style = Style {
    name: "square",
    key: || json("/idempotency_key"),
    takes_key,
    longest: 45,
    success: Some(success),
    error,
    ..UNDOCUMENTED
};

/// The endpoints whose OpenAPI description has the request's own `idempotency_key` at the top of the body. In
/// `payments/cancel` that member names the payment, and bulk endpoints have a key in each entry.
#[rustfmt::skip]
const KEYED_POSTS: &[&str] = &[
    "bookings", "bookings/*/cancel", "cards", "catalog/batch-upsert", "catalog/object", "customers",
    "customers/groups", "devices/codes", "disputes/*/evidence-text", "gift-cards", "gift-cards/activities",
    "inventory/batch-change", "inventory/changes/batch-create", "invoices", "invoices/*/publish",
    "labor/break-types", "labor/scheduled-shifts", "labor/scheduled-shifts/*/publish", "labor/shifts",
    "labor/timecards", "locations/*/checkouts", "loyalty/accounts", "loyalty/accounts/*/accumulate",
    "loyalty/accounts/*/adjust", "loyalty/programs/*/promotions", "loyalty/rewards", "loyalty/rewards/*/redeem",
    "online-checkout/payment-links", "orders", "orders/clone", "orders/*/pay", "payments", "refunds",
    "subscriptions", "team-members", "team-members/jobs", "terminals/actions", "terminals/checkouts",
    "terminals/refunds", "vendors/create", "webhooks/subscriptions", "webhooks/subscriptions/*/signature-key",
    "*/custom-attribute-definitions", "*/*/custom-attributes/*",
];
#[rustfmt::skip]
const KEYED_PUTS: &[&str] = &[
    "bookings/*", "invoices/*", "orders/*", "payments/*", "vendors/*",
    "*/custom-attribute-definitions/*", "*/*/custom-attributes/*",
];

fn takes_key(call: &Call<'_>) -> bool {
    let is_bulk = call.path.contains("/bulk-");
    !is_bulk && (call.posts_to(KEYED_POSTS) || (call.method == "PUT" && call.is_to(KEYED_PUTS)))
}

fn success(call: &Call<'_>, reply: &Reply<'_>) -> Option<Meaning> {
    for status in ["/payment/status", "/refund/status", "/checkout/status"].map(|pointer| reply.text(pointer))
    {
        match status {
            _ if call.method != "POST" => {}
            "FAILED" | "REJECTED" => return Meaning::declined(status),
            "CANCELED" if !call.ends_with("cancel") => return Meaning::declined(status),
            _ => {}
        }
    }
    let code = reply.text("/errors/0/code").to_owned();
    if !code.is_empty() {
        let has_results = reply.all("/*").len() > 1;
        return Some(if has_results { Meaning::Partial(code) } else { Meaning::Declined(code) });
    }
    let entries = ["/responses/*", "/team_members/*", "/values/*"].map(|pointer| reply.all(pointer)).concat();
    let declined = entries.iter().filter(|entry| entry.pointer("/errors/0").is_some()).count();
    Meaning::of_batch(declined, entries.len(), "entries")
}

fn error(reply: &Reply<'_>) -> Option<Meaning> {
    match reply.text("/errors/0/code") {
        "IDEMPOTENCY_KEY_REUSED" => Some(Meaning::Mismatch),
        code @ "TEMPORARY_ERROR" => Meaning::doubtful(code),
        code @ "RATE_LIMITED" => Meaning::temporary(code),
        code @ "REFUND_ALREADY_PENDING" => Meaning::not_yet(code),
        "" | "FORBIDDEN" | "INSUFFICIENT_SCOPES" | "APPLICATION_DISABLED" => None,
        code if reply.status == 403 && reply.text("/errors/0/category") != "AUTHENTICATION_ERROR" => {
            Meaning::declined(code)
        }
        _ => None,
    }
}

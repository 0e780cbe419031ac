//! Answers whose status would mislead, as each service's spec or SDK gives them.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::*;
use crate::support::serve_app;

on_stores!([sqlite]: each_answer_leads_to_the_true_state, declines_leave_the_circuit_closed,
    the_sandbox_gives_each_services_own_codes);

/// The attempts' outcomes, when the first call gets the answer and a second would get a plain 200.
const APPLIED: &[&str] = &["applied"];
const PARTIAL: &[&str] = &["partial"];
const REFUSED: &[&str] = &["refused"];
const UNKNOWN: &[&str] = &["unknown"];
const TURNED_AWAY: &[&str] = &["not_applied", "applied"];
const REPEATED: &[&str] = &["unknown", "applied"];

const INSERT_ALL: &str = "/bigquery/v2/projects/p/datasets/d/tables/t/insertAll";
const TASKS: &str = "/v2/projects/p/locations/l/queues/q/tasks";

/// A style, a path, the answer's status with any header, its body, and the outcomes.
#[rustfmt::skip]
const ANSWERS: &[(&str, &str, &str, &str, &[&str])] = &[
    ("ietf", "/batch", "207", "{}", PARTIAL),
    ("ietf", "/", "409", "{}", UNKNOWN),
    ("stripe", "/v1/payment_intents?confirm=True", "200", r#"{"id":"pi_1","status":"requires_action"}"#, UNKNOWN),
    ("stripe", "/v1/identity/verification_sessions/v/redact", "200", r#"{"id":"v","status":"canceled"}"#, APPLIED),
    ("stripe", "/v1/charges", "400", r#"{"error":{"code":"token_in_use"}}"#, TURNED_AWAY),
    ("stripe", "/v1/refunds", "200", r#"{"id":"re_1","status":"failed"}"#, REFUSED),
    ("stripe", "/v1/refunds", "200", r#"{"id":"re_1","status":"pending"}"#, APPLIED),
    ("stripe", "/v1/refunds/re_1", "200", r#"{"id":"re_1","status":"failed"}"#, APPLIED),
    ("stripe", "/v1/payment_intents", "200", r#"{"id":"pi_1","status":"requires_payment_method"}"#, APPLIED),
    ("stripe", "/v1/payment_intents?confirm=true", "200", r#"{"id":"pi_1","status":"requires_action"}"#, UNKNOWN),
    ("stripe", "/v1/payment_intents/pi_1/confirm", "200", r#"{"id":"pi_1","status":"requires_payment_method"}"#, REFUSED),
    ("stripe", "/v1/payment_intents/pi_1/cancel", "200", r#"{"id":"pi_1","status":"canceled"}"#, APPLIED),
    ("stripe", "/v1/subscriptions", "200", r#"{"id":"sub_1","status":"incomplete"}"#, PARTIAL),
    ("stripe", "/v1/refunds", "200", "<html>Sign in</html>", REPEATED),
    ("stripe", "/v1/refunds", "400 stripe-should-retry", r#"{"error":{"code":"lock_timeout"}}"#, REPEATED),
    ("stripe", "/v1/refunds", "400", r#"{"error":{"code":"rate_limit"}}"#, TURNED_AWAY),
    ("stripe", "/v1/refunds", "403", r#"{"error":{"code":"account_invalid"}}"#, REFUSED),
    ("stripe", "/v1/refunds", "409", r#"{"error":{"code":"idempotency_key_in_use"}}"#, UNKNOWN),
    ("paypal", "/v2/checkout/orders", "200", r#"{"status":"PAYER_ACTION_REQUIRED"}"#, APPLIED),
    ("paypal", "/v2/checkout/orders/o/capture", "201", r#"{"status":"COMPLETED","purchase_units":[{"payments":{"captures":[{"status":"DECLINED"}]}}]}"#, REFUSED),
    ("paypal", "/v2/checkout/orders/o/capture", "201", r#"{"purchase_units":[{"payments":{"captures":[{"status":"DECLINED"},{"status":"COMPLETED"}]}}]}"#, PARTIAL),
    ("paypal", "/v2/payments/captures/c/refund", "201", r#"{"status":"FAILED"}"#, REFUSED),
    ("paypal", "/v2/payments/authorizations/a/void", "200", r#"{"status":"VOIDED"}"#, APPLIED),
    ("paypal", "/v2/payments/authorizations/a/void", "204", "", APPLIED),
    ("paypal", "/v1/payments/payouts", "201", r#"{"batch_header":{"batch_status":"DENIED"}}"#, REFUSED),
    ("paypal", "/v2/checkout/orders/o/capture", "422", r#"{"details":[{"issue":"ORDER_COMPLETION_IN_PROGRESS"}]}"#, REPEATED),
    ("paypal", "/v2/payments/captures/c/refund", "422", r#"{"details":[{"issue":"PENDING_CAPTURE"}]}"#, TURNED_AWAY),
    ("paypal", "/v2/checkout/orders", "403", r#"{"details":[{"issue":"PAYEE_ACCOUNT_NOT_VERIFIED"}]}"#, REFUSED),
    ("square", "/v2/terminals/checkouts", "200", r#"{"checkout":{"status":"CANCELED"}}"#, REFUSED),
    ("square", "/v2/refunds", "200", r#"{"refund":{"status":"REJECTED"}}"#, REFUSED),
    ("square", "/v2/payments/p/cancel", "200", r#"{"payment":{"status":"CANCELED"}}"#, APPLIED),
    ("square", "/v2/customers/bulk-update", "200", r#"{"responses":{"a":{"customer":{}},"b":{"errors":[{}]}}}"#, PARTIAL),
    ("square", "/v2/payments", "400", r#"{"errors":[{"code":"TEMPORARY_ERROR"}]}"#, REPEATED),
    ("square", "/v2/payments", "403", r#"{"errors":[{"category":"INVALID_REQUEST_ERROR","code":"CARD_PROCESSING_NOT_ENABLED"}]}"#, REFUSED),
    ("square", "/v2/payments", "403", r#"{"errors":[{"category":"AUTHENTICATION_ERROR","code":"FORBIDDEN"}]}"#, TURNED_AWAY),
    ("adyen", "/v71/payments", "200", r#"{"resultCode":"Refused"}"#, REFUSED),
    ("adyen", "/v71/payments", "200", r#"{"resultCode":"Error"}"#, REFUSED),
    ("adyen", "/v71/payments", "200", r#"{"resultCode":"Cancelled"}"#, REFUSED),
    ("adyen", "/v71/payments", "200", r#"{"resultCode":"RedirectShopper"}"#, UNKNOWN),
    ("adyen", "/v71/payments", "200", r#"{"resultCode":"PartiallyAuthorised"}"#, PARTIAL),
    ("adyen", "/v71/payments/p/refunds", "201", r#"{"status":"received"}"#, APPLIED),
    ("adyen", "/v71/payments", "200", r#"{"resultCode":"AuthenticationFinished"}"#, UNKNOWN),
    ("adyen", "/v71/forward", "200", r#"{"response":{"status":402}}"#, UNKNOWN),
    ("adyen", "/btl/v4/transfers", "200", r#"{"status":"refused"}"#, REFUSED),
    ("adyen", "/v71/payments", "422 transient-error", r#"{"errorCode":"703"}"#, REPEATED),
    ("adyen", "/v71/payments", "500", r#"{"errorCode":"905"}"#, REFUSED),
    ("toss", "/v1/payments/confirm", "200", r#"{"status":"WAITING_FOR_DEPOSIT"}"#, UNKNOWN),
    ("toss", "/v1/virtual-accounts", "200", r#"{"status":"WAITING_FOR_DEPOSIT"}"#, APPLIED),
    ("toss", "/v1/payments/confirm", "200", r#"{"status":"ABORTED"}"#, REFUSED),
    ("toss", "/v1/billing/b", "403", r#"{"code":"REJECT_CARD_PAYMENT"}"#, REFUSED),
    ("toss", "/v1/payments/p/cancel", "403", r#"{"code":"NOT_CANCELABLE_AMOUNT"}"#, REFUSED),
    ("toss", "/v1/payments/p/cancel", "403", r#"{"code":"FORBIDDEN_CONSECUTIVE_REQUEST"}"#, TURNED_AWAY),
    ("toss", "/v1/billing/b", "403", "<html>Blocked</html>", TURNED_AWAY),
    ("toss", "/v1/billing/b", "400", r#"{"code":"INVALID_API_KEY"}"#, TURNED_AWAY),
    ("toss", "/v1/billing/b", "400", r#"{"code":"PROVIDER_ERROR"}"#, REPEATED),
    ("resend", "/emails/batch", "200", r#"{"data":[{"id":"1"}],"errors":[{"index":1}]}"#, PARTIAL),
    ("resend", "/emails", "403", r#"{"name":"validation_error","message":"The domain is not verified"}"#, REFUSED),
    ("resend", "/emails", "400", r#"{"name":"validation_error","message":"API key is invalid"}"#, TURNED_AWAY),
    ("resend", "/broadcasts", "409", r#"{"name":"resource_locked"}"#, TURNED_AWAY),
    ("ec2", "/", "400", "<Response><Errors><Error><Code>RequestExpired</Code></Error></Errors></Response>", TURNED_AWAY),
    ("ec2", "/", "200", "<HTML>Sign in</HTML>", REPEATED),
    ("ec2", "/", "400", "<Error><Code>ConcurrentTagAccess</Code></Error>", TURNED_AWAY),
    ("ec2", "/", "403", "<Error><Code>UnauthorizedOperation</Code></Error>", REFUSED),
    ("ec2", "/", "500", "<Error><Code>InsufficientInstanceCapacity</Code></Error>", REFUSED),
    ("ec2", "/", "200", "<R><errorSet><item/></errorSet><unsuccessful><item>x</item></unsuccessful></R>", PARTIAL),
    ("ec2", "/", "200", "<R><errorSet><item>x</item></errorSet><fleetInstanceSet/></R>", REFUSED),
    ("ec2", "/", "200", "<R><unsuccessful/><return>true</return></R>", APPLIED),
    ("sqs-fifo", "/", "400", r#"{"__type":"com.amazon.coral.service#ExpiredTokenException"}"#, TURNED_AWAY),
    ("sqs-fifo", "/", "403", r#"{"__type":"com.amazon.coral.service#AccessDeniedException"}"#, REFUSED),
    ("bigquery", INSERT_ALL, "200", r#"{"insertErrors":[{"index":0,"errors":[{"reason":"invalid"}]}]}"#, PARTIAL),
    ("bigquery", INSERT_ALL, "200", r#"{"insertErrors":[{"index":0,"errors":[{"reason":"timeout"}]}]}"#, REPEATED),
    ("bigquery", INSERT_ALL, "403", r#"{"error":{"errors":[{"reason":"accessDenied"}]}}"#, REFUSED),
    ("bigquery", INSERT_ALL, "403", r#"{"error":{"status":"PERMISSION_DENIED","errors":[{"reason":"quotaExceeded"}]}}"#, TURNED_AWAY),
    ("bigquery", INSERT_ALL, "200", r#"{"insertErrors":[{"index":0,"errors":[{"reason":"row-too-large"}]}]}"#, PARTIAL),
    ("cloud-tasks", TASKS, "200", "<html>Sign in</html>", REPEATED),
    ("cloud-tasks", TASKS, "409", r#"{"error":{"status":"ALREADY_EXISTS"}}"#, UNKNOWN),
    ("cloud-tasks", TASKS, "499", r#"{"error":{"status":"CANCELLED"}}"#, REPEATED),
    ("cloud-tasks", TASKS, "403", r#"{"error":{"status":"PERMISSION_DENIED"}}"#, REFUSED),
    ("cloud-tasks", TASKS, "403", r#"{"error":{"status":"PERMISSION_DENIED","details":[{"reason":"SERVICE_DISABLED"}]}}"#, TURNED_AWAY),
];

/// The row that each call was for.
type Calls = Arc<Mutex<Vec<usize>>>;

async fn answer(State(calls): State<Calls>, headers: HeaderMap) -> (StatusCode, HeaderMap, &'static str) {
    let row: usize = headers["x-row"].to_str().unwrap().parse().unwrap();
    let mut calls = calls.lock().unwrap();
    let (_, _, head, body, _) =
        if calls.contains(&row) { ("", "", "200", "{}", APPLIED) } else { ANSWERS[row] };
    calls.push(row);
    let flags = head.split(' ').skip(1).map(|name| (name.parse().unwrap(), "true".parse().unwrap()));
    (head[..3].parse().unwrap(), flags.collect(), body)
}

async fn each_answer_leads_to_the_true_state(world: World) {
    let calls = Calls::default();
    let url = serve_app(axum::Router::new().fallback(answer).with_state(Arc::clone(&calls))).await;
    let sections = ANSWERS.iter().enumerate().map(|(row, (style, path, ..))| {
        format!(
            "[providers.p{row}]\nurl = '{url}'\nstyle = '{style}'\nheaders = {{ x-row = '{row}' }}\n\
             [effects.t{row}]\nprovider = 'p{row}'\npath = '{path}'\nretry = {{ base = '10ms' }}\n"
        )
    });
    world.configure(&format!("[admin]\nlisten = '$ANY'\n{}", String::from_iter(sections)));
    let node = world.serve().await;
    let payload = json!({ "Action": "RunInstances", "rows": [{ "json": {} }, { "json": {} }], "task": {} });
    let mut wrong = Vec::new();
    for (row, (style, path, head, body, expected)) in ANSWERS.iter().enumerate() {
        enqueue(&node, &format!("t{row}"), "e1", payload.clone()).await;
        let has_ended = |effect: &Value| effect["state"] != "pending" && effect["state"] != "sending";
        let effect =
            eventually("it ends", async || Some(show(&node, &format!("t{row}:e1")).await).filter(has_ended))
                .await;
        let state = match expected[expected.len() - 1] {
            "applied" => "succeeded",
            "refused" => "failed",
            same => same,
        };
        let received = calls.lock().unwrap().iter().filter(|call| **call == row).count();
        if (outcomes(&effect), &effect["state"], received)
            != (expected.to_vec(), &json!(state), expected.len())
        {
            wrong.push(format!(
                "{style} {path} {head} {body}: {} after {:?}",
                effect["state"],
                outcomes(&effect)
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

async fn declines_leave_the_circuit_closed(world: World) {
    let node = serve(&world, "url = '$PROVIDER/toss'\nstyle = 'toss'", "path = '/v1/billing/b'").await;
    let decline = json!({ "status": 403, "code": "REJECT_CARD_PAYMENT", "contains": "poor", "times": 0 });
    fault(&world, "fail", "before", decline).await;
    for number in 0..10 {
        enqueue(&node, "it", &format!("poor{number}"), json!({})).await;
        assert_eq!(outcomes(&reaches(&node, &format!("it:poor{number}"), "failed").await), REFUSED);
    }
    for (status, code) in [(403, "NOT_AVAILABLE_BANK"), (400, "PROVIDER_ERROR")] {
        fault(
            &world,
            "fail",
            "before",
            json!({ "status": status, "code": code, "contains": code, "times": 0 }),
        )
        .await;
        for number in 0..10 {
            enqueue(&node, "it", &format!("{code}{number}"), json!({})).await;
            reports(&node, &format!("it:{code}{number}"), code).await;
        }
    }
    enqueue(&node, "it", "rich", json!({})).await;
    assert_eq!(world.sandbox.wait_for("journal", 1).await[0]["key"], "it:rich");
    assert!(!node.log().contains("circuit opened"));
}

async fn the_sandbox_gives_each_services_own_codes(world: World) {
    let node = styles::serve_all(&world, "10s").await;
    let codes = [
        (400, "lock_timeout", "succeeded"),
        (201, "DECLINED", "failed"),
        (200, "FAILED", "failed"),
        (200, "Refused", "failed"),
        (400, "PROVIDER_ERROR", "succeeded"),
        (403, "validation_error", "failed"),
        (400, "RequestExpired", "succeeded"),
        (400, "KmsThrottled", "succeeded"),
        (403, "accessDenied", "failed"),
        (499, "CANCELLED", "succeeded"),
    ];
    for ((style, _, payload), (status, code, state)) in styles::STYLES.into_iter().zip(codes) {
        fault(&world, "fail", "before", json!({ "status": status, "code": code })).await;
        enqueue(&node, style, "e1", serde_json::from_str(payload).unwrap()).await;
        reaches(&node, &format!("{style}:e1"), state).await;
    }
    assert_eq!(world.sandbox.done().await, 5);
}

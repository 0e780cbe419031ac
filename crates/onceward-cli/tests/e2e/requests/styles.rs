//! Route styles, against each service's official SDK where it has one that can be pointed at us.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{Answer, Finished, Relay, Store, World, on_stores, post, serve_app, service};

on_stores!([sqlite]: each_style_has_its_own_answer_in_flight, toss_and_cloud_tasks_have_their_own_idea_of_a_repeat);

/// One call by an official SDK. `script` is `call.py` or `call.mjs`.
async fn sdk(script: &str, arguments: &[&str]) -> Value {
    let interpreter =
        service(if script.ends_with(".py") { "ONCEWARD_TEST_PYTHON" } else { "ONCEWARD_TEST_NODE" });
    Finished::of(
        Command::new(interpreter)
            .arg(format!("{}/tests/sdk/{script}", env!("CARGO_MANIFEST_DIR")))
            .args(arguments),
    )
    .await
    .json()
}

#[tokio::test]
#[ignore = "needs the Stripe SDKs"]
async fn stripes_sdk_retries_a_dropped_answer_by_itself_and_gets_the_one_charge() {
    for (script, settings) in
        [("call.py", ""), ("call.py", r#"style = "stripe""#), ("call.mjs", r#"style = "stripe""#)]
    {
        let world = World::new(Store::Sqlite).await;
        world.gateway(settings);
        let node = world.serve().await;
        let relay = Relay::to(&node.url("gateway", "")).await;
        relay.lose_reply_to(&["POST /v1/charges"]);

        assert_eq!(sdk(script, &["stripe", &relay.url, "12000"]).await, json!({ "id": "ch_1" }));
        assert!(relay.has_lost_it());
        assert_eq!(world.sandbox.done().await, 1);
    }
}

#[tokio::test]
#[ignore = "needs the providers' SDKs"]
async fn each_sdk_gets_a_replay_and_its_own_error_for_a_changed_request() {
    let error =
        |class: &str, status: u16, code: &str| json!({ "error": class, "status": status, "code": code });
    let instance = "<RunInstancesResponse><instancesSet><item><instanceId>$ID</instanceId></item></instancesSet></RunInstancesResponse>";
    for (script, style, created, changed) in [
        ("call.py", "stripe", r#"{"id":"$ID"}"#, error("IdempotencyError", 400, "idempotency_error")),
        ("call.mjs", "stripe", r#"{"id":"$ID"}"#, error("StripeIdempotencyError", 400, "idempotency_error")),
        (
            "call.py",
            "square",
            r#"{"payment":{"id":"$ID"}}"#,
            error("ApiError", 400, "IDEMPOTENCY_KEY_REUSED"),
        ),
        ("call.py", "adyen", r#"{"pspReference":"$ID"}"#, json!({ "id": "run-1" })),
        ("call.py", "resend", r#"{"id":"$ID"}"#, error("ResendError", 409, "invalid_idempotent_request")),
        ("call.py", "ec2", instance, error("ClientError", 400, "IdempotentParameterMismatch")),
    ] {
        let (world, runs) = (World::new(Store::Sqlite).await, Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&runs);
        let create = async move || {
            let id = format!("run-{}", counted.fetch_add(1, Ordering::SeqCst) + 1);
            (
                [("content-type", if style == "ec2" { "text/xml" } else { "application/json" })],
                created.replace("$ID", &id),
            )
        };
        let caller = if style == "ec2" { r#"caller = "none""# } else { "" };
        world.gateway_to(
            &serve_app(Router::new().fallback(create)).await,
            &format!("style = {style:?}\n{caller}"),
        );
        let node = world.serve().await;
        let call = async |amount| sdk(script, &[style, &node.url("gateway", ""), amount, "key-1"]).await;

        assert_eq!(
            [call("5").await, call("5").await],
            [json!({ "id": "run-1" }), json!({ "id": "run-1" })],
            "{style}"
        );
        assert_eq!(call("6").await, changed, "{style}");
        assert_eq!(runs.load(Ordering::SeqCst), 1, "{style}");
    }
}

async fn each_style_has_its_own_answer_in_flight(world: World) {
    let table = [
        ("ietf", 255, 409, "in_flight"),
        ("stripe", 255, 409, "idempotency_key_in_use"),
        ("paypal", 108, 409, "PREVIOUS_REQUEST_IN_PROGRESS"),
        ("square", 45, 409, "IN_FLIGHT"),
        ("adyen", 64, 409, "704"),
        ("toss", 300, 409, "IDEMPOTENT_REQUEST_PROCESSING"),
        ("resend", 256, 409, "concurrent_idempotent_requests"),
        ("ec2", 64, 503, "<Code>Unavailable</Code>"),
        ("cloud-tasks", 500, 409, "ALREADY_EXISTS"),
    ];
    let routes =
        table.map(|(style, ..)| format!("{{ path = '/{style}', style = '{style}', scope = '{style}' }}"));
    world.gateway(&format!("wait = \"50ms\"\nroutes = [{}]", routes.join(", ")));
    let node = world.serve().await;
    world.shop_fault("after", "hang", json!({ "times": 0 })).await;
    for (done, (style, longest, status, code)) in table.into_iter().enumerate() {
        // The key is in every place that some style looks.
        let request = |key: String| {
            let request = post(node.url("gateway", &format!("/{style}?ClientToken={key}")));
            let request = request.header("idempotency-key", &key).header("paypal-request-id", &key);
            request
                .json(&json!({ "idempotency_key": key, "task": { "name": format!("queues/q/tasks/{key}") } }))
        };
        tokio::spawn(request("k".repeat(longest)).send());
        world.sandbox.wait_for("journal", done + 1).await;

        let busy = Answer::to(request("k".repeat(longest))).await;
        assert!(
            busy.status == status && String::from_utf8_lossy(&busy.body).contains(code),
            "{style}: {busy:?}"
        );
        assert!(style == "ec2" || busy.json().is_object());
        assert_eq!(busy.header("stripe-should-retry"), (style == "stripe").then_some("true"));
        assert_eq!(
            busy.header("transient-error").zip(busy.header("idempotency-key")).is_some(),
            style == "adyen"
        );
        assert_eq!(Answer::to(request("k".repeat(longest + 1))).await.status, 400, "{style}");
    }
}

async fn toss_and_cloud_tasks_have_their_own_idea_of_a_repeat(world: World) {
    world.gateway(
        r#"routes = [{ path = "/toss/{id}", style = "toss" }, { path = "/tasks", style = "cloud-tasks" }]"#,
    );
    let node = world.serve().await;
    for (path, api_key, amount, expected) in [
        ("/toss/1", "a", 1, "201"),
        ("/toss/1", "a", 2, "201 replayed"),
        ("/toss/2", "a", 1, "201"),
        ("/toss/1", "b", 1, "409 CREDENTIAL_CHANGED"),
        ("/toss/1", "b", 3, "201"),
        ("/tasks", "a", 1, "201"),
        ("/tasks", "a", 2, "409"),
    ] {
        let request = world
            .keyed(&node, path, "k")
            .bearer_auth(api_key)
            .json(&json!({ "amount": amount, "task": { "name": "t" } }));
        assert_eq!(super::summary(request).await, expected, "{path}");
    }
    assert_eq!(world.sandbox.done().await, 4);
}

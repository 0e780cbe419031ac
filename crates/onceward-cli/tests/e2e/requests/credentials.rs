//! The default caller: any header may be a credential, unless it is known not to be.

use serde_json::json;

use super::{summary, with_headers};
use crate::support::{Answer, World, on_stores};

on_stores!([sqlite, postgres, mysql, redis, cluster]:
    nobody_gets_an_answer_without_the_first_requests_credentials,
    a_retry_may_differ_in_what_names_no_user,
    a_style_runs_once_under_a_refreshed_token,
);
on_stores!([sqlite]: stripe_contexts_share_no_answer, a_route_can_ignore_a_header_of_its_own);

const REFUSED: &str = "409 credential_changed";

async fn nobody_gets_an_answer_without_the_first_requests_credentials(world: World) {
    world.gateway("routes = [{ path = '/lenient', on_mismatch = 'replay' }]");
    let node = world.serve().await;
    let names = ["x-auth-token", "private-token", "x-forwarded-user", "cf-access-jwt-assertion", "x-tenant"];
    for name in names {
        let order = |headers: &[_]| summary(with_headers(world.keyed(&node, "/orders", name), headers));
        assert_eq!(order(&[(name, "alice")]).await, "201");
        // The second round is answered from the node's memory.
        for _ in 0..2 {
            assert_eq!(order(&[(name, "bob")]).await, REFUSED, "{name}");
            assert_eq!(order(&[]).await, REFUSED, "{name}");
            assert_eq!(order(&[(name, "alice"), (name, "bob")]).await, REFUSED, "{name}");
            assert_eq!(order(&[(name, "alice")]).await, "201 replayed", "{name}");
        }
    }
    for (user, expected) in [("alice", "201"), ("bob", REFUSED)] {
        let request = world.keyed(&node, "/lenient", "k").header("x-auth-token", user).body(user);
        assert_eq!(summary(request).await, expected);
    }
    assert_eq!(world.sandbox.done().await, names.len() + 1);
}

async fn a_retry_may_differ_in_what_names_no_user(world: World) {
    world.gateway("");
    let node = world.serve().await;
    let order = |cookies| world.purchase(&node).header("x-auth-token", "alice").header("cookie", cookies);
    assert_eq!(summary(order("_ga=1; sid=7; AWSALB=1")).await, "201");
    for cookies in ["sid=7", "AWSALB=2; AWSALBCORS=2; _ga=2; _ga_X1Y2=2; sid=7", "__cf_bm=3; sid=7; _gid=3"] {
        assert_eq!(summary(order(cookies)).await, "201 replayed", "{cookies}");
    }
    let tracing =
        ["traceparent", "tracestate", "x-b3-spanid", "x-amzn-trace-id", "sentry-trace", "x-request-id"];
    let tries = ["x-retry-count", "x-stainless-retry-count", "amz-sdk-request", "date", "x-amz-date"];
    let proxies = ["x-forwarded-for", "x-real-ip", "via", "cf-ray", "x-envoy-attempt-count", "user-agent"];
    for name in [&tracing[..], &tries, &proxies].concat() {
        assert_eq!(summary(order("sid=7").header(name, "2")).await, "201 replayed", "{name}");
    }
    for cookies in ["_ga=1; sid=8; AWSALB=1", "_ga=1; AWSALB=1", "sid=7; AWSELBAuthSessionCookie-0=bob"] {
        assert_eq!(summary(order(cookies)).await, REFUSED, "{cookies}");
    }
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_style_runs_once_under_a_refreshed_token(world: World) {
    let styles = ["stripe", "square", "adyen", "toss", "resend"];
    let routes = styles.map(|style| format!("{{ path = '/{style}', style = '{style}' }}"));
    world.gateway(&format!("routes = [{}]", routes.join(", ")));
    let node = world.serve().await;
    for style in styles {
        let order = async |token| {
            let request = world.keyed(&node, &format!("/{style}"), style).bearer_auth(token);
            Answer::to(request.json(&json!({ "idempotency_key": world.key(style) }))).await.status
        };
        assert_eq!([order("old").await, order("new").await, order("old").await], [201, 409, 201], "{style}");
    }
    assert_eq!(world.sandbox.done().await, styles.len());
}

async fn stripe_contexts_share_no_answer(world: World) {
    world.gateway(
        "routes = [{ path = '/stripe', style = 'stripe' }, { path = '/named', caller = { header = 'Authorization' } }]",
    );
    let node = world.serve().await;
    for path in ["/plain", "/stripe", "/named"] {
        for (context, expected) in [("acct_1", 201), ("acct_2", 409), ("acct_1", 201)] {
            let request = world.keyed(&node, path, path).bearer_auth("sk").header("stripe-context", context);
            assert_eq!(Answer::to(request).await.status, expected, "{path} {context}");
        }
    }
    assert_eq!(world.sandbox.done().await, 3);
}

async fn a_route_can_ignore_a_header_of_its_own(world: World) {
    world.gateway("routes = [{ path = '/signed', ignore_headers = ['X-Nonce'] }]");
    let node = world.serve().await;
    for (path, expected) in [("/signed", "201 replayed"), ("/other", REFUSED)] {
        assert_eq!(summary(world.keyed(&node, path, path).header("x-nonce", "1")).await, "201");
        assert_eq!(summary(world.keyed(&node, path, path).header("x-nonce", "2")).await, expected);
    }
    world.gateway("ignore_headers = ['Authorization']");
    let refused = world.run(&["check"]).await;
    assert!(refused.code != 0 && refused.stderr.contains("set `caller`"), "{refused:?}");
}

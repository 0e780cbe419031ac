//! Whatever a provider answers, the outcome is recorded.

use axum::body::Body;
use axum::extract::Path;
use futures_util::StreamExt;
use serde_json::json;

use super::*;
use crate::support::serve_app;

on_stores!([sqlite, postgres, mysql]: any_answer_is_recorded_and_passed_on);
on_stores!([sqlite]: conditions_override_the_status, a_condition_that_is_not_true_or_false_decides_nothing,
    a_2xx_that_applied_when_rejects_means_what_the_config_says);

const ODD: [&str; 9] =
    ["binary", "nul", "surrogate", "deep", "huge", "endless", "exponent", "exponents", "digits"];

async fn answer(Path(name): Path<String>) -> (http::StatusCode, Body) {
    let body: Body = match name.as_str() {
        "binary" => vec![0, 0xff, 0xfe, b'"'].into(),
        "nul" => r#"{"a":"\u0000"}"#.into(),
        "surrogate" => r#"["\ud800"]"#.into(),
        "deep" => ["[".repeat(5000), "]".repeat(5000)].concat().into(),
        "huge" => vec![1; 8 << 20].into(),
        "exponent" => r#"{"a":"\"","n":1e999999}"#.into(),
        "exponents" => format!("[{}1]", "1e9000,".repeat(1000)).into(),
        "digits" => format!("0.{}", "1".repeat(20_000)).into(),
        "endless" => {
            let start = futures_util::stream::iter([Ok::<_, std::io::Error>("{")]);
            Body::from_stream(start.chain(futures_util::stream::pending()))
        }
        "cut" => format!(r#"{{"code":"exists","more":"{}"}}"#, "x".repeat(2 << 20)).into(),
        "page" => "<html>Sign in</html>".into(),
        code => json!({ "code": code }).to_string().into(),
    };
    (
        if matches!(&*name, "exists" | "cut") { http::StatusCode::BAD_REQUEST } else { http::StatusCode::OK },
        body,
    )
}

async fn provider() -> String {
    let url = serve_app(axum::Router::new().route("/{name}", axum::routing::post(answer))).await;
    format!("url = '{url}'\ntimeout = '3s'")
}

async fn any_answer_is_recorded_and_passed_on(world: World) {
    let effect = format!(
        "path = '/{{{{ event_id }}}}'\non_finish = 'result'\n[providers.us]\n{KEYED}\n[effects.result]\nprovider = 'us'"
    );
    let node = serve(&world, &provider().await, &effect).await;
    for name in ODD {
        enqueue(&node, "it", name, json!({})).await;
    }
    for notice in world.sandbox.wait_for("journal", ODD.len()).await {
        assert!(notice["body"].as_str().unwrap().contains("\"succeeded\""));
    }
    assert_eq!(world.sandbox.done().await, ODD.len());
}

async fn conditions_override_the_status(world: World) {
    let effect = r#"path = "/{{ event_id }}"
        retry = { attempts = 2, base = "10ms" }
        applied_when = "{{ response.body.code in ['exists', 'both'] }}"
        other_2xx = "applied"
        refused_when = "{{ response.body.code in ['blocked', 'both'] }}"
        retry_when = "{{ response.body.code == 'busy' }}""#;
    let node = serve(&world, &format!("{}\ncircuit = {{ failures = 0 }}", provider().await), effect).await;
    for (name, state, expected) in [
        ("fine", "succeeded", &["applied"][..]),
        ("exists", "succeeded", &["applied"]),
        ("blocked", "failed", &["refused"]),
        ("busy", "failed", &["not_applied", "not_applied"]),
        ("both", "unknown", &["unknown"]),
        ("page", "unknown", &["unknown"]),
        ("cut", "unknown", &["unknown"]),
    ] {
        enqueue(&node, "it", name, json!({})).await;
        assert_eq!(outcomes(&reaches(&node, &format!("it:{name}"), state).await), expected, "{name}");
    }
}

async fn a_condition_that_is_not_true_or_false_decides_nothing(world: World) {
    let effect =
        "path = '/{{ event_id }}'\nretry_when = '{{ response.body.code }}'\nretry = { base = '10ms' }";
    let node = serve(&world, &provider().await, effect).await;
    enqueue(&node, "it", "false", json!({})).await;
    let effect = reaches(&node, "it:false", "unknown").await;
    assert_eq!(outcomes(&effect), ["unknown"]);
    assert!(effect.to_string().contains("must be true or false"), "{effect}");
}

async fn a_2xx_that_applied_when_rejects_means_what_the_config_says(world: World) {
    let provider = format!("{}\ncircuit = {{ failures = 0 }}", provider().await);
    let effect = "path = '/{{ event_id }}'\napplied_when = \"{{ response.body.code == 'ok' }}\"\nretry = { attempts = 2, base = '10ms' }";
    for more in ["", "\nretry_when = \"{{ response.body.code == 'busy' }}\""] {
        world.configure(&config(&provider, &format!("{effect}{more}")));
        assert!(world.refusal(&["serve"]).await.contains("other_2xx"));
    }
    for (meaning, event_id, state, expected) in [
        ("refused", "ok", "succeeded", &["applied"][..]),
        ("refused", "no1", "failed", &["refused"]),
        ("retry", "no2", "failed", &["not_applied", "not_applied"]),
        ("unknown", "no3", "unknown", &["unknown"]),
        // It has no `code` at all.
        ("retry", "nul", "unknown", &["unknown"]),
    ] {
        let node = serve(&world, &provider, &format!("{effect}\nother_2xx = '{meaning}'")).await;
        enqueue(&node, "it", event_id, json!({})).await;
        assert_eq!(outcomes(&reaches(&node, &format!("it:{event_id}"), state).await), expected, "{event_id}");
    }
}

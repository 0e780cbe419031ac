//! Secrets join a request at each send, and are never stored or logged.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use serde_json::json;
use sqlx::Connection;

use super::*;
use crate::support::{Store, serve_app, service};

on_stores!([sqlite, postgres, mysql]:
    a_rotated_secret_is_used_and_neither_is_kept,
    a_credential_in_place_in_a_header_is_sent_and_never_kept,
);
on_stores!([sqlite]:
    an_effect_in_doubt_is_not_sent_with_a_header_that_may_name_another_account,
    a_credential_in_place_stays_out_of_mail_and_errors,
    a_credential_in_place_in_a_path_or_a_body_is_refused,
);

const OLD: &str = "old-secret-0123456789";
const NEW: &str = "new-secret-0123456789";

/// All that the database holds about effects, as text.
async fn stored(world: &World) -> String {
    if world.store == Store::Sqlite {
        let read = |name| std::fs::read(world.folder.path().join(name)).unwrap_or_default();
        return String::from_utf8_lossy(&["onceward.db", "onceward.db-wal"].map(read).concat()).into_owned();
    }
    if world.store == Store::MySql {
        return String::from_utf8_lossy(&world.mysql_rows("%").await.concat()).into_owned();
    }
    let all = "SELECT concat((SELECT string_agg(q::text || encode(request, 'escape'), '') FROM onceward.effect_queue q), \
               (SELECT string_agg(a::text, '') FROM onceward.effect_attempts a))";
    let mut connection = sqlx::PgConnection::connect(&world.database).await.unwrap();
    sqlx::query_scalar(all).fetch_one(&mut connection).await.unwrap()
}

/// A provider that echoes each request, and takes only the new secret. Returns its URL, and what it took.
async fn echoing_provider() -> (String, Arc<Mutex<Vec<String>>>) {
    let accepted = Arc::new(Mutex::new(Vec::new()));
    let journal = Arc::clone(&accepted);
    let url = serve_app(axum::Router::new().fallback(async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, 1 << 20).await.unwrap();
        let echo = format!("{} {:?} {}", head.uri, head.headers, String::from_utf8_lossy(&body));
        if echo.contains(OLD) {
            return (http::StatusCode::UNAUTHORIZED, echo);
        }
        journal.lock().unwrap().push(echo.clone());
        (http::StatusCode::OK, echo)
    }))
    .await;
    (url, accepted)
}

async fn a_rotated_secret_is_used_and_neither_is_kept(world: World) {
    let (url, accepted) = echoing_provider().await;
    let provider =
        format!("url = '{url}/${{S}}'\nauth = {{ bearer = '${{S}}' }}\nheaders = {{ A = '${{S}}' }}");
    let effect = "path = '/bot${S}/send?k=${S}'\nheaders = { B = 'x ${S}' }\n\
                  body = { key = '${S}', text = '{{ payload.text }}' }\n\
                  retry = { attempts = 1000, base = '100ms', cap = '100ms' }";
    world.configure(&config(&provider, effect));

    let node = serve_with(&world, &[("S", OLD), ("ONCEWARD_LOG", "debug"), ("RUST_LOG", "debug")]).await;
    enqueue(&node, "it", "e1", json!({ "text": r"${S} \u0000S\u0000 %00S%00" })).await;
    reports(&node, "it:e1", "401").await;
    node.signal("TERM");
    let log = node.log();
    assert_eq!(node.exit_code().await, Some(0));
    let waiting = stored(&world).await;
    assert!(waiting.contains("/send") && !waiting.contains(OLD) && !log.contains(OLD));

    let node = serve_with(&world, &[("S", NEW)]).await;
    reaches(&node, "it:e1", "succeeded").await;
    assert!(!stored(&world).await.contains(NEW));
    let accepted = accepted.lock().unwrap();
    assert_eq!(Vec::from_iter(accepted.iter().map(|echo| echo.matches(NEW).count())), [7]);
}

const PATIENT: &str = "retry = { attempts = 1000, base = '100ms', cap = '100ms' }";

async fn a_credential_in_place_in_a_header_is_sent_and_never_kept(world: World) {
    let (url, accepted) = echoing_provider().await;
    let start = async |secret: &str, version: &str| {
        let provider = format!(
            "url = '{url}'\nheaders = {{ Authorization = 'Bearer {secret}', X-Functions-Key = '{secret}', \
             X-Shop = 'id=7; k={secret}', X-Api-Version = '{version}' }}"
        );
        let effect = format!(
            "headers = {{ X-Who = '{{{{ payload.who }}}} {secret}', X-Token = \"{{{{ '{secret}' }}}}\" }}\n{PATIENT}"
        );
        serve(&world, &provider, &effect).await
    };
    let node = start(OLD, "2024-06-20").await;
    enqueue(&node, "it", "e1", json!({ "who": "mina" })).await;
    let shown = reports(&node, "it:e1", "401").await.to_string();
    assert!(shown.contains("mina") && !shown.contains(OLD), "{shown}");
    node.signal("TERM");
    assert_eq!(node.exit_code().await, Some(0));
    assert!(!stored(&world).await.contains(OLD));

    let node = start(NEW, "2025-01-01").await;
    let shown = reaches(&node, "it:e1", "succeeded").await.to_string();
    assert!(!shown.contains(NEW) && !stored(&world).await.contains(NEW), "{shown}");
    let [echo] = &accepted.lock().unwrap()[..] else { panic!("it was not taken once") };
    assert!(echo.matches(NEW).count() == 5 && echo.contains("2024-06-20"), "{echo}");
}

async fn an_effect_in_doubt_is_not_sent_with_a_header_that_may_name_another_account(world: World) {
    let toss = "url = '$PROVIDER'\nstyle = 'toss'";
    let named = format!("{KEYED}\naccount = 'shop'");
    for (id, provider, name, state) in [
        ("e1", &*named, "X-Api-Key", "succeeded"),
        ("e2", &named, "X-Merchant", "unknown"),
        ("e3", KEYED, "X-Api-Key", "unknown"),
        ("e4", toss, "Authorization", "unknown"),
    ] {
        let start = async |value| {
            serve(&world, provider, &format!("headers = {{ {name} = '{value}' }}\n{PATIENT}")).await
        };
        let key = format!("it:{id}");
        fault(&world, "drop", "after", json!({ "times": 1000 })).await;
        let node = start(OLD).await;
        enqueue(&node, "it", id, json!({})).await;
        eventually("an answer is lost", async || {
            let effect = show(&node, &key).await;
            effect["history"].as_array()?.iter().any(|attempt| attempt["outcome"] == "unknown").then_some(())
        })
        .await;
        node.kill().await;
        world.sandbox.clear_faults().await;
        reaches(&start(NEW).await, &key, state).await;
    }
    assert_eq!(world.sandbox.done().await, 4);
}

async fn a_credential_in_place_stays_out_of_mail_and_errors(world: World) {
    let effect = format!("headers = {{ X-Relay-Token = '{OLD} {{{{ payload.tag }}}}' }}");
    let node = serve(&world, "url = '$SMTP'", &effect).await;
    let mail = |tag| json!({ "from": "a@x.test", "to": "b@x.test", "subject": "s", "text": "t", "tag": tag });
    enqueue(&node, "it", "sent", mail(json!("mina"))).await;
    enqueue(&node, "it", "bad", mail(json!(null))).await;
    let sent = &world.sandbox.wait_for("journal", 1).await[0];
    assert!(sent["body"].as_str().unwrap().contains(&format!("{OLD} mina")), "{sent}");
    let failed = reaches(&node, "it:bad", "failed").await.to_string();
    assert!(failed.contains("headers.x-relay-token") && !failed.contains(OLD), "{failed}");
    assert!(!stored(&world).await.contains(OLD) && !node.log().contains(OLD));
}

async fn a_credential_in_place_in_a_path_or_a_body_is_refused(world: World) {
    for (effect, code) in [
        (format!("path = '/send?to=1&api_key={OLD}'"), 2),
        (format!("path = '/send?code={OLD}{OLD}'"), 2),
        (format!("body = {{ login = {{ clientSecret = '{OLD}' }} }}"), 2),
        (format!("body = {{ token = \"{{{{ '{OLD}' }}}}\" }}"), 0),
        (
            "body = { token = '{{ payload.device }}', key = 'order-10042', token_type = 'Bearer-JWT' }"
                .into(),
            0,
        ),
    ] {
        world.configure(&config(BARE, &effect));
        let checked = world.run(&["check"]).await;
        let explains = checked.stderr.contains("${NAME}") && !checked.stderr.contains(OLD);
        assert!(checked.code == code && explains == (code != 0), "{effect}: {checked:?}");
    }
}

#[tokio::test]
#[ignore = "needs the released binary"]
async fn a_released_node_does_not_send_a_request_without_its_withheld_header() {
    let world = World::new(Store::Sqlite).await;
    let (url, accepted) = echoing_provider().await;
    let configure =
        |secret| world.configure(&config(&format!("url = '{url}'\nheaders.X-Key = '{secret}'"), PATIENT));
    configure(OLD);
    let node = world.serve().await;
    enqueue(&node, "it", "e1", json!({})).await;
    reports(&node, "it:e1", "401").await;
    node.signal("TERM");
    node.exit_code().await;

    configure(NEW);
    let mut released = tokio::process::Command::new(service("ONCEWARD_TEST_RELEASED"));
    released.current_dir(world.folder.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let old = Node::start(released.arg("serve").kill_on_drop(true)).await;
    reports(&old, "it:e1", "not sent").await;
    reaches(&world.serve().await, "it:e1", "succeeded").await;
    assert_eq!(Vec::from_iter(accepted.lock().unwrap().iter().map(|echo| echo.contains(NEW))), [true]);
}

//! Secrets join a request at each send, and are never stored or logged.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use serde_json::json;
use sqlx::Connection;

use super::*;
use crate::support::{Store, serve_app};

on_stores!([sqlite, postgres]: a_rotated_secret_is_used_and_neither_is_kept);

const OLD: &str = "old-secret-0123456789";
const NEW: &str = "new-secret-0123456789";

/// All that the database holds about effects, as text.
async fn stored(world: &World) -> String {
    if world.store == Store::Sqlite {
        let read = |name| std::fs::read(world.folder.path().join(name)).unwrap_or_default();
        return String::from_utf8_lossy(&["onceward.db", "onceward.db-wal"].map(read).concat()).into_owned();
    }
    let all = "SELECT concat((SELECT string_agg(q::text || encode(request, 'escape'), '') FROM onceward.effect_queue q), \
               (SELECT string_agg(a::text, '') FROM onceward.effect_attempts a))";
    let mut connection = sqlx::PgConnection::connect(&world.database).await.unwrap();
    sqlx::query_scalar(all).fetch_one(&mut connection).await.unwrap()
}

async fn a_rotated_secret_is_used_and_neither_is_kept(world: World) {
    let accepted = Arc::new(Mutex::new(Vec::new()));
    let journal = Arc::clone(&accepted);
    // It echoes each request, and takes only the new secret.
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

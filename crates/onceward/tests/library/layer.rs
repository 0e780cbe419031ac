//! What only the layer's own users can meet. The gateway's tests cover the rest of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::routing::post;
use axum::{Extension, Router};
use onceward::requests::{Caller, Lookup, RequestKey};
use onceward::{Database, IdempotencyLayer, KeyStore};
use tokio::sync::Notify;

use crate::setup::{self, send};

/// A handler that counts its runs, then panics, waits for `go`, or answers with the count.
fn app(layer: IdempotencyLayer, runs: &Arc<AtomicUsize>, go: &Arc<Notify>) -> Router {
    let (runs, go) = (Arc::clone(runs), Arc::clone(go));
    let handler = async move |body: String| {
        let run = runs.fetch_add(1, Ordering::SeqCst) + 1;
        match &*body {
            "panic" => panic!("the handler's own bug"),
            "wait" => go.notified().await,
            _ => {}
        }
        run.to_string()
    };
    Router::new().route("/", post(handler).layer(layer))
}

async fn started(runs: &AtomicUsize) {
    let running = async {
        while runs.load(Ordering::SeqCst) == 0 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), running).await.unwrap();
}

async fn a_panic_is_a_saved_500(store: KeyStore) {
    let (runs, key) = (Arc::default(), rand::random::<u64>().to_string());
    let app = app(IdempotencyLayer::new(store), &runs, &Arc::default());
    assert_eq!(send(&app, "/", Some(&key), "panic").await, "500 handler_failed");
    assert_eq!(send(&app, "/", Some(&key), "panic").await, "500 replayed handler_failed");
    assert_eq!(runs.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_panic_is_a_saved_500_on_sqlite() {
    let fresh = setup::sqlite().await;
    a_panic_is_a_saved_500((&Database::connect(&fresh.url).await.unwrap()).into()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_panic_is_a_saved_500_on_postgres() {
    a_panic_is_a_saved_500((&Database::connect(&setup::postgres().await.url).await.unwrap()).into()).await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_panic_is_a_saved_500_on_redis() {
    let url = std::env::var("ONCEWARD_TEST_REDIS").expect("run the tests with scripts/test");
    a_panic_is_a_saved_500(KeyStore::redis_accepting_lost_keys(&url).await.unwrap()).await;
}

#[tokio::test]
async fn overload_is_shed_and_closing_waits_for_a_request_whose_client_has_gone() {
    let (fresh, runs, go) = (setup::sqlite().await, Arc::default(), Arc::default());
    let db = Database::connect(&fresh.url).await.unwrap();
    let busy = app(IdempotencyLayer::new(&db).max_in_flight(1), &runs, &go);
    tokio::select! {
        answer = send(&busy, "/", Some("k"), "wait") => panic!("{answer}"),
        () = started(&runs) => {}
    }
    assert_eq!(send(&busy, "/", Some("other"), "").await, "503 overloaded");
    tokio::join!(db.close(), async { go.notify_one() });

    let reopened = app(IdempotencyLayer::new(&Database::connect(&fresh.url).await.unwrap()), &runs, &go);
    assert_eq!(send(&reopened, "/", Some("k"), "wait").await, "200 replayed 1");
}

#[tokio::test]
async fn the_caller_and_the_lookup_can_be_code() {
    let (fresh, runs) = (setup::sqlite().await, Arc::default());
    let timeout = Duration::from_millis(200);
    let layer = IdempotencyLayer::new(&Database::connect(&fresh.url).await.unwrap())
        .timeout(timeout)
        .caller(Caller::from_fn(|request| request.extensions().get::<String>().cloned()))
        .lookup(Duration::ZERO, async |retry| {
            Lookup::Found(http::Response::new(
                format!("found {}", retry.extensions().get::<RequestKey>().unwrap().as_str()).into(),
            ))
        });
    let anonymous = app(layer, &runs, &Arc::default());
    assert_eq!(send(&anonymous, "/", Some("k"), "wait").await, "400 caller_missing");

    let signed_in = anonymous.layer(Extension("alice".to_owned()));
    assert_eq!(send(&signed_in, "/", Some("k"), "wait").await, "502 outcome_unknown");
    tokio::time::sleep(timeout).await;
    assert_eq!(send(&signed_in, "/", Some("k"), "wait").await, "200 replayed found k");
    assert_eq!(runs.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn long_scopes_that_start_alike_share_no_key() {
    let fresh = setup::sqlite().await;
    let (db, runs) = (Database::connect(&fresh.url).await.unwrap(), Arc::default());
    for tenant in ["a", "b"] {
        let layer = IdempotencyLayer::new(KeyStore::from(&db)).scope(&("x".repeat(100) + tenant));
        send(&app(layer, &runs, &Arc::default()), "/", Some("k"), "").await;
    }
    assert_eq!(runs.load(Ordering::SeqCst), 2);
}

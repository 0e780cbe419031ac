//! A layer with no settings gives nobody another's answer, and runs nothing twice, on every key store.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::Body;
use axum::routing::any;
use http::{Request, StatusCode, Uri};
use onceward::{Database, IdempotencyLayer, KeyStore};

use crate::setup::{self, answer_to};

const REFUSED: &str = "409 credential_changed";

async fn defaults_are_safe(store: KeyStore) {
    let runs = Arc::new(AtomicUsize::new(0));
    let handler = async move |uri: Uri| {
        let status = uri.path()[1..].parse().unwrap_or(StatusCode::CREATED);
        (status, [("location", "orders")], (runs.fetch_add(1, Ordering::SeqCst) + 1).to_string())
    };
    let api = Router::new().route("/{name}", any(handler)).layer(IdempotencyLayer::new(store));
    let app = Router::new().nest("/v1", api.clone()).nest("/v2", api);
    let unique = rand::random::<u64>();
    let alice = ("x-auth-token", "alice");
    let table: &[(_, _, &[_], _)] = &[
        ("user", "POST /v1/orders", &[alice, ("cookie", "_ga=1")], "201 1"),
        ("user", "POST /v1/orders", &[("x-auth-token", "bob")], REFUSED),
        ("user", "POST /v1/orders", &[], REFUSED),
        ("user", "POST /v1/orders", &[alice, ("cookie", "_ga=2"), ("traceparent", "2")], "201 replayed 1"),
        ("host", "POST /v1/orders", &[("host", "a.example")], "201 2"),
        ("host", "POST /v1/orders", &[("host", "b.example")], REFUSED),
        ("host", "POST https://b.example/v1/orders", &[], REFUSED),
        ("host", "POST /v2/orders", &[("host", "a.example")], REFUSED),
        ("host", "POST https://a.example/v1/orders", &[], "201 replayed 2"),
        ("delete", "DELETE /v1/orders", &[], "201 3"),
        ("delete", "DELETE /v1/orders", &[], "201 replayed 3"),
        ("redirect", "POST /v1/307", &[], "307 4"),
        ("redirect", "POST /v2/orders", &[], "422 key_reused"),
        ("redirect", "POST /v1/orders", &[], "201 5"),
        ("redirect", "POST /v1/307", &[], "307 replayed 4"),
        ("redirect", "POST /v1/orders", &[], "201 replayed 5"),
        ("doubt", "POST /v1/503", &[], "502 outcome_unknown"),
        ("doubt", "POST /v1/503", &[], "502 outcome_unknown"),
        ("count", "POST /v1/orders", &[], "201 7"),
    ];
    for (key, line, headers, expected) in table {
        let (method, uri) = line.split_once(' ').unwrap();
        let request =
            Request::builder().method(method).uri(uri).header("x-idempotency-key", format!("{unique}{key}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        assert_eq!(
            answer_to(&app, request.body(Body::empty()).unwrap()).await,
            *expected,
            "{line} {headers:?}"
        );
    }
}

#[tokio::test]
async fn on_sqlite() {
    let fresh = setup::sqlite().await;
    defaults_are_safe((&Database::connect(&fresh.url).await.unwrap()).into()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn on_postgres() {
    defaults_are_safe((&Database::connect(&setup::postgres().await.url).await.unwrap()).into()).await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn on_redis() {
    let url = std::env::var("ONCEWARD_TEST_REDIS").expect("run the tests with scripts/test");
    defaults_are_safe(KeyStore::redis_accepting_lost_keys(&url).await.unwrap()).await;
}

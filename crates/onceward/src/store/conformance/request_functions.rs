//! The SQL functions for request keys, on the rows that the layer and operators use.

use std::convert::Infallible;

use bytes::Bytes;
use http::{Request, Response};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tower::{Layer, ServiceExt};

use super::harness::Place;
use crate::admin::{Admin, Operator, RequestFilter, RequestResolution, RequestState};
use crate::requests::{Caller, IdempotencyLayer};
use crate::store::database::Database;
use crate::transport::Body;

/// The key `k` of the caller `mina`, without its token.
const ID: &str = "'k', '', '\\x019f8d087b70d18a52eb91ded1c0490dfa66736ea2'";
/// The fingerprint of the first request in `conformance/vectors/fingerprints.json`.
const PRINT: &str = "'\\x01e03db7104fbdfdce4348b8875ef101ada88b127c'";

async fn open() -> (Database, PgConnection) {
    let place = Place::new(Some("ONCEWARD_TEST_POSTGRES")).await;
    (Database::connect(&place.url).await.unwrap(), PgConnection::connect(&place.url).await.unwrap())
}

async fn ask(sql: &mut PgConnection, query: String) -> sqlx::Result<String> {
    sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(sql).await
}

/// The outcome, then a replay's status and body.
async fn claim(sql: &mut PgConnection, token: i64, host: &str, transactional: bool) -> String {
    let call =
        format!("onceward.claim_request({ID}, {token}, {PRINT}, 'POST /orders', '{host}', {transactional})");
    ask(sql, format!("SELECT concat_ws(' ', outcome, status, encode(body, 'escape')) FROM {call}"))
        .await
        .unwrap()
}

async fn call(sql: &mut PgConnection, verb: &str, rest: &str) -> String {
    ask(sql, format!("SELECT onceward.{verb}_request({ID}, {rest})::text")).await.unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_layer_and_the_functions_replay_each_others_answers() {
    for (host, same_host) in
        [("Shop.example.:8080", "shop.example"), ("10.0.0.7:80", "localhost"), ("[::1]:1", "")]
    {
        let (db, mut sql) = open().await;
        let through_layer = async || {
            let layer = IdempotencyLayer::new(&db).caller(Caller::from_fn(|_| Some("mina".into())));
            let handler = |_: Request<Body>| {
                std::future::ready(Ok::<_, Infallible>(Response::new(Body::from(Bytes::from("rust")))))
            };
            let request = Request::post("/orders").header("idempotency-key", "k").header("host", host);
            let request = request.header("content-type", "application/json");
            let request = request.body(Body::from(Bytes::from(r#"{"a":"A","b":[1.0]}"#))).unwrap();
            layer.layer(tower::service_fn(handler)).oneshot(request).await.unwrap()
        };
        assert_eq!(through_layer().await.body().bytes(), "rust");
        assert_eq!(claim(&mut sql, 1, same_host, false).await, "replayed 200 rust");
        assert_eq!(claim(&mut sql, 1, "bank.example", false).await, "credential_changed");

        sql.execute("UPDATE onceward.request_keys SET expires_at = 0").await.unwrap();
        assert_eq!(claim(&mut sql, 2, host, false).await, "run");
        assert_eq!(through_layer().await.status(), 409);
        assert_eq!(call(&mut sql, "complete", "2, 201, '{Location,/7}', 'sql'").await, "saved");
        let replay = through_layer().await;
        assert_eq!(replay.body().bytes(), "sql");
        assert_eq!(replay.headers()["location"], "/7");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_write_is_fenced_and_can_be_repeated() {
    let (_db, mut sql) = open().await;
    assert_eq!(claim(&mut sql, 1, "", true).await, "run");
    assert_eq!(claim(&mut sql, 1, "", true).await, "run");
    assert_eq!(claim(&mut sql, 2, "", true).await, "in_flight");
    sql.execute("UPDATE onceward.request_keys SET lease_until = 1").await.unwrap();
    assert_eq!(claim(&mut sql, 2, "", true).await, "run");
    for verb in ["renew", "release", "abandon"] {
        assert_eq!(call(&mut sql, verb, "1").await, "false", "{verb}");
    }
    assert_eq!(call(&mut sql, "complete", "1, 200, '{}', 'first'").await, "lost");
    for _ in 0..2 {
        assert_eq!(call(&mut sql, "complete", "2, 200, '{}', 'second'").await, "saved");
    }
    assert_eq!(call(&mut sql, "release", "2").await, "false");
    assert_eq!(claim(&mut sql, 3, "", true).await, "replayed 200 second");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn past_its_timeout_only_a_handler_that_cannot_be_undone_keeps_its_key() {
    let (_db, mut sql) = open().await;
    for (transactional, renewed) in [(true, "false"), (false, "true")] {
        assert_eq!(claim(&mut sql, 1, "", transactional).await, "run");
        assert_eq!(call(&mut sql, "renew", "1").await, "true");
        sql.execute("UPDATE onceward.request_keys SET deadline = 1").await.unwrap();
        assert_eq!(call(&mut sql, "renew", "1").await, renewed);
        let moved = "SELECT (deadline >= lease_until)::text FROM onceward.request_keys";
        assert_eq!(ask(&mut sql, moved.into()).await.unwrap(), renewed);
        assert_eq!(call(&mut sql, "release", "1").await, "true");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_operator_resolves_an_abandoned_key() {
    let (db, mut sql) = open().await;
    assert_eq!(claim(&mut sql, 1, "", false).await, "run");
    assert_eq!(call(&mut sql, "abandon", "1").await, "true");
    assert_eq!(call(&mut sql, "renew", "1").await, "false");
    assert_eq!(claim(&mut sql, 2, "", false).await, "outcome_unknown");

    let admin = Admin::new(&db);
    let listed = admin.requests(&RequestFilter::default(), None, 10).await.unwrap().remove(0);
    assert_eq!((listed.state, listed.request.as_str()), (RequestState::Unknown, "POST /orders"));
    let operator = Operator::new("mina", "found it").unwrap();
    admin.resolve_request(&listed, RequestResolution::Applied(None), &operator).await.unwrap();
    assert_eq!(call(&mut sql, "complete", "1, 200, '{}', 'late'").await, "lost");
    assert_eq!(claim(&mut sql, 2, "", false).await, "already_done");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_bad_argument_is_named() {
    let (_db, mut sql) = open().await;
    let claim = |id: &str, more: &str| format!("claim_request({id}, 1, {PRINT}, '', '', true{more})");
    for (call, cause) in [
        (claim(&ID.replace("'k'", "'é'"), ""), "printable ASCII"),
        (claim(&ID.replace("'k'", "NULL"), ""), "printable ASCII"),
        (claim("'k', '', 'mina'", ""), "21 bytes"),
        (claim(ID, ", lease => '0s'"), "lease must be"),
        (claim(ID, ", on_unknown => 'guess'"), "hold or repeat"),
        (format!("complete_request({ID}, 1, 99, '{{}}', '')"), "100 to 999"),
        (format!("complete_request({ID}, 1, 200, '{{lonely}}', '')"), "names and values"),
        (format!("complete_request({ID}, 1, 200, ARRAY['a', '\\x0d0a']::bytea[], '')"), "control characters"),
    ] {
        let error = ask(&mut sql, format!("SELECT onceward.{call}::text")).await.unwrap_err();
        let error = error.as_database_error().unwrap();
        assert!(error.code().unwrap() == "22023" && error.message().contains(cause), "{call}: {error}");
    }
}

//! The procedures for request keys, on the rows that the layer uses.

use axum::Router;
use axum::body::Body;
use http::Request;
use onceward::requests::{Caller, IdempotencyLayer};

use super::{App, on_both};
use crate::setup::answer_to;
use crate::support::Fresh;

on_both!(the_layer_and_the_procedures_replay_each_others_answers, every_write_is_fenced_and_can_be_repeated);

/// The key `k` of the caller `mina`, without its token.
const ID: &str = "'k', '', x'019f8d087b70d18a52eb91ded1c0490dfa66736ea2'";
/// The fingerprint of the first request in `conformance/vectors/fingerprints.json`.
const PRINT: &str = "x'01e03db7104fbdfdce4348b8875ef101ada88b127c'";

async fn claim(app: &mut App, token: i64, host: &str) -> String {
    app.run(&format!("CALL onceward_claim_request({ID}, {token}, {PRINT}, 'POST /orders', '{host}', TRUE)"))
        .await
}

async fn call(app: &mut App, verb: &str, rest: &str) -> String {
    app.run(&format!("CALL onceward_{verb}_request({ID}, {rest})")).await
}

async fn the_layer_and_the_procedures_replay_each_others_answers(fresh: Fresh) {
    let mut app = App::connect(&fresh.url).await;
    for (host, same_host) in [("Shop.example.:8080", "shop.example"), ("[::1]:1", "localhost")] {
        fresh.execute("DELETE FROM onceward_request_keys").await.unwrap();
        let through_layer = async || {
            // A new handle, which remembers no answer.
            let db = onceward::Database::connect(&fresh.url).await.unwrap();
            let layer = IdempotencyLayer::new(&db).caller(Caller::from_fn(|_| Some("mina".into())));
            let router = Router::new().route("/orders", axum::routing::post(async || "rust").layer(layer));
            let request = Request::post("/orders").header("idempotency-key", "k").header("host", host);
            let request = request.header("content-type", "application/json");
            answer_to(&router, request.body(Body::from(r#"{"a":"A","b":[1.0]}"#)).unwrap()).await
        };
        assert_eq!(through_layer().await, "200 rust");
        assert_eq!(claim(&mut app, 1, same_host).await, "replayed");
        assert_eq!(claim(&mut app, 1, "bank.example").await, "credential_changed");

        fresh.execute("UPDATE onceward_request_keys SET expires_at = 0").await.unwrap();
        assert_eq!(claim(&mut app, 2, host).await, "run");
        assert_eq!(through_layer().await, "409 in_flight");
        assert_eq!(call(&mut app, "complete", "2, 201, '', 'sql'").await, "saved");
        assert_eq!(through_layer().await, "201 replayed sql");
    }
}

async fn every_write_is_fenced_and_can_be_repeated(fresh: Fresh) {
    let mut app = App::connect(&fresh.url).await;
    for (token, expected) in [(1, "run"), (1, "run"), (2, "in_flight")] {
        assert_eq!(claim(&mut app, token, "").await, expected);
    }
    fresh.execute("UPDATE onceward_request_keys SET lease_until = 1").await.unwrap();
    assert_eq!(claim(&mut app, 2, "").await, "run");
    for verb in ["renew", "release", "abandon"] {
        assert_eq!(call(&mut app, verb, "1").await, "0", "{verb}");
    }
    assert_eq!(call(&mut app, "complete", "1, 200, '', 'first'").await, "lost");
    assert!(
        call(&mut app, "complete", "2, 200, x'000000016100000002', ''").await.contains("names and values")
    );

    // A renewal comes after the handler's snapshot.
    let mut handler = App::connect(&fresh.url).await;
    handler.run("SET autocommit = 0 /*M! , innodb_snapshot_isolation = ON */; SELECT count(*) FROM onceward_tallies").await;
    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    assert_eq!(call(&mut app, "renew", "2").await, "1");
    for _ in 0..2 {
        assert_eq!(call(&mut handler, "complete", "2, 200, '', 'second'").await, "saved");
    }
    handler.run("COMMIT").await;
    assert_eq!(call(&mut app, "release", "2").await, "0");
    assert_eq!(claim(&mut app, 3, "").await, "replayed");
}

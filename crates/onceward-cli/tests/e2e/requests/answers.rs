//! What a replay gives.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::Body;
use axum::extract::Path;
use axum::response::AppendHeaders;
use axum::routing::post;
use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::summary;
use crate::support::{Answer, World, on_stores, serve_app};

on_stores!([sqlite, postgres, mysql, redis]: a_chunked_binary_answer_is_replayed_exactly_or_not_at_all);
on_stores!([sqlite]: a_compressed_answer_stays_readable, a_failure_too_large_to_save_is_not_called_done, an_answer_that_breaks_off_is_unknown);

fn bytes(count: usize) -> Bytes {
    (0..=255).cycle().take(count).collect()
}

async fn a_chunked_binary_answer_is_replayed_exactly_or_not_at_all(world: World) {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&runs);
    let download = async move |Path(count): Path<usize>| {
        counted.fetch_add(1, Ordering::SeqCst);
        let chunks = Vec::from_iter(bytes(count).chunks(1000).map(|chunk| Ok::<_, String>(chunk.to_vec())));
        (
            AppendHeaders([("link", "a"), ("link", "b"), ("set-cookie", "sid=1")]),
            Body::from_stream(stream::iter(chunks)),
        )
    };
    world.gateway_to(
        &serve_app(Router::new().route("/{count}", post(download))).await,
        r#"max_response = "64KiB""#,
    );
    let node = world.serve().await;

    let mut first = Answer::to(world.keyed(&node, "/65536", "fits")).await;
    let mut replay = Answer::to(world.keyed(&node, "/65536", "fits")).await;
    assert_eq!((&first.body, &replay.body), (&bytes(65536), &bytes(65536)));
    assert!(
        first.headers.remove("set-cookie").is_some()
            && replay.headers.remove("idempotent-replayed").is_some()
    );
    assert_eq!(first.headers, replay.headers);

    assert_eq!(Answer::to(world.keyed(&node, "/900000", "large")).await.body, bytes(900_000));
    assert_eq!(summary(world.keyed(&node, "/900000", "large")).await, "409 already_done");
    assert_eq!(runs.load(Ordering::SeqCst), 2);
}

async fn a_failure_too_large_to_save_is_not_called_done(world: World) {
    let refuse = async |_: Bytes| (http::StatusCode::BAD_REQUEST, bytes(2000));
    world.gateway_to(&serve_app(Router::new().fallback(refuse)).await, r#"max_response = "1KiB""#);
    let node = world.serve().await;
    // The body is large enough to be parsed off the runtime's threads.
    for expected in ["400", "400 replayed"] {
        assert_eq!(summary(world.keyed(&node, "/", "k").json(&vec![[1]; 50_000])).await, expected);
    }
}

async fn a_compressed_answer_stays_readable(world: World) {
    let compress = async |headers: http::HeaderMap| {
        assert_eq!(headers["accept-encoding"], "gzip");
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(b"receipt").unwrap();
        ([("content-encoding", "gzip")], gzip.finish().unwrap())
    };
    world.gateway_to(&serve_app(Router::new().route("/", post(compress))).await, "");
    let node = world.serve().await;
    let accepting = |encodings| Answer::to(world.keyed(&node, "/", "k").header("accept-encoding", encodings));

    let first = accepting("br, gzip").await;
    assert_eq!(
        (first.header("content-encoding"), &first.body),
        (Some("gzip"), &accepting("gzip").await.body)
    );
    for encodings in ["identity", "gzip;q=0, *"] {
        let plain = accepting(encodings).await;
        assert_eq!((plain.header("content-encoding"), &plain.body[..]), (None, &b"receipt"[..]));
    }
}

async fn an_answer_that_breaks_off_is_unknown(world: World) {
    let half = || stream::iter([Ok::<_, String>("half")]);
    let broken =
        async move || Body::from_stream(half().chain(stream::once(async { Err("gone".to_owned()) })));
    let endless = async move || Body::from_stream(half().chain(stream::pending()));
    let upstream =
        serve_app(Router::new().route("/broken", post(broken)).route("/endless", post(endless))).await;
    world.gateway_to(&upstream, r#"timeout = "1s""#);
    let node = world.serve().await;
    for path in ["/broken", "/endless"] {
        assert_eq!(summary(world.keyed(&node, path, path)).await, "502 outcome_unknown");
        assert_eq!(world.json(&["requests", "show", &world.key(path)]).await["state"], "unknown");
    }
}

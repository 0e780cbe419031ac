//! Large answers, to requests that have run.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use axum::Router;
use axum::body::{Body, Bytes};
use futures_util::future::join_all;
use futures_util::stream;
use tokio::sync::Barrier;

use super::*;
use crate::support::serve_app;

on_stores!([sqlite]: answers_past_the_budget_wait_and_none_is_lost, an_answer_outlasts_a_reader_that_holds_the_budget);

const ANSWER: usize = 7 * MIB;

/// A gateway with room for one answer. Its upstream counts its runs, and answers `together` at a time.
async fn gateway(world: &World, together: usize, rest: &str) -> (Capped, Arc<AtomicUsize>) {
    let (runs, barrier) = (Arc::new(AtomicUsize::new(0)), Arc::new(Barrier::new(together)));
    let counted = Arc::clone(&runs);
    let export = move || async move {
        counted.fetch_add(1, SeqCst);
        barrier.wait().await;
        Body::from_stream(stream::iter(vec![Ok::<_, Infallible>(Bytes::from(vec![b'x'; ANSWER / 112])); 112]))
    };
    let upstream = serve_app(Router::new().fallback(export)).await;
    (Capped::start(world, &config("max_buffered = '8MiB'", rest).replace("$SHOP", &upstream)).await, runs)
}

async fn answers_past_the_budget_wait_and_none_is_lost(world: World) {
    let (server, runs) = gateway(&world, 30, "timeout = '2m'").await;
    let ask = async |n: usize| {
        let answer = Answer::to(server.request(DOORS[0], &n.to_string(), 0)).await;
        (answer.summary(), answer.body.len())
    };
    assert_eq!(join_all((0..30).map(&ask)).await, vec![("200".to_owned(), ANSWER); 30]);
    // Less than the answers' own size, which holding them all would exceed before any copy is made.
    server.assert_grew_less_than(30 * ANSWER / MIB);
    for n in [0, 15, 29] {
        let replay =
            eventually("there is room", async || Some(ask(n).await).filter(|got| got.0 != "503 overloaded"));
        assert_eq!(replay.await, ("200 replayed".to_owned(), ANSWER));
    }
    // A replay can wait, so it is shed while an unread one has the room.
    let unread = server.request(DOORS[0], "0", 0).send().await.unwrap();
    assert_eq!(unread.status(), 200);
    assert_shed(&Answer::to(server.request(DOORS[0], "1", 0)).await);
    assert_eq!(runs.load(SeqCst), 30);
}

async fn an_answer_outlasts_a_reader_that_holds_the_budget(world: World) {
    let (server, runs) = gateway(&world, 3, "timeout = '6s'").await;
    // No client reads past the head until all have one, so no room is ever freed.
    let unread = join_all(["a", "b", "c"].map(|key| server.request(DOORS[0], key, 0).send())).await;
    for answer in unread {
        assert_eq!(answer.unwrap().bytes().await.unwrap().len(), ANSWER);
    }
    server.assert_serves(DOORS[0], "c", 0).await;
    assert_eq!(runs.load(SeqCst), 3);
}

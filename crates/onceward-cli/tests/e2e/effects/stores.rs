//! Trouble between a worker and PostgreSQL. SQLite has no clock, connection or vacuum of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::support::Relay;

on_stores!([postgres]:
    a_clock_that_is_an_hour_off_changes_nothing,
    polling_outlives_a_connection_that_dies_silently,
    a_long_transaction_loses_nothing,
    an_outcome_waits_for_the_database_to_return,
);

async fn connect(world: &World) -> PgConnection {
    PgConnection::connect(&world.database).await.unwrap()
}

async fn a_clock_that_is_an_hour_off_changes_nothing(world: World) {
    let node = serve(&world, &KEYED.replace("24h", "10m"), "expires_after = '10m'").await;
    let mut db = connect(&world).await;
    for (done, offset) in [(1, "-3600000"), (2, "+3600000")] {
        let shifted = format!(
            "CREATE OR REPLACE FUNCTION onceward.now_ms() RETURNS bigint LANGUAGE sql STABLE \
             RETURN (extract(epoch FROM statement_timestamp()) * 300)::bigint {offset}"
        );
        db.execute(sqlx::AssertSqlSafe(shifted)).await.unwrap();
        lose_next_answer(&world).await;
        enqueue(&node, "it", &done.to_string(), json!({})).await;
        assert_eq!(
            outcomes(&reaches(&node, &format!("it:{done}"), "succeeded").await),
            ["unknown", "applied"]
        );
        assert_eq!(world.sandbox.done().await, done);
    }
}

/// A way to the database on which the first poll gets no reply, and no close either.
async fn with_one_silence(url: &str) -> (String, Arc<AtomicBool>) {
    let target = url.split(['/', '@']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, struck) = (url.replace(&target, &listener.local_addr().unwrap().to_string()), Arc::default());
    let once: Arc<AtomicBool> = Arc::clone(&struck);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (mut asked, mut answer) = client.into_split();
            let (mut answered, mut ask) = TcpStream::connect(&target).await.unwrap().into_split();
            let silent = CancellationToken::new();
            let heard = silent.clone();
            tokio::spawn(async move {
                heard.run_until_cancelled(tokio::io::copy(&mut answered, &mut answer)).await;
                if heard.is_cancelled() {
                    std::future::pending::<()>().await;
                }
            });
            let once = Arc::clone(&once);
            tokio::spawn(async move {
                let mut buffer = vec![0; 64 * 1024];
                while let Ok(length @ 1..) = asked.read(&mut buffer).await {
                    let is_poll = String::from_utf8_lossy(&buffer[..length]).contains("paused_types");
                    if is_poll && !once.swap(true, Ordering::SeqCst) {
                        silent.cancel();
                        std::future::pending::<()>().await;
                    }
                    ask.write_all(&buffer[..length]).await.ok();
                }
            });
        }
    });
    (url, struck)
}

async fn polling_outlives_a_connection_that_dies_silently(mut world: World) {
    world.configure(&config(KEYED, ""));
    world.json(&["migrate"]).await;
    let struck;
    (world.database, struck) = with_one_silence(&world.database).await;
    let node = serve(&world, KEYED, "").await;
    eventually("a poll is lost", async || struck.load(Ordering::SeqCst).then_some(())).await;
    enqueue(&node, "it", "e1", json!({})).await;
    assert_eq!(world.sandbox.wait_for("journal", 1).await.len(), 1);
}

async fn a_long_transaction_loses_nothing(world: World) {
    let _node = serve(&world, KEYED, "").await;
    let (mut old, mut db) = (connect(&world).await, connect(&world).await);
    old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM onceward.effect_queue")
        .await
        .unwrap();
    let enqueue = "SELECT onceward.enqueue('it', n::text, '{}') FROM generate_series($1, $1 + 299) AS n";
    sqlx::query(enqueue).bind(0).execute(&mut db).await.unwrap();
    world.sandbox.wait_for("journal", 300).await;

    old.execute("COMMIT").await.unwrap();
    db.execute("VACUUM onceward.effect_queue").await.unwrap();
    sqlx::query(enqueue).bind(300).execute(&mut db).await.unwrap();
    assert_eq!(world.sandbox.wait_for("journal", 600).await.len(), 600);
}

async fn an_outcome_waits_for_the_database_to_return(mut world: World) {
    let relay = Relay::to(&world.database).await;
    world.database = relay.url.clone();
    let node = serve(&world, BARE, "").await;
    fault(&world, "hang", "after", json!({})).await;
    enqueue(&node, "it", "e1", json!({})).await;
    world.sandbox.wait_for("journal", 1).await;
    relay.cut();
    world.sandbox.clear_faults().await;
    eventually("it notices", async || node.log().contains("cannot use the database").then_some(())).await;
    relay.restore();
    assert_eq!(outcomes(&reaches(&node, "it:e1", "succeeded").await), ["applied"]);
    assert_eq!(world.sandbox.done().await, 1);
}

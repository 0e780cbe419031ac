//! What grows with the job stays within a bound. Work is counted, not timed.

use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};

use super::healing::{CONFIG, execute};
use crate::support::{Answer, World, eventually, get, on_stores, post};

on_stores!([sqlite, postgres, mysql]: a_page_is_bounded_in_bytes_and_the_list_is_whole);
on_stores!([postgres]:
    one_transaction_takes_twenty_thousand_ordering_keys,
    an_ordering_key_is_held_until_the_commit,
    a_long_list_reads_each_effect_a_few_times,
    many_types_add_nothing_to_the_cost_of_an_ordered_effect,
    an_effect_that_commits_late_does_not_wait_for_a_backlog,
);
on_stores!([sqlite]: the_log_shrinks_after_a_long_reader);

async fn a_page_is_bounded_in_bytes_and_the_list_is_whole(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    for number in 0..20 {
        let effect = json!({ "type": "idle", "event_id": number, "payload": "x".repeat(1_000_000) });
        assert_eq!(Answer::to(post(node.url("admin", "/v1/effects")).json(&effect)).await.status, 201);
    }
    for order in ["oldest", "newest"] {
        let (mut ids, mut after) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page = Answer::to(get(
                node.url("admin", &format!("/v1/effects?limit=1000&order={order}&after={cursor}"))
            ))
            .await;
            assert!(page.body.len() < 10_000_000, "{}", page.body.len());
            let page = page.json();
            ids.extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|effect| effect["event_id"].as_str().unwrap().parse::<u32>().unwrap()),
            );
            after = page["next"].as_str().map(str::to_owned);
        }
        if order == "newest" {
            ids.reverse();
        }
        assert_eq!(ids, Vec::from_iter(0..20));
    }
    assert_eq!(
        world.order(&["effects", "cancel", "--state", "pending"]).await.json()["done"]
            .as_array()
            .unwrap()
            .len(),
        20
    );
}

async fn count(db: &mut PgConnection, sql: &'static str) -> i64 {
    sqlx::query_scalar(sql).fetch_one(db).await.unwrap()
}

async fn one_transaction_takes_twenty_thousand_ordering_keys(world: World) {
    world.configure(CONFIG);
    world.json(&["migrate"]).await;
    let enqueue = "BEGIN; SELECT onceward.enqueue('it', n::text, '{}', '', n::text) FROM generate_series(1, 20000) AS n";
    let mut db = execute(&world.database, enqueue).await;
    // This server has room for more locks than a default one, so they are counted.
    assert!(count(&mut db, "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()").await < 100);
    db.execute("COMMIT").await.unwrap();
    assert_eq!(count(&mut db, "SELECT count(*) FROM onceward.effects").await, 20_000);
    assert_eq!(count(&mut db, "SELECT count(*) FROM onceward.ordering_locks").await, 0);
}

async fn an_ordering_key_is_held_until_the_commit(world: World) {
    world.configure(CONFIG);
    world.json(&["migrate"]).await;
    for (round, start) in
        ["BEGIN", "BEGIN ISOLATION LEVEL SERIALIZABLE", "BEGIN; SET CONSTRAINTS ALL IMMEDIATE"]
            .iter()
            .enumerate()
    {
        let enqueue =
            |id: &str| format!("{start}; SELECT onceward.enqueue('it', '{round}{id}', '{{}}', '', 'ana')");
        let mut first = execute(&world.database, &enqueue("a")).await;
        let second = format!("{}; COMMIT", enqueue("b"));
        let committing = async {
            let mut observer = PgConnection::connect(&world.database).await.unwrap();
            let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
            eventually("the second waits", async || (count(&mut observer, waiting).await == 1).then_some(()))
                .await;
            first.execute("COMMIT").await.unwrap();
        };
        tokio::join!(execute(&world.database, &second), committing);
    }
}

/// Rows read from the queue and scans of it, once every other connection has ended and so reported its work.
async fn work_on_the_queue(world: &World) -> (i64, i64) {
    let mut db = PgConnection::connect(&world.database).await.unwrap();
    let clients = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'";
    eventually("the connections have ended", async || (count(&mut db, clients).await == 1).then_some(()))
        .await;
    let work = "SELECT seq_tup_read + idx_tup_fetch, seq_scan + idx_scan FROM pg_stat_user_tables WHERE relname = 'effect_queue'";
    sqlx::query_as(work).fetch_one(&mut db).await.unwrap()
}

async fn a_long_list_reads_each_effect_a_few_times(world: World) {
    world.configure(CONFIG);
    world.json(&["migrate"]).await;
    let fill = "ALTER TABLE onceward.effect_queue SET (autovacuum_enabled = false);
        SELECT onceward.enqueue('it', n::text, '{}') FROM generate_series(1, 10000) AS n;
        UPDATE onceward.effect_queue SET state = 'failed', due_at = NULL";
    execute(&world.database, fill).await.close().await.unwrap();
    let (before, _) = work_on_the_queue(&world).await;
    assert_eq!(world.json(&["effects", "list", "--state", "failed"]).await.as_array().unwrap().len(), 10_000);
    let read = work_on_the_queue(&world).await.0 - before;
    assert!(read < 30_000, "{read}");
}

async fn many_types_add_nothing_to_the_cost_of_an_ordered_effect(world: World) {
    let others =
        String::from_iter((0..100).map(|number| format!("[effects.other{number}]\nprovider = 'it'\n")));
    world.configure(&format!("{CONFIG}{others}"));
    world.json(&["migrate"]).await;
    let fill = "SELECT onceward.enqueue('it', n::text, '{}', '', 'ana') FROM generate_series(1, 100) AS n";
    execute(&world.database, fill).await.close().await.unwrap();
    let node = world.serve().await;
    world.sandbox.wait_for("journal", 100).await;
    node.kill().await;
    let (_, scans) = work_on_the_queue(&world).await;
    assert!(scans < 100 * 50, "{scans}");
}

async fn an_effect_that_commits_late_does_not_wait_for_a_backlog(world: World) {
    world.configure(&CONFIG.replace("[providers.it]", "[providers.it]\nconcurrency = 1"));
    world.json(&["migrate"]).await;
    let mut late = execute(&world.database, "BEGIN; SELECT onceward.enqueue('it', 'late', '{}')").await;
    let fill = "SELECT onceward.enqueue('it', n::text, '{}') FROM generate_series(1, 20000) AS n";
    let mut db = execute(&world.database, fill).await;
    let _node = world.serve().await;
    world.sandbox.wait_for("journal", 10).await;
    late.execute("COMMIT").await.unwrap();

    let sent = "SELECT count(*) FROM onceward.effects WHERE event_id = 'late' AND state = 'succeeded'";
    eventually("the late effect is sent", async || (count(&mut db, sent).await == 1).then_some(())).await;
    assert!(count(&mut db, "SELECT count(*) FROM onceward.effect_results").await < 10_000);
}

async fn the_log_shrinks_after_a_long_reader(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let mut reader = sqlx::SqliteConnection::connect(&world.database).await.unwrap();
    reader.execute("BEGIN; SELECT count(*) FROM onceward_effect_keys").await.unwrap();
    let log_size = || std::fs::metadata(world.folder.path().join("onceward.db-wal")).unwrap().len();
    for number in 0..70 {
        let effect = json!({ "type": "idle", "event_id": number, "payload": "x".repeat(1_000_000) });
        assert_eq!(Answer::to(post(node.url("admin", "/v1/effects")).json(&effect)).await.status, 201);
    }
    assert!(log_size() > 70_000_000);
    reader.execute("COMMIT").await.unwrap();
    // A write that comes first cuts the log only to its limit.
    eventually("the log shrinks", async || (log_size() <= 64 << 20).then_some(())).await;
}

//! What operators read must not cost more as history grows. Work is counted, not timed.

use sqlx::{Connection, Executor, PgConnection};

use super::*;
use crate::support::on_stores;

on_stores!([postgres]: no_page_scans_history);

const STORED: i64 = 50_000;

async fn no_page_scans_history(world: World) {
    world.configure(CONFIG);
    world.json(&["migrate"]).await;
    let mut db = PgConnection::connect(&world.database).await.unwrap();
    let history =
        "INSERT INTO onceward.effect_keys (created_at, key, type, event_id, recipient, payload_digest)
        SELECT 0, 'coupon:old' || n, 'coupon', 'old' || n, '', '' FROM generate_series(1, $1) AS n";
    sqlx::query(history).bind(STORED).execute(&mut db).await.unwrap();
    db.execute(
        "INSERT INTO onceward.effect_results (id, generation, attempts, finished_at, forced, cleared, type, state)
         SELECT id, 1, 1, 0, false, true, type, 'succeeded' FROM onceward.effect_keys; ANALYZE",
    )
    .await
    .unwrap();
    db.close().await.unwrap();

    let node = world.serve().await;
    make_trouble(&world, &node).await;
    for path in [
        "/metrics",
        "/v1/status",
        "/v1/history",
        "/v1/search?q=old7",
        "/v1/effects?state=unknown",
        "/v1/effects?order=newest",
        "/v1/effects?state=cancelled&order=newest",
        "/v1/effects/coupon:old7",
        "/v1/audit?order=newest",
    ] {
        // PostgreSQL may change its plan after the fifth use of a statement.
        for _ in 0..8 {
            assert_eq!(read(&node, path).await.status, 200);
        }
    }
    world.json(&["status"]).await;
    node.signal("TERM");
    node.exit_code().await;

    // A connection reports its work when it ends. Filling the tables read each key once.
    let mut db = PgConnection::connect(&world.database).await.unwrap();
    let others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'";
    eventually("the connections have ended", async || {
        (sqlx::query_scalar::<_, i64>(others).fetch_one(&mut db).await.unwrap() == 1).then_some(())
    })
    .await;
    let rows_read = "SELECT sum(seq_tup_read + idx_tup_fetch)::bigint FROM pg_stat_user_tables WHERE relname IN ('effect_keys', 'effect_results')";
    let rows_read: i64 = sqlx::query_scalar(rows_read).fetch_one(&mut db).await.unwrap();
    assert!((STORED..STORED + 5000).contains(&rows_read), "{rows_read}");
}

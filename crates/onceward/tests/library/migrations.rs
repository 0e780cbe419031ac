//! The schema.

use futures_util::future::join_all;
use onceward::{Database, ErrorKind};
use sqlx::{Connection, Executor};

use crate::setup::{self, Empty};

async fn many_can_start_at_once_and_a_newer_schema_is_refused(
    Empty { url, .. }: &Empty,
    upgrade: impl AsyncFn(&str),
) {
    let unmigrated = Database::connect_without_migrating(url).await.unwrap_err();
    assert!(unmigrated.to_string().contains("onceward migrate"), "{unmigrated}");
    for started in join_all((0..8).map(|_| Database::connect(url))).await {
        started.unwrap().close().await;
    }

    upgrade("(1000, 1)").await;
    Database::connect_without_migrating(url).await.expect("a migration that only adds is no obstacle");
    upgrade("(1001, 1001)").await;
    let refused = Database::connect(url).await.unwrap_err();
    assert!(refused.kind() == ErrorKind::Store && refused.to_string().contains("too old"), "{refused}");
}

#[tokio::test]
async fn on_sqlite() {
    let fresh = setup::sqlite().await;
    many_can_start_at_once_and_a_newer_schema_is_refused(&fresh, async |row| {
        let insert = sqlx::AssertSqlSafe(format!("INSERT INTO onceward_migrations VALUES {row}"));
        sqlx::SqliteConnection::connect(&fresh.url).await.unwrap().execute(insert).await.unwrap();
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn on_postgres() {
    let fresh = setup::postgres().await;
    many_can_start_at_once_and_a_newer_schema_is_refused(&fresh, async |row| {
        let insert = sqlx::AssertSqlSafe(format!("INSERT INTO onceward.migrations VALUES {row}"));
        sqlx::PgConnection::connect(&fresh.url).await.unwrap().execute(insert).await.unwrap();
    })
    .await;
}

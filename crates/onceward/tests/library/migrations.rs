//! The schema.

use futures_util::future::join_all;
use onceward::{Database, ErrorKind};

use crate::setup::{self, Empty};

async fn many_can_start_at_once_and_a_newer_schema_is_refused(Empty { url, .. }: &Empty) {
    let upgrade = async |row| {
        setup::execute(url, &format!("INSERT INTO onceward.migrations VALUES {row}")).await.unwrap()
    };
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
    many_can_start_at_once_and_a_newer_schema_is_refused(&setup::sqlite().await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn on_postgres() {
    many_can_start_at_once_and_a_newer_schema_is_refused(&setup::postgres().await).await;
}

#[tokio::test]
#[ignore = "needs MySQL"]
async fn on_mysql() {
    many_can_start_at_once_and_a_newer_schema_is_refused(&setup::mysql().await).await;
}

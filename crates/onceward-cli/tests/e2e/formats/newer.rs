//! What a newer version wrote and this one cannot read is refused, and nothing runs.

use std::path::PathBuf;

use sqlx::{Connection, Executor, PgConnection, SqliteConnection};

use super::fixture::{self, Fixture};
use crate::support::{Store, eventually};

#[tokio::test]
async fn on_sqlite() {
    let answers: [&[u8]; 2] = [b"\x01\x01\x00\xc9\0\0\0", b"\x02\x01\x00\xc9\0\0\0"];
    let fixture = refuses(Store::Sqlite, answers, "503 store_unavailable", "newer version").await;
    let mut db = SqliteConnection::connect(&fixture.world.database).await.unwrap();
    db.execute("INSERT INTO onceward_migrations VALUES (1000, 1000)").await.unwrap();
    refuses_the_schema(&fixture).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn on_postgres() {
    let answers: [&[u8]; 2] = [br"\x010100c9000000", br"\x020100c9000000"];
    let fixture = refuses(Store::Postgres, answers, "503 store_unavailable", "newer version").await;
    let mut db = PgConnection::connect(&fixture.world.database).await.unwrap();
    db.execute("INSERT INTO onceward.migrations VALUES (1000, 1000)").await.unwrap();
    refuses_the_schema(&fixture).await;
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn on_redis() {
    for (old, new, answer, cause) in [
        (r"\x01\x01\x00\xc9", r"\x02\x01\x00\xc9", "503 store_unavailable", "newer version"),
        (
            r#"" "1 "#,
            r#"" "2 "#,
            "503 store_unavailable",
            "record in Redis is damaged or from a newer version",
        ),
        (r"fingerprint\x22:\x2201", r"fingerprint\x22:\x2202", "502 outcome_unknown", "Do not use a new key"),
    ] {
        refuses(Store::Redis, [old, new].map(str::as_bytes), answer, cause).await;
    }
}

fn first_version() -> PathBuf {
    fixture::versions().into_iter().min().unwrap()
}

/// With `new` in place of `old` in the store, a retry gets `expected`, and the answer or the log has `cause`.
async fn refuses(store: Store, [old, new]: [&[u8]; 2], expected: &str, cause: &str) -> Fixture {
    let fixture = Fixture::restore(store, &first_version(), |saved| replaced(&saved, old, new)).await;
    let node = fixture.world.serve().await;
    let answer = fixture.retry(&node, "completed").await;
    assert_eq!(answer.summary(), expected);
    let is_named = || answer.json().to_string().contains(cause) || node.log().contains(cause);
    eventually(&format!("it says {cause:?}"), async || is_named().then_some(())).await;
    node.kill().await;
    assert!(fixture.take_calls().is_empty());
    fixture
}

async fn refuses_the_schema(fixture: &Fixture) {
    for command in ["serve", "migrate", "status"] {
        let refusal = fixture.world.run(&[command]).await;
        assert!(refusal.code == 1 && refusal.stderr.contains("too old for; upgrade it"), "{refusal:?}");
    }
}

fn replaced(mut rest: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut done = Vec::new();
    while let Some(place) = rest.windows(old.len()).position(|window| window == old) {
        done.extend([&rest[..place], new].concat());
        rest = &rest[place + old.len()..];
    }
    assert!(!done.is_empty(), "the store has no {}", old.escape_ascii());
    [&done, rest].concat()
}

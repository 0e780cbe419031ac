//! The ledger. The same tables of cases hold the Rust decisions and the SQL functions to one meaning.

use onceward::ledger::{self, Total};
use onceward::{Database, Entry, ErrorKind};

use crate::support::{Fresh, on_databases};

on_databases!(
    each_change_gets_its_verdict,
    a_balance_never_wraps,
    sixty_four_connections_leave_every_balance_equal_to_its_entries,
    the_database_refuses_to_change_history,
);

#[derive(Clone, Copy, Debug)]
enum Change<'a> {
    Post(&'a str, i64),
    PostDays(&'a str, i64),
    Reverse(&'a str),
    Recompute { run: i64, total: i64 },
}
use Change::{Post, PostDays, Recompute, Reverse};

async fn apply(db: &Database, account: &str, change: Change<'_>) -> onceward::Result<String> {
    let applying = db.transaction(|mut tx| async move {
        let entry = |id, amount| Entry::new("point", id).amount(account, amount);
        Ok(match change {
            Post(id, amount) => ledger::post(&mut tx, entry(id, amount)).await?.to_string(),
            PostDays(id, amount) => ledger::post(&mut tx, entry(id, amount).unit("days")).await?.to_string(),
            Reverse(id) => ledger::reverse(&mut tx, "point", id).await?.to_string(),
            Recompute { run, total } => {
                ledger::recompute(&mut tx, Total::new(account, "bonus", run, total)).await?.to_string()
            }
        })
    });
    applying.await
}

async fn each_change_gets_its_verdict(fresh: Fresh) {
    for (change, verdict, balance) in [
        (Post("a", 100), "posted", 100),
        (Post("a", 100), "duplicate", 100),
        (Post("a", 101), "conflict", 100),
        (PostDays("a", 100), "conflict", 100),
        (PostDays("d", 15), "posted", 100),
        (Post("b", -150), "refused", 100),
        (Post("c", 100), "posted", 200),
        (Post("b", -150), "refused", 200),
        (Reverse("b"), "missing", 200),
        (Reverse("z"), "missing", 200),
        (Post("e", -200), "posted", 0),
        (Reverse("a"), "posted", -100),
        (Reverse("a"), "duplicate", -100),
        (Post("a", 100), "duplicate", -100),
        (Post("f", 30), "posted", -70),
        (Recompute { run: 7, total: 120 }, "posted", 50),
        (Recompute { run: 7, total: 120 }, "unchanged", 50),
        (Recompute { run: 7, total: 121 }, "conflict", 50),
        (Recompute { run: 9, total: 120 }, "unchanged", 50),
        (Recompute { run: 8, total: 500 }, "stale", 50),
        (Recompute { run: 10, total: 20 }, "posted", -50),
    ] {
        assert_eq!(apply(&fresh.db, "ana", change).await.unwrap(), verdict, "{change:?}");
        assert_eq!(fresh.balance("ana").await, balance, "{change:?}");
    }
    let entries = fresh.admin.entries("ana", "points", 0, 100).await.unwrap();
    assert_eq!(
        Vec::from_iter(entries.iter().map(|entry| entry.amount)),
        [100, 100, -200, -100, 30, 120, -100]
    );
    assert_eq!(fresh.admin.balance("ana", "days").await.unwrap(), 15);
}

async fn a_balance_never_wraps(fresh: Fresh) {
    for change in [Post("a", 1), Post("b", -1), Post("c", i64::MAX)] {
        assert_eq!(apply(&fresh.db, "ana", change).await.unwrap(), "posted");
    }
    for change in [Post("d", 1), Reverse("b"), Recompute { run: 1, total: 1 }] {
        assert_eq!(
            apply(&fresh.db, "ana", change).await.unwrap_err().kind(),
            ErrorKind::Invalid,
            "{change:?}"
        );
    }
    assert_eq!(fresh.balance("ana").await, i64::MAX);
}

async fn sixty_four_connections_leave_every_balance_equal_to_its_entries(fresh: Fresh) {
    const ACCOUNTS: [&str; 3] = ["ana", "bo", "chul"];
    let work = async |db: Database| {
        for run in 0..12 {
            let (id, account) = (rand::random_range(0..200).to_string(), ACCOUNTS[rand::random_range(0..3)]);
            let change = match run % 4 {
                0 => Reverse(&id),
                1 => Recompute { run, total: rand::random_range(0..500) },
                _ => Post(&id, rand::random_range(-100..150)),
            };
            while let Err(error) = apply(&db, account, change).await {
                assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
            }
        }
        db.close().await;
    };
    let mut handles = Vec::new();
    for _ in 0..64 {
        handles.push(Database::connect(&fresh.url).await.unwrap());
    }
    futures_util::future::join_all(handles.into_iter().map(work)).await;

    for account in ACCOUNTS {
        let entries = fresh.admin.entries(account, "points", 0, 1000).await.unwrap();
        assert_eq!(
            entries.iter().map(|entry| entry.amount.whole().unwrap()).sum::<i64>(),
            fresh.balance(account).await
        );
        for origin in ["post", "reversal", "recompute"] {
            assert!(entries.iter().any(|entry| entry.origin == origin), "{account} has no {origin}");
        }
    }
}

async fn the_database_refuses_to_change_history(fresh: Fresh) {
    assert_eq!(apply(&fresh.db, "ana", Post("a", 100)).await.unwrap(), "posted");
    let wipe = if fresh.is_sqlite() {
        "REPLACE INTO onceward.entries SELECT * FROM onceward.entries"
    } else {
        "TRUNCATE onceward.entries"
    };
    // On MySQL it is grants that refuse, and a schema's owner has them all.
    let (url, refusal) = match fresh.is_mysql() {
        true => (crate::mysql::user(&fresh.url, "service").await, "denied"),
        false => (fresh.url.clone(), "append-only"),
    };
    for sql in ["UPDATE onceward.entries SET amount = 1", "DELETE FROM onceward.entries", wipe] {
        assert!(crate::setup::execute(&url, sql).await.unwrap_err().to_string().contains(refusal), "{sql}");
    }
    fresh.execute("UPDATE onceward.balances SET balance = 7").await.unwrap();
    let check = fresh.admin.check_balances(None, 10).await.unwrap().remove(0);
    assert_eq!((check.balance, check.sum), (7.into(), 100.into()));
}

//! Deadlocks, timeouts, gaps and snapshots.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use onceward::admin::EventFilter;
use onceward::inbox::{self, Consumer, Delivery, Event, Handled};
use onceward::{ErrorKind, Retry, Tx, ledger, outbox};
use sqlx::{AssertSqlSafe, Connection, Executor, MySql};

use super::{App, on_both};
use crate::support::{self, Fresh};

on_both!(
    when_the_first_of_many_deliveries_rolls_back_one_other_is_processed,
    what_a_handler_writes_after_a_deadlock_does_not_commit,
    a_handler_cannot_commit_its_mark_early,
    no_call_commits_alone_after_a_deadlock_in_the_users_transaction,
    confirm_fails_after_a_deadlock_even_if_a_rival_has_the_mark,
    a_watched_event_is_set_aside_only_if_it_commits_early,
    closing_a_failures_record_blocks_no_other_event,
    a_lock_timeout_keeps_nothing_of_the_call,
    no_call_blocks_an_unrelated_one,
    an_old_snapshot_hides_nothing,
);

const RECEIVE: &str = "START TRANSACTION; CALL onceward_receive('shop', 'e1')";

async fn when_the_first_of_many_deliveries_rolls_back_one_other_is_processed(fresh: Fresh) {
    let consumer = Consumer::builder(&fresh.db, "shop").build(async |_: Tx, _: Event<i64>| Ok(())).unwrap();
    let (mut first, delivery) = (App::connect(&fresh.url).await, Delivery::new("e1", "5"));
    assert_eq!(first.run(RECEIVE).await, "1");
    let rolling_back = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        first.run("ROLLBACK").await
    };
    let (results, _) = tokio::join!(join_all((0..6).map(|_| consumer.handle(&delivery))), rolling_back);
    let results = Vec::from_iter(results.into_iter().map(Result::unwrap));
    assert_eq!(results.iter().filter(|result| **result == Handled::Processed).count(), 1, "{results:?}");
}

/// Makes the transaction that holds row 1, and next asks for row 2, lose a deadlock. InnoDB spares the larger one.
async fn lie_in_wait(fresh: &Fresh) -> tokio::task::JoinHandle<(App, String)> {
    let larger = "START TRANSACTION; INSERT INTO ballast WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) \
        SELECT i FROM n; DELETE FROM pair WHERE id = 2; DELETE FROM pair WHERE id = 1; ROLLBACK";
    App::connect(&fresh.url).await.run_until_blocked(fresh, larger).await
}

const TABLES: &str = "CREATE TABLE pair (id INT PRIMARY KEY); INSERT INTO pair VALUES (1), (2); \
    CREATE TABLE ballast (id INT PRIMARY KEY); CREATE TABLE orders (name TEXT)";
const TAKE_FIRST: &str = "SELECT id FROM pair WHERE id = 1 FOR UPDATE";
const TAKE_SECOND: &str = "SELECT id FROM pair WHERE id = 2 FOR UPDATE";

async fn what_a_handler_writes_after_a_deadlock_does_not_commit(fresh: Fresh) {
    fresh.execute(TABLES).await.unwrap();
    let (fresh, runs) = (Arc::new(fresh), Arc::new(AtomicU32::new(0)));
    let (world, counted) = (Arc::clone(&fresh), Arc::clone(&runs));
    let handler = move |mut tx: Tx<MySql>, _: Event<i64>| {
        let (fresh, runs) = (Arc::clone(&world), Arc::clone(&counted));
        async move {
            runs.fetch_add(1, Ordering::Relaxed);
            tx.execute(TAKE_FIRST).await?;
            let rival = lie_in_wait(&fresh).await;
            assert!(tx.execute(TAKE_SECOND).await.unwrap_err().to_string().contains("Deadlock"));
            // Another delivery goes ahead, so the event has a mark again.
            let (mut rival, _) = rival.await.unwrap();
            assert_eq!(
                rival.run(&format!("{RECEIVE}; INSERT INTO orders VALUES ('rival'); COMMIT")).await,
                "1"
            );
            tx.execute("INSERT INTO orders VALUES ('late')").await?;
            let _ = ledger::post(&mut tx, ledger::Entry::new("point", "e1").credit("ana", 5)).await?;
            Ok::<_, inbox::Error>(())
        }
    };
    let consumer = Consumer::builder(&fresh.db, "shop").build(handler).unwrap();
    assert_eq!(consumer.handle(&Delivery::new("e1", "5")).await.unwrap(), Handled::Duplicate);
    assert_eq!(App::connect(&fresh.url).await.run("SELECT name FROM orders").await, "rival");
    assert_eq!((fresh.balance("ana").await, runs.load(Ordering::Relaxed)), (0, 1));
}

async fn a_handler_cannot_commit_its_mark_early(fresh: Fresh) {
    fresh.execute(TABLES).await.unwrap();
    let handler = async |mut tx: Tx<MySql>, event: Event<String>| {
        tx.execute("INSERT INTO orders VALUES ('before')").await?;
        tx.execute(AssertSqlSafe(event.data().as_str())).await?;
        tx.execute("INSERT INTO orders VALUES ('after')").await?;
        Ok::<_, inbox::Error>(())
    };
    let once = Retry::new(1, Duration::from_millis(1), Duration::from_millis(1));
    let consumer = Consumer::builder(&fresh.db, "shop").retry(once).build(handler).unwrap();
    let mut app = App::connect(&fresh.url).await;
    for commits in ["COMMIT", "BEGIN", "TRUNCATE ballast", "CREATE TABLE IF NOT EXISTS pair (id INT)"] {
        let handled = consumer.handle(&Delivery::new("e1", format!("{commits:?}"))).await.unwrap();
        assert!(matches!(&handled, Handled::Rejected(why) if why.contains("would commit")), "{handled:?}");
        assert_eq!(app.run("SELECT name FROM orders").await, "");
    }
    let harmless = r#""DELETE FROM ballast""#;
    assert_eq!(consumer.handle(&Delivery::new("e1", harmless)).await.unwrap(), Handled::Processed);
    assert_eq!(app.run("SELECT name FROM orders").await, "before after");
}

async fn no_call_commits_alone_after_a_deadlock_in_the_users_transaction(fresh: Fresh) {
    fresh.execute(TABLES).await.unwrap();
    let mut app = App::connect(&fresh.url).await;
    let mut tx = app.0.begin().await.unwrap();
    tx.execute(TAKE_FIRST).await.unwrap();
    let rival = lie_in_wait(&fresh).await;
    assert!(tx.execute(TAKE_SECOND).await.unwrap_err().to_string().contains("Deadlock"));
    rival.await.unwrap();
    let posted = ledger::post(&mut tx, ledger::Entry::new("point", "e1").credit("ana", 5)).await;
    let enqueued = outbox::enqueue(&mut tx, outbox::Effect::new("mail", "e1")).await;
    for error in [posted.unwrap_err(), enqueued.unwrap_err()] {
        assert!(error.to_string().contains("rolled back"), "{error}");
    }
    drop(tx);
    assert_eq!(app.run("SELECT id FROM onceward_entries UNION SELECT id FROM onceward_effects").await, "");
}

async fn confirm_fails_after_a_deadlock_even_if_a_rival_has_the_mark(fresh: Fresh) {
    fresh.execute(TABLES).await.unwrap();
    let mut app = App::connect(&fresh.url).await;
    let confirm = "CALL onceward_confirm('shop', 'e1')";
    assert_eq!(app.run(&format!("SET autocommit = 0; {RECEIVE}; {confirm}; {TAKE_FIRST}")).await, "1 0 1");
    let rival = lie_in_wait(&fresh).await;
    assert!(app.run(TAKE_SECOND).await.starts_with("1213"));
    assert_eq!(rival.await.unwrap().0.run(&format!("{RECEIVE}; COMMIT")).await, "1");
    assert!(app.run(confirm).await.contains("the event is not marked"));
}

async fn a_watched_event_is_set_aside_only_if_it_commits_early(fresh: Fresh) {
    let call = |procedure: &str, id: &str| format!("CALL onceward_{procedure}('shop', '{id}')");
    let begin = |id| format!("SET autocommit = 0; {}; {}", call("receive", id), call("watch", id));
    let (mut app, mut operator) = (App::connect(&fresh.url).await, App::connect(&fresh.url).await);
    let records = "SELECT concat_ws(' ', event_id, state, body) FROM onceward_events_set_aside";
    let whole = format!("{}; {}; {}; COMMIT", begin("e1"), call("confirm", "e1"), call("unwatch", "e1"));
    assert_eq!(app.run(&whole).await, "1 1 0 1");
    assert_eq!(app.run(&format!("{}; ROLLBACK", begin("e2"))).await, "1 1");
    assert_eq!(operator.run(records).await, "");

    let torn = format!("{}; CREATE TABLE scratch (id INT); {}; COMMIT", begin("e3"), call("confirm", "e3"));
    assert_eq!(app.run(&torn).await, "1 1 0");
    drop(app);
    assert_eq!(operator.run(records).await, "e3 rejected ");
    let set_aside = |id| format!("CALL onceward_set_aside('shop', '{id}', 'rejected', 'torn', 'paid')");
    assert_eq!(operator.run(&format!("{}; {}", set_aside("e1"), set_aside("e3"))).await, "0 1");
    assert_eq!(operator.run(&set_aside("e3").replace("paid", "late")).await, "0");
    assert_eq!(operator.run(records).await, "e3 rejected paid");
    let record = fresh.admin.events(&EventFilter::default(), 0, 10).await.unwrap().remove(0);
    assert!(record.reason.starts_with("Partly committed") && record.reason.ends_with("\ntorn"), "{record:?}");

    let handler = async |_: Tx<MySql>, _: Event<String>| Ok::<_, inbox::Error>(());
    let consumer = Consumer::builder(&fresh.db, "shop").build(handler).unwrap();
    let retried =
        consumer.retry_event(record.id, &Delivery::new("e3", "\"paid\""), &support::operator()).await;
    assert_eq!(retried.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(operator.run(records).await, "e3 rejected paid");

    let within = format!("{}; {}; {}", begin("e4"), set_aside("e4"), call("unwatch", "e4"));
    assert!(operator.run(&within).await.contains("roll that back first"));
}

async fn closing_a_failures_record_blocks_no_other_event(fresh: Fresh) {
    let (mut retry, mut other) = (App::connect(&fresh.url).await, App::connect(&fresh.url).await);
    assert_eq!(retry.run("CALL onceward_set_aside('shop', 'e1', 'rejected', 'failed', '')").await, "1");
    assert_eq!(retry.run(&format!("{RECEIVE}; CALL onceward_confirm('shop', 'e1')")).await, "1 1");
    let watch = "SET innodb_lock_wait_timeout = 1; START TRANSACTION; CALL onceward_watch('shop', 'e2')";
    assert_eq!(other.run(watch).await, "1");
}

async fn a_lock_timeout_keeps_nothing_of_the_call(fresh: Fresh) {
    let (mut holder, mut app) = (App::connect(&fresh.url).await, App::connect(&fresh.url).await);
    assert_eq!(holder.run("START TRANSACTION; CALL onceward_post('gift', 'e1', 'ana', 5)").await, "posted");
    // It opens a balance, and then waits for the entry.
    let waiting =
        "SET innodb_lock_wait_timeout = 1; START TRANSACTION; CALL onceward_post('gift', 'e1', 'bo', 5)";
    assert!(app.run(waiting).await.starts_with("1205"));
    assert_eq!(app.run("COMMIT; SELECT count(*) FROM onceward_balances").await, "0");
}

async fn no_call_blocks_an_unrelated_one(fresh: Fresh) {
    let calls = |n: u32| {
        format!(
            "START TRANSACTION; CALL onceward_receive('shop', 'e{n}'); CALL onceward_post('gift', 'e{n}', 'a{n}', 5); \
            CALL onceward_recompute('a{n}', 's', 1, 1); \
            CALL onceward_enqueue_with('mail', 'e{n}', '{{}}', '{{\"ordering_key\": \"a{n}\"}}'); CALL onceward_confirm('shop', 'e{n}')"
        )
    };
    let (mut holder, mut other) = (App::connect(&fresh.url).await, App::connect(&fresh.url).await);
    assert_eq!(holder.run(&format!("{}; COMMIT", calls(5))).await, "1 posted posted created 0");
    // The holder keeps the locks of duplicates and of new calls, on both sides of the other's.
    assert_eq!(holder.run(&calls(5)).await, "0 duplicate unchanged duplicate 0");
    assert_eq!(holder.run(&calls(2).replace("START TRANSACTION;", "")).await, "1 posted posted created 0");
    other.run("SET innodb_lock_wait_timeout = 1").await;
    for n in [1, 3, 6] {
        assert_eq!(other.run(&format!("{}; COMMIT", calls(n))).await, "1 posted posted created 0");
    }
}

async fn an_old_snapshot_hides_nothing(fresh: Fresh) {
    let (mut late, mut early) = (App::connect(&fresh.url).await, App::connect(&fresh.url).await);
    assert_eq!(late.run("START TRANSACTION; SELECT count(*) FROM onceward_entries").await, "0");
    let calls = "CALL onceward_receive('shop', 'e1'); CALL onceward_enqueue('mail', 'e1', '{}'); \
        CALL onceward_post_with('gift', 'e1', 'ana', 10, '{\"expires_at_ms\": 4000000000000}'); \
        CALL onceward_post('spend', 'e1', 'ana', -6); CALL onceward_refund('back', 'e1', 'spend', 'e1', 2); \
        CALL onceward_recompute('ana', 's', 1, 0)";
    assert_eq!(
        early.run(&format!("START TRANSACTION; {calls}; COMMIT")).await,
        "1 created posted posted posted unchanged"
    );
    early.run("CALL onceward_declare_unit('eur', 2)").await;
    assert_eq!(
        late.run("CALL onceward_post_with('pay', 'e1', 'ana', 1.5, '{\"unit\": \"eur\"}')").await,
        "posted"
    );
    assert_eq!(late.run(calls).await, "0 duplicate duplicate duplicate duplicate unchanged");
    let more = "CALL onceward_enqueue('mail', 'e1', '[]'); CALL onceward_post('spend', 'e2', 'ana', -7); \
        CALL onceward_refund('back', 'e2', 'spend', 'e1', 5); CALL onceward_reverse('spend', 'e1'); \
        CALL onceward_transfer('send', 'e1', 'ana', 'bo', 3); CALL onceward_reverse('gift', 'e1'); COMMIT";
    assert_eq!(late.run(more).await, "conflict refused refused posted posted posted");
    assert_eq!(early.run("SELECT concat(account, floor(remaining)) FROM onceward_ledger_lots").await, "bo3");
    assert_eq!((fresh.balance("ana").await, fresh.balance("bo").await), (-3, 3));
}

/// MariaDB 11.6 and later have this setting on.
#[tokio::test]
#[ignore = "needs MariaDB"]
async fn a_conflict_under_mariadbs_snapshot_isolation_is_retried() {
    let fresh = Arc::new(super::open("ONCEWARD_TEST_MARIADB").await);
    fresh.execute("CREATE TABLE total (n INT); INSERT INTO total VALUES (0)").await.unwrap();
    let (world, runs) = (Arc::clone(&fresh), Arc::new(AtomicU32::new(0)));
    let handler = move |mut tx: Tx<MySql>, _: Event<i64>| {
        let (fresh, runs) = (Arc::clone(&world), Arc::clone(&runs));
        async move {
            tx.execute("SET innodb_snapshot_isolation = ON; SELECT * FROM total").await?;
            if runs.fetch_add(1, Ordering::Relaxed) < 10 {
                fresh.execute("UPDATE total SET n = n + 1").await.unwrap();
            }
            tx.execute("UPDATE total SET n = n + 100").await?;
            Ok::<_, inbox::Error>(())
        }
    };
    let consumer = Consumer::builder(&fresh.db, "shop").build(handler).unwrap();
    assert_eq!(consumer.handle(&Delivery::new("e1", "5")).await.unwrap(), Handled::Processed);
    assert_eq!(App::connect(&fresh.url).await.run("SELECT n FROM total").await, "110");
}

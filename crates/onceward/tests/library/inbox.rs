//! The consumer.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use onceward::admin::{EventFilter, EventState};
use onceward::inbox::{ConsumerBuilder, Delivery, Error, Handled};
use onceward::{Consumer, Entry, ErrorKind, Event, Retry, Tx, ledger};
use sqlx::{Executor, MySql, Postgres, Sqlite};

use crate::support::{Fresh, on_databases, operator};

on_databases!(
    racing_copies_run_once_for_each_consumer,
    a_handler_that_swallows_a_sql_error_is_not_taken_for_done,
    a_failing_handler_is_retried_and_then_its_event_is_kept_whole,
    a_windowed_event_that_got_through_cannot_be_retried,
    a_refusal_stands_until_an_operator_retries_it_once,
    a_repeat_after_the_window_is_a_whole_new_event,
    long_ids_that_differ_at_the_end_are_two_events,
);

fn builder(fresh: &Fresh, name: &str) -> ConsumerBuilder {
    Consumer::builder(&fresh.db, name).retry(Retry::new(3, Duration::ZERO, Duration::ZERO))
}

async fn pay(mut tx: Tx, event: Event<i64>) -> Result<(), Error> {
    match ledger::post(&mut tx, Entry::new("point", event.id()).amount("ana", *event.data())).await? {
        ledger::Posted::Refused => Err(Error::refuse("too low")),
        _ => Ok(()),
    }
}

async fn racing_copies_run_once_for_each_consumer(fresh: Fresh) {
    let consumers = ["shop", "app"].map(|name| builder(&fresh, name).prefix(name).build(pay).unwrap());
    let delivery = Delivery::new("1001", "5");
    let results = join_all((0..12).map(|n| consumers[n % 2].handle(&delivery))).await;
    assert_eq!(
        results.into_iter().map(Result::unwrap).filter(|handled| *handled == Handled::Processed).count(),
        2
    );
    assert_eq!(fresh.balance("ana").await, 10);
    assert_eq!(fresh.admin.overview().await.unwrap().duplicate_events["shop"], 5);
}

async fn a_handler_that_swallows_a_sql_error_is_not_taken_for_done(fresh: Fresh) {
    macro_rules! swallowing {
        ($database:ty, $failing:literal) => {
            builder(&fresh, "shop").build(async |mut tx: Tx<$database>, event: Event<i64>| {
                let _ = ledger::post(&mut tx, Entry::new("point", event.id()).credit("ana", 5)).await?;
                assert!(tx.execute($failing).await.is_err());
                Ok(())
            })
        };
    }
    let consumer = if fresh.is_sqlite() {
        // SQLite ends a transaction for only some errors.
        swallowing!(Sqlite, "INSERT OR ROLLBACK INTO onceward_migrations VALUES (1, 1)")
    } else if fresh.is_mysql() {
        // Only a deadlock ends a handler's transaction on MySQL, and `mysql/locking.rs` has one.
        let handled = swallowing!(MySql, "ROLLBACK").unwrap().handle(&Delivery::new("e1", "5")).await;
        return assert_eq!((handled.unwrap(), fresh.balance("ana").await), (Handled::Processed, 5));
    } else {
        swallowing!(Postgres, "SELECT 1 / 0")
    };
    let delivery = Delivery::new("e1", "5");
    let handled = consumer.unwrap().handle(&delivery).await.unwrap();
    assert!(matches!(&handled, Handled::Rejected(why) if why.contains("returned Ok after")), "{handled:?}");
    assert_eq!(fresh.balance("ana").await, 0);
    assert_eq!(
        builder(&fresh, "shop").build(pay).unwrap().handle(&delivery).await.unwrap(),
        Handled::Processed
    );
}

async fn a_failing_handler_is_retried_and_then_its_event_is_kept_whole(fresh: Fresh) {
    let runs = Arc::new(AtomicU32::new(0));
    let counted = Arc::clone(&runs);
    let consumer = builder(&fresh, "shop").build_raw(move |_: Tx, _| {
        counted.fetch_add(1, Ordering::SeqCst);
        async { Err(Error::retry("No Stock")) }
    });
    let delivery = Delivery::new("e1", &b"\xff\0"[..]).header("trace", "t1");
    assert_eq!(consumer.unwrap().handle(&delivery).await.unwrap(), Handled::Rejected("No Stock".into()));
    assert_eq!(runs.load(Ordering::SeqCst), 3);

    let mut filter = EventFilter::default();
    filter.error = Some("%".into());
    assert!(fresh.admin.events(&filter, 0, 10).await.unwrap().is_empty());
    filter.error = Some("stock".into());
    let kept = fresh.admin.event(fresh.admin.events(&filter, 0, 10).await.unwrap()[0].id).await.unwrap();
    assert_eq!((&kept.body[..], kept.headers), (&b"\xff\0"[..], vec![("trace".into(), "t1".into())]));
}

async fn a_refusal_stands_until_an_operator_retries_it_once(fresh: Fresh) {
    let (consumer, by) = (builder(&fresh, "shop").build(pay).unwrap(), operator());
    let debit = Delivery::new("debit", "-5");
    assert_eq!(consumer.handle(&debit).await.unwrap(), Handled::Refused);
    let id = fresh.admin.events(&EventFilter::default(), 0, 10).await.unwrap()[0].id;
    assert_eq!(consumer.retry_event(id, &debit, &by).await.unwrap(), Handled::Refused);
    assert_eq!(fresh.admin.event(id).await.unwrap().record.state, EventState::Refused);

    assert_eq!(consumer.handle(&Delivery::new("top-up", "20")).await.unwrap(), Handled::Processed);
    assert_eq!(consumer.handle(&debit).await.unwrap(), Handled::Refused);
    assert_eq!(consumer.retry_event(id, &debit, &by).await.unwrap(), Handled::Processed);
    assert_eq!(consumer.retry_event(id, &debit, &by).await.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(consumer.handle(&debit).await.unwrap(), Handled::Duplicate);
    assert_eq!(fresh.balance("ana").await, 15);
    let audit = fresh.admin.audit(&Default::default(), 0, 10).await.unwrap();
    assert_eq!(Vec::from_iter(audit.iter().map(|entry| &entry.detail)), ["shop: refused", "shop: processed"]);
}

async fn a_repeat_after_the_window_is_a_whole_new_event(fresh: Fresh) {
    let consumer = builder(&fresh, "shop").window(Duration::from_secs(300)).build(pay).unwrap();
    let delivery = Delivery::new("e1", "5");
    assert_eq!(consumer.handle(&delivery).await.unwrap(), Handled::Processed);
    let age = async |millis: u32| {
        let sql = format!("UPDATE onceward.event_marks SET expires_at = expires_at - {millis}");
        assert_eq!(fresh.execute(&sql).await.unwrap(), 1);
    };
    age(200_000).await;
    assert_eq!(consumer.handle(&delivery).await.unwrap(), Handled::Duplicate);
    age(100_000).await;
    assert_eq!(consumer.handle(&delivery).await.unwrap(), Handled::Processed);
    assert_eq!(fresh.balance("ana").await, 10);

    assert_eq!(
        builder(&fresh, "for-ever").build(pay).unwrap().handle(&delivery).await.unwrap(),
        Handled::Processed
    );
    let expire = "UPDATE onceward.event_marks SET expires_at = 0 WHERE consumer = 'shop'";
    let swept = async {
        while fresh.execute(expire).await.unwrap() > 0 {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), swept).await.expect("the mark was never swept");
    assert_eq!(fresh.execute("UPDATE onceward.event_marks SET refused = refused").await.unwrap(), 1);
}

async fn long_ids_that_differ_at_the_end_are_two_events(fresh: Fresh) {
    let consumer = builder(&fresh, "shop").prefix("shop").build(pay).unwrap();
    for (last, expected) in [(1, Handled::Processed), (2, Handled::Processed), (1, Handled::Duplicate)] {
        let delivery = Delivery::new(format!("{}{last}", "가".repeat(2000)), "5");
        assert_eq!(consumer.handle(&delivery).await.unwrap(), expected);
    }
    assert_eq!(fresh.balance("ana").await, 10);
}

async fn a_windowed_event_that_got_through_cannot_be_retried(fresh: Fresh) {
    let accept = async |_: Tx, _: Event<i64>| Ok(());
    let consumer =
        Consumer::builder(&fresh.db, "shop").window(Duration::from_millis(1)).build(accept).unwrap();
    assert!(matches!(consumer.handle(&Delivery::new("e", "broken")).await.unwrap(), Handled::Rejected(_)));
    let corrected = Delivery::new("e", "1");
    assert_eq!(consumer.handle(&corrected).await.unwrap(), Handled::Processed);
    let refusal = consumer.retry_event(1, &corrected, &operator()).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Refused);
}

//! The audit log, the stored names and the counters.

use std::time::Duration;

use super::harness::{Nodes, on_databases};
use crate::model::operator::Operator;
use crate::model::records::counters::DUPLICATE_EVENTS;
use crate::model::records::{AuditFilter, Names};
use crate::store::engine::Purpose;
use crate::store::operations::Sweep;

on_databases!(
    the_audit_log_keeps_its_order,
    only_one_of_two_racing_nodes_replaces_the_names,
    folding_counters_keeps_their_totals,
    a_session_that_is_dropped_writes_nothing,
);

async fn the_audit_log_keeps_its_order(nodes: Nodes) {
    let by = &Operator::new("mina", "a test").unwrap();
    for (action, detail) in [("effects.retry", "1"), ("ledger.post", "2"), ("effects.retry", "3")] {
        nodes.write(async |db| db.audit(by, action, "sms:a", detail).await).await;
    }
    let mut db = nodes.read().await;
    let backwards =
        AuditFilter { newest_first: true, since: Some(Duration::from_hours(1)), ..AuditFilter::default() };
    for (records, expected) in [
        (db.audit_log(&AuditFilter::default(), 0, 10).await, "123"),
        (db.audit_log(&backwards, 0, 2).await, "32"),
        (db.audit_log(&AuditFilter::on("effects", "sms:a"), 0, 10).await, "13"),
        (db.audit_log(&AuditFilter::on("effect", "sms:a"), 0, 10).await, ""),
        (
            db.audit_log(&AuditFilter { text: Some("A TEST 2".into()), ..AuditFilter::default() }, 0, 10)
                .await,
            "2",
        ),
        (db.recent_actions("effects.retry", "sms:a", 10).await, "31"),
    ] {
        assert_eq!(String::from_iter(records.unwrap().into_iter().map(|record| record.detail)), expected);
    }
}

async fn only_one_of_two_racing_nodes_replaces_the_names(nodes: Nodes) {
    let [none, first, second] = [None, Some("a"), Some("b")]
        .map(|name| Names::from_iter(name.map(|name| ("queue".to_owned(), [name.to_owned()].into()))));
    let racing = nodes.race(
        async |db| db.replace_names(&none, &first).await,
        async |db| db.replace_names(&none, &second).await,
    );
    assert_eq!(racing.await, (true, false));
    assert_eq!(nodes.read().await.names().await.unwrap(), first);
}

async fn folding_counters_keeps_their_totals(nodes: Nodes) {
    for _ in 0..6 {
        nodes.write(async |db| db.receive_one("shop", None, "a").await).await;
    }
    for _ in 0..2 {
        nodes
            .race(
                async |db| db.sweep(Sweep::Counters, 2).await,
                async |db| db.sweep(Sweep::Counters, 2).await,
            )
            .await;
        assert_eq!(nodes.counter(DUPLICATE_EVENTS, "shop").await, 5);
    }
    let minutes = nodes.read().await.counter_minutes(Duration::from_hours(1)).await.unwrap();
    assert_eq!(minutes.iter().map(|(.., total)| total).sum::<i64>(), 5);
}

async fn a_session_that_is_dropped_writes_nothing(nodes: Nodes) {
    for purpose in
        [Purpose::Write, Purpose::Batch, Purpose::BatchWithLockTimeout, Purpose::Handler, Purpose::Short]
    {
        let mut session = nodes.dbs[0].session(purpose).await.unwrap();
        assert!(session.receive_one("shop", None, "a").await.unwrap(), "{purpose:?}");
    }
    nodes.dbs[0].check_writable().await.unwrap();
    assert!(!nodes.read().await.has_marks("shop").await.unwrap());
}

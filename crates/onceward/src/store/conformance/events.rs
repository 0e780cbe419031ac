//! Marks, and the events that are set aside.

use std::time::Duration;

use bytes::Bytes;

use super::harness::{Nodes, on_databases};
use crate::model::intent::Intent;
use crate::model::records::counters::DUPLICATE_EVENTS;
use crate::model::records::{EventFilter, EventState};
use crate::model::token::Token;
use crate::store::operations::{Closing, MarkChange, NewEvent, NewMark, Sweep};

on_databases!(
    each_member_of_a_batch_is_new_once_and_keeps_its_first_intent,
    a_racing_duplicate_waits_for_the_first_delivery,
    a_mark_expires_after_its_window_and_only_then_is_swept,
    only_a_refusal_can_be_forgotten,
    an_event_is_set_aside_once_and_closed_once,
    a_stuck_consumer_is_listed_until_its_process_recovers,
);

const INTENT: Intent = Intent { rules: 1, writes: 2 };

async fn each_member_of_a_batch_is_new_once_and_keeps_its_first_intent(nodes: Nodes) {
    nodes.write(async |db| db.receive_one("shop", None, "old").await).await;
    let marks = [("b", Some(INTENT)), ("old", Some(INTENT)), ("a", None), ("b", None)]
        .map(|(event_id, intent)| NewMark { event_id, intent });
    assert_eq!(
        nodes.write(async |db| db.receive("shop", None, &marks).await).await,
        [true, false, true, false]
    );
    assert!(nodes.write(async |db| db.receive_one("other", None, "b").await).await);

    let stored = nodes.read().await.marks("shop", &["b", "old", "missing"]).await.unwrap();
    assert_eq!((stored.len(), stored["b"].intent, stored["old"].intent), (2, Some(INTENT), None));
    assert_eq!(nodes.counter(DUPLICATE_EVENTS, "shop").await, 2);
    assert_eq!(nodes.read().await.arrivals("b", 10).await.unwrap().len(), 2);
}

async fn a_racing_duplicate_waits_for_the_first_delivery(nodes: Nodes) {
    let is_new = nodes.race(
        async |db| db.receive_one("shop", None, "a").await,
        async |db| db.receive_one("shop", None, "a").await,
    );
    assert_eq!(is_new.await, (true, false));
}

async fn a_mark_expires_after_its_window_and_only_then_is_swept(nodes: Nodes) {
    let receive = async |id, millis: Option<u64>| {
        nodes.write(async |db| db.receive_one("shop", millis.map(Duration::from_millis), id).await).await
    };
    for (id, window) in [("again", Some(1)), ("swept", Some(1)), ("long", Some(600_000)), ("for ever", None)]
    {
        assert!(receive(id, window).await);
    }
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert!(receive("again", None).await);
    nodes.write(async |db| db.sweep(Sweep::Marks, 10).await).await;
    let kept = nodes.read().await.marks("shop", &["again", "swept", "long", "for ever"]).await.unwrap();
    assert!(kept.len() == 3 && !kept.contains_key("swept"));
    assert!(!receive("long", None).await);
}

async fn only_a_refusal_can_be_forgotten(nodes: Nodes) {
    let mark_after = async |change| {
        nodes.write(async |db| db.change_mark("shop", "a", change).await).await;
        nodes.read().await.mark("shop", "a").await.unwrap().map(|mark| (mark.intent, mark.refused))
    };
    nodes.write(async |db| db.receive_one("shop", None, "a").await).await;
    assert_eq!(mark_after(MarkChange::ForgetRefusal).await, Some((None, false)));
    assert_eq!(mark_after(MarkChange::SetIntent(INTENT)).await, Some((Some(INTENT), false)));
    assert_eq!(mark_after(MarkChange::Refuse).await, Some((Some(INTENT), true)));
    assert!(nodes.read().await.has_marks("shop").await.unwrap());
    assert_eq!(mark_after(MarkChange::ForgetRefusal).await, None);
    assert!(!nodes.read().await.has_marks("shop").await.unwrap());
}

async fn an_event_is_set_aside_once_and_closed_once(nodes: Nodes) {
    let (consumer, body, headers) =
        ("shop", &Bytes::from_static(b"\0\xff"), &[("a".to_owned(), "é".to_owned())]);
    let set_aside = async |reopens| {
        let state = EventState::Rejected;
        let event = NewEvent {
            consumer,
            event_id: Some("a"),
            state,
            reason: "Bad",
            headers,
            body,
            intent: None,
            reopens,
        };
        nodes.write(async |db| db.set_aside(&event).await).await;
        let filter = EventFilter { error: Some("bAD".to_owned()), ..EventFilter::default() };
        nodes.read().await.events(&filter, 0, 10).await.unwrap()
    };
    let close = async |closing| nodes.write(async |db| db.close_set_aside(closing).await).await;
    set_aside(true).await;
    let [waiting] = &set_aside(true).await[..] else { panic!("it does not have exactly one record") };
    let (record, kept) = (waiting.id, nodes.read().await.event(waiting.id).await.unwrap());
    assert_eq!((waiting.deliveries, &kept.body, &kept.headers[..]), (2, body, &headers[..]));
    assert_eq!(nodes.read().await.set_aside_counts().await.unwrap(), [("rejected".to_owned(), 1)]);

    assert!(!close(Closing::Retried { record, consumer: "other" }).await);
    let superseded = Closing::Superseded { consumer, event_id: "a", body };
    for closing in [Closing::Dismissed { record }, Closing::Retried { record, consumer }, superseded] {
        assert!(close(closing).await && !close(closing).await, "{closing:?}");
        assert_eq!((set_aside(false).await.len(), set_aside(true).await.len()), (0, 1));
    }
}

async fn a_stuck_consumer_is_listed_until_its_process_recovers(nodes: Nodes) {
    for (process, reason, listed) in [(1, Some("down"), 1), (2, Some("down"), 1), (1, None, 1), (2, None, 0)]
    {
        nodes.write(async |db| db.report_stuck(Token(process), "shop", reason).await).await;
        assert_eq!(nodes.read().await.stuck_consumers().await.unwrap().len(), listed);
    }
}

//! Planned consumers, whose events share commits.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use onceward::admin::{EffectFilter, EventFilter, EventState};
use onceward::inbox::{ConsumerBuilder, Delivery, Error, Handled, Plan};
use onceward::outbox::{self, Enqueued};
use onceward::{Consumer, Effect, Entry, Event, Retry, ledger};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::support::{Fresh, on_databases};

on_databases!(
    a_run_ends_as_its_events_would_have_one_at_a_time,
    a_run_is_one_commit_that_keeps_its_order_and_its_delays,
    overdrafts_and_conflicts_do_not_split_a_run,
    only_a_rejected_event_leaves_its_run,
    copies_of_a_rejected_event_leave_their_run_together,
    large_bodies_shorten_a_run,
    what_a_run_wrote_is_known_to_other_callers,
    racing_runs_in_opposite_orders_handle_each_event_once,
    a_window_is_honoured,
    only_what_an_event_would_do_under_the_same_rules_makes_a_conflict,
    two_writes_with_one_key_reject_their_event,
);

fn builder(fresh: &Fresh) -> ConsumerBuilder {
    Consumer::builder(&fresh.db, "shop").retry(Retry::new(1, Duration::ZERO, Duration::ZERO))
}

fn receipt(event_id: &str, member: &str) -> Effect {
    Effect::new("receipt", event_id).json(&json!({ "to": member, "n": 1.0 })).unwrap().ordering_key(member)
}

fn plan(event: Event<bytes::Bytes>) -> Result<Plan, Error> {
    let (member, amount): (String, i64) = serde_json::from_slice(event.data()).map_err(Error::reject)?;
    let entry = Entry::new("point", event.id()).amount(&member, amount);
    Ok(Plan::default().post(entry).enqueue(receipt(event.id(), &member)))
}

fn paying(id: impl ToString, member: &str, amount: i64) -> Delivery {
    Delivery::new(id.to_string(), json!([member, amount]).to_string())
}

async fn handle_all(consumer: &Consumer, deliveries: &[Delivery]) -> Vec<Handled> {
    let mut handled = Vec::new();
    while handled.len() < deliveries.len() {
        handled.extend(consumer.handle_some(&deliveries[handled.len()..]).await.unwrap());
    }
    handled
}

async fn effects(fresh: &Fresh) -> Vec<onceward::admin::EffectRecord> {
    fresh.admin.effects(&EffectFilter::default(), 0, 1000).await.unwrap()
}

async fn a_run_ends_as_its_events_would_have_one_at_a_time(fresh: Fresh) {
    let consumer = builder(&fresh).build_planned(plan).unwrap();
    let mut random = StdRng::seed_from_u64(8);
    let (mut balances, mut seen, mut receipts) = ([0; 3], HashMap::<_, (_, (usize, i64))>::new(), Vec::new());
    for _ in 0..40 {
        let (mut run, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..random.random_range(1..12) {
            let id = random.random_range(0..300);
            let other = (random.random_range(0..3), random.random_range(-9..10));
            let first = seen.get(&id).map(|&(_, first)| first);
            let (member, amount) = first.filter(|_| random.random_ratio(3, 4)).unwrap_or(other);
            let is_garbage = random.random_ratio(1, 30);
            let garbage = || Delivery::new(id.to_string(), "{");
            run.push(if is_garbage { garbage() } else { paying(id, &member.to_string(), amount) });
            expected.push(match seen.get(&id) {
                Some(&(again, first)) if !is_garbage && first == (member, amount) => again,
                Some(_) => "Conflict",
                None if is_garbage => "Rejected",
                None if balances[member] + amount < 0 => {
                    seen.entry(id).or_insert(("Refused", (member, amount))).0
                }
                None => {
                    balances[member] += amount;
                    seen.insert(id, ("Duplicate", (member, amount)));
                    receipts.push(id.to_string());
                    "Processed"
                }
            });
        }
        let handled = handle_all(&consumer, &run).await;
        let names = Vec::from_iter(handled.iter().map(|handled| format!("{handled:?}")));
        assert!(
            names.iter().zip(&expected).all(|(name, word)| name.starts_with(word)),
            "{names:?} {expected:?}"
        );
    }
    assert!(seen.values().any(|(again, _)| *again == "Refused"));
    for (member, balance) in balances.into_iter().enumerate() {
        assert_eq!(fresh.balance(&member.to_string()).await, balance);
    }
    assert!(effects(&fresh).await.into_iter().map(|effect| effect.event_id).eq(receipts));
}

async fn a_run_is_one_commit_that_keeps_its_order_and_its_delays(fresh: Fresh) {
    let later = |event: Event<_>| {
        Ok(Plan::default().enqueue(receipt(event.id(), "ana").delay(Duration::from_secs(3600))))
    };
    let consumer = builder(&fresh).build_planned(later).unwrap();
    let run = Vec::from_iter((0..300).rev().map(|id| paying(id, "ana", 1)));
    assert_eq!(consumer.handle_some(&run).await.unwrap(), vec![Handled::Processed; 256]);

    let effects = effects(&fresh).await;
    assert!(effects.iter().map(|effect| effect.event_id.parse::<i32>().unwrap()).eq((44..300).rev()));
    assert!(
        effects.iter().all(|effect| effect.due_at >= Some(effect.created_at + Duration::from_secs(3600)))
    );
    if fresh.url.starts_with("postgres") {
        let transactions = "SELECT DISTINCT xmin::text FROM onceward.effect_keys";
        assert_eq!(fresh.execute(transactions).await.unwrap(), 1);
    }
}

/// A consumer of `plan`, and how often it has planned an event. An event that leaves its batch is planned again.
fn counting(fresh: &Fresh) -> (Consumer, Arc<AtomicUsize>) {
    let plans = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&plans);
    let consumer = builder(fresh).build_planned(move |event| {
        counted.fetch_add(1, Ordering::Relaxed);
        plan(event)
    });
    (consumer.unwrap(), plans)
}

async fn overdrafts_and_conflicts_do_not_split_a_run(fresh: Fresh) {
    let (consumer, plans) = counting(&fresh);
    let run = [("a", 5), ("b", -9), ("b", -9), ("a", 7), ("c", 9), ("d", -9)]
        .map(|(id, amount)| paying(id, "ana", amount));
    let handled = consumer.handle_some(&run).await.unwrap();
    assert!(handled.iter().map(Handled::as_str).eq([
        "processed",
        "refused",
        "refused",
        "conflict",
        "processed",
        "processed"
    ]));
    assert_eq!((plans.load(Ordering::Relaxed), fresh.balance("ana").await), (run.len(), 5));
    assert!(effects(&fresh).await.iter().map(|effect| &effect.event_id).eq(["a", "c", "d"]));

    let kept = fresh.admin.events(&EventFilter::default(), 0, 10).await.unwrap();
    assert!(kept.iter().map(|event| event.state).eq([EventState::Refused, EventState::Conflict]));
    assert_eq!(kept[0].reason, "entry point: the balance is too low");
    handle_all(&consumer, &[paying("e", "ana", 4)]).await;
    let retried = consumer.retry_event(kept[0].id, &run[1], &crate::support::operator()).await.unwrap();
    assert_eq!((retried, fresh.balance("ana").await), (Handled::Processed, 0));
}

async fn only_a_rejected_event_leaves_its_run(fresh: Fresh) {
    let (consumer, plans) = counting(&fresh);
    outbox::enqueue_alone(&fresh.db, receipt("30", "someone else")).await.unwrap();
    let run = Vec::from_iter((0..100).map(|id| paying(id, "ana", 1)));
    let other_run = [paying("other", "bo", 1)];
    let (handled, other) = tokio::join!(handle_all(&consumer, &run), handle_all(&consumer, &other_run));
    assert!(handled.iter().enumerate().all(|(id, handled)| (*handled == Handled::Processed) == (id != 30)));
    assert_eq!((other, fresh.balance("ana").await), (vec![Handled::Processed], 99));
    // Taking them all one at a time would plan each three times.
    assert!(plans.load(Ordering::Relaxed) < 2 * run.len() + 10);
}

async fn copies_of_a_rejected_event_leave_their_run_together(fresh: Fresh) {
    let (consumer, plans) = counting(&fresh);
    let first = Entry::new("point", "a").amount("ana", 1);
    let posted = fresh.db.transaction(async |mut tx| ledger::post(&mut tx, first).await).await;
    assert_eq!(posted.unwrap(), ledger::Posted::Posted);

    let handled = handle_all(&consumer, &vec![paying("a", "ana", 2); 50]).await;
    assert!(handled.iter().map(Handled::as_str).eq(["rejected"; 50]));
    // Once in the batch, and twice alone: for its mark and for its writes.
    assert_eq!(plans.load(Ordering::Relaxed), 3 * 50);
}

async fn large_bodies_shorten_a_run(fresh: Fresh) {
    let consumer = builder(&fresh).build_planned(plan).unwrap();
    let body = format!(r#"["ana", -1{}]"#, " ".repeat(1 << 20));
    let run = Vec::from_iter((0..20).map(|id| Delivery::new(id.to_string(), body.clone())));
    assert_eq!(consumer.handle_some(&run).await.unwrap(), vec![Handled::Refused; 8]);
}

async fn what_a_run_wrote_is_known_to_other_callers(fresh: Fresh) {
    let consumer = builder(&fresh).build_planned(plan).unwrap();
    handle_all(&consumer, &[paying("a", "ana", 5), paying("a", "ana", 5), paying("b", "ana", 1)]).await;
    assert_eq!(fresh.admin.overview().await.unwrap().duplicate_events["shop"], 1);
    let again = fresh.db.transaction(async |mut tx| {
        outbox::enqueue(&mut tx, receipt("c", "someone else")).await?;
        let posted = ledger::post(&mut tx, Entry::new("point", "a").credit("ana", 5)).await?;
        Ok::<_, onceward::Error>((posted, outbox::enqueue(&mut tx, receipt("a", "ana")).await?))
    });
    assert_eq!(again.await.unwrap(), (ledger::Posted::Duplicate, Enqueued::Duplicate));

    let handled = handle_all(&consumer, &[paying("c", "ana", 10), paying("d", "ana", 100)]).await;
    assert!(
        matches!(&handled[..], [Handled::Rejected(why), Handled::Processed] if why.contains("another payload"))
    );
    assert_eq!(fresh.balance("ana").await, 106);
}

async fn racing_runs_in_opposite_orders_handle_each_event_once(fresh: Fresh) {
    let forwards = Vec::from_iter((0..200).map(|id| paying(id, &format!("m{}", id % 7), 1)));
    let backwards = Vec::from_iter(forwards.iter().rev().cloned());
    let nodes = [(); 2].map(|()| builder(&fresh).build_planned(plan).unwrap());
    let racing = nodes.iter().flat_map(|node| [handle_all(node, &forwards), handle_all(node, &backwards)]);
    let handled = join_all(racing).await.concat();
    assert_eq!(handled.iter().filter(|handled| **handled == Handled::Processed).count(), 200);
    assert_eq!((fresh.balance("m0").await, effects(&fresh).await.len()), (29, 200));
}

async fn a_window_is_honoured(fresh: Fresh) {
    let brief = builder(&fresh).window(Duration::from_millis(1)).build_planned(plan).unwrap();
    let for_ever = builder(&fresh).build_planned(plan).unwrap();
    for consumer in [&brief, &brief, &for_ever] {
        assert_eq!(consumer.handle(&paying("a", "ana", 1)).await.unwrap(), Handled::Processed);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    assert_eq!(for_ever.handle(&paying("a", "ana", 1)).await.unwrap(), Handled::Duplicate);
    assert_eq!(fresh.balance("ana").await, 3);
}

async fn only_what_an_event_would_do_under_the_same_rules_makes_a_conflict(fresh: Fresh) {
    let stamped = |event: Event<bytes::Bytes>| {
        let (amount, tries): (i64, i64) = serde_json::from_slice(event.data())?;
        let effect = Effect::new("receipt", event.id()).json(&[amount, tries])?;
        Ok(Plan::default().enqueue_compared_by(effect, &amount)?)
    };
    let consumer = builder(&fresh).rules("1").build_planned(stamped).unwrap();
    let run = ["[5, 1]", "[5, 2]", "[700, 1]", "[700, 2]"].map(|body| Delivery::new("1001", body));
    let expected = [Handled::Processed, Handled::Duplicate, Handled::Conflict, Handled::Conflict];
    assert_eq!(handle_all(&consumer, &run).await, expected);
    let kept = fresh.admin.events(&EventFilter::default(), 0, 10).await.unwrap();
    assert!(
        matches!(&kept[..], [one] if one.state == EventState::Conflict && one.deliveries == 2),
        "{kept:?}"
    );

    let changed = builder(&fresh).rules("2").build_planned(stamped).unwrap();
    assert_eq!(changed.handle(&run[2]).await.unwrap(), Handled::Duplicate);
    assert_eq!(effects(&fresh).await.len(), 1);
}

async fn two_writes_with_one_key_reject_their_event(fresh: Fresh) {
    let twice = |event: Event<bytes::Bytes>| {
        let (entry, effect) = (Entry::new("point", event.id()).credit("ana", 1), receipt(event.id(), "ana"));
        Ok(match event.id() {
            "entries" => Plan::default().post(entry.clone()).post(entry),
            _ => Plan::default().enqueue(effect.clone()).enqueue(effect),
        })
    };
    let consumer = builder(&fresh).build_planned(twice).unwrap();
    for id in ["entries", "effects"] {
        let handled = consumer.handle(&Delivery::new(id, "{}")).await.unwrap();
        assert!(matches!(&handled, Handled::Rejected(why) if why.contains("twice")), "{handled:?}");
    }
    assert_eq!((fresh.balance("ana").await, effects(&fresh).await.len()), (0, 0));
}

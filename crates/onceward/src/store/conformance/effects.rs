//! The outbox.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::harness::{Nodes, Place, on_databases};
use crate::error::Result;
use crate::model::effect::EffectState::{self, Cancelled, Pending, Sending, Succeeded};
use crate::model::effect::Enqueued::{Conflict, Created, Duplicate};
use crate::model::effect::{Effect, Frozen, Moment, NewEffect, Outcome, Policy, Progress};
use crate::model::records::EffectFilter;
use crate::model::records::counters::{CALLS, DUPLICATE_EFFECTS, SUCCEEDED};
use crate::model::token::Token;
use crate::store::database::Database;
use crate::store::engine::Purpose;
use crate::store::operations::{EffectSelection, LockedEffect, Operations, Reschedule, Sweep};

on_databases!(
    each_member_of_a_batch_gets_its_own_result_and_ids_keep_the_order,
    racing_enqueues_of_one_effect_create_it_once,
    racing_claims_never_share_an_effect,
    a_claim_resumes_after_a_place_among_effects_that_are_due_together,
    an_effect_is_due_after_its_delay_and_not_while_its_provider_is_paused,
    a_success_is_recorded_only_under_its_own_claim,
    closing_an_effect_wakes_the_next_in_order_and_enqueues_its_notice,
    only_the_payloads_of_closed_effects_are_cleared,
    a_type_stays_money_until_an_operator_clears_that,
);

mod with_row_locks {
    use super::*;

    crate::store::conformance::harness::suite! {
        Nodes::open:
        [
            #[ignore = "needs PostgreSQL"] postgres = Some("ONCEWARD_TEST_POSTGRES");
            #[ignore = "needs MySQL"] mysql = Some("ONCEWARD_TEST_MYSQL");
            #[ignore = "needs MariaDB"] mariadb = Some("ONCEWARD_TEST_MARIADB");
        ]
        [a_locked_row_delays_no_work_on_the_others, a_backlog_is_sent_beside_an_enqueue_that_has_not_committed]
    }
}

const HOUR: Duration = Duration::from_hours(1);

fn sms(event_id: &str) -> Effect {
    Effect::new("sms", event_id)
}

async fn enqueue(nodes: &Nodes, effects: impl IntoIterator<Item = Effect>) -> Vec<crate::outbox::Enqueued> {
    let effects: Vec<NewEffect> = effects.into_iter().map(|effect| effect.checked().unwrap()).collect();
    nodes.write(async |db| db.enqueue(&Vec::from_iter(&effects)).await).await
}

async fn lock_due(db: &mut dyn Operations, limit: usize) -> Result<Vec<LockedEffect>> {
    db.lock_effects(EffectSelection::Due { kind: "sms", state: Pending, after: None, limit }).await
}

/// Claims as a worker does, and returns the event ids.
async fn claim(db: &mut dyn Operations, limit: usize) -> Result<Vec<String>> {
    let (policy, now) = (&Policy::default(), db.now().await?);
    let mut due = lock_due(db, limit).await?;
    for LockedEffect { progress, identity, .. } in &mut due {
        let frozen = Frozen { key: identity.key.clone(), request: "request".into(), keyed_at: Some(now) };
        progress.start_send(frozen, Token::random(), HOUR, Moment { policy, now, jitter: 0.0 });
    }
    let ids = due.iter().map(|effect| effect.identity.event_id.clone()).collect();
    db.save_effects(&Vec::from_iter(due.into_iter().map(|effect| (effect, policy)))).await.map(|_| ids)
}

async fn change(
    nodes: &Nodes,
    key: &str,
    policy: &Policy,
    change: impl FnOnce(&mut Progress),
) -> Vec<String> {
    let changing = async |db: &mut dyn Operations| {
        let mut effect = db.lock_effect(key).await?;
        change(&mut effect.progress);
        db.save_effects(&[(effect, policy)]).await
    };
    nodes.write(changing).await
}

async fn listed(nodes: &Nodes, state: Option<EffectState>, newest_first: bool) -> Vec<String> {
    let filter = EffectFilter { state, newest_first, ..EffectFilter::default() };
    nodes
        .read()
        .await
        .effects(&filter, 0, 100)
        .await
        .unwrap()
        .into_iter()
        .map(|effect| effect.event_id)
        .collect()
}

async fn each_member_of_a_batch_gets_its_own_result_and_ids_keep_the_order(nodes: Nodes) {
    let other = |id| sms(id).json("other").unwrap();
    assert_eq!(enqueue(&nodes, [sms("old")]).await, [Created]);
    let batch = [sms("z"), sms("old"), other("old"), sms("a"), sms("z"), other("z"), sms("m")];
    assert_eq!(
        enqueue(&nodes, batch).await,
        [Created, Duplicate, Conflict, Created, Duplicate, Conflict, Created]
    );
    assert_eq!(enqueue(&nodes, [other("a")]).await, [Conflict]);
    assert_eq!(nodes.dbs[1].enqueue_alone(sms("m").checked().unwrap()).await.unwrap(), Duplicate);
    assert_eq!(listed(&nodes, Some(Pending), false).await, ["old", "z", "a", "m"]);
    assert_eq!(listed(&nodes, None, true).await, ["m", "a", "z", "old"]);
    assert_eq!(nodes.counter(DUPLICATE_EFFECTS, "sms").await, 3);
}

async fn racing_enqueues_of_one_effect_create_it_once(nodes: Nodes) {
    let [a, b] = ["a", "b"].map(|id| sms(id).checked().unwrap());
    let racing = nodes.race(async |db| db.enqueue_one(&a).await, async |db| db.enqueue(&[&a, &b]).await);
    assert_eq!(racing.await, (Created, vec![Duplicate, Created]));
}

/// A planner that thinks a table is small would scan it, and wait for every locked row.
async fn a_locked_row_delays_no_work_on_the_others(nodes: Nodes) {
    let policy = &Policy::default();
    for n in 0..13 {
        enqueue(&nodes, [sms(&n.to_string()), sms(&n.to_string())]).await;
    }
    let mut holder = nodes.dbs[1].session(Purpose::Write).await.unwrap();
    holder.lock_effect("sms:12").await.unwrap();
    assert_eq!(holder.enqueue_one(&sms("12").checked().unwrap()).await.unwrap(), Duplicate);

    let cancelling = nodes.write_pooled(async |db| {
        let ids = Vec::from_iter(lock_due(db, 20).await?.iter().map(|effect| effect.identity.id));
        let mut effects = db.lock_effects(EffectSelection::Ids(ids)).await?;
        effects.iter_mut().for_each(|effect| effect.progress.state = Cancelled);
        db.save_effects(&Vec::from_iter(effects.into_iter().map(|effect| (effect, policy)))).await?;
        db.sweep(Sweep::Counters, 100).await
    });
    cancelling.await;
    assert_eq!(listed(&nodes, Some(Pending), false).await, ["12"]);
}

/// A search for a range of ids could wait for the row after its end.
async fn a_backlog_is_sent_beside_an_enqueue_that_has_not_committed(nodes: Nodes) {
    enqueue(&nodes, (0..12).map(|n| sms(&n.to_string()))).await;
    let mut application = nodes.dbs[1].session(Purpose::Write).await.unwrap();
    assert_eq!(application.enqueue_one(&sms("12").checked().unwrap()).await.unwrap(), Created);

    assert_eq!(nodes.write_pooled(async |db| claim(db, 20).await).await.len(), 12);
    let ids = Vec::from_iter(1..=12);
    let claimed = nodes.write(async |db| db.lock_effects(EffectSelection::Ids(ids)).await).await;
    let reporting = nodes.write_pooled(async |db| {
        let claimed = claimed.iter().map(|effect| (effect.identity.id, (&effect.identity, &effect.progress)));
        db.lock_effects(EffectSelection::Applied(BTreeMap::from_iter(claimed))).await
    });
    assert_eq!(reporting.await.len(), 12);
}

async fn a_claim_resumes_after_a_place_among_effects_that_are_due_together(nodes: Nodes) {
    enqueue(&nodes, ["a", "b", "c", "d"].map(sms)).await;
    let after = nodes.write(async |db| Ok(lock_due(db, 2).await?[1].place())).await;
    let selection = EffectSelection::Due { kind: "sms", state: Pending, after, limit: 10 };
    let rest = nodes.write(async |db| db.lock_effects(selection).await).await;
    assert_eq!(Vec::from_iter(rest.iter().map(|effect| &effect.identity.event_id)), ["c", "d"]);
}

async fn racing_claims_never_share_an_effect(nodes: Nodes) {
    enqueue(&nodes, ["a", "b", "c"].map(sms)).await;
    let (first, second) = nodes.race(async |db| claim(db, 2).await, async |db| claim(db, 10).await).await;
    assert!(first.len() == 2 && second.len() == 1 && !first.contains(&second[0]), "{first:?} {second:?}");
    assert_eq!((listed(&nodes, Some(Sending), true).await.len(), nodes.counter(CALLS, "sms").await), (3, 3));
    assert_eq!(nodes.read().await.open_effects().await.unwrap()[0].count, 3);
}

async fn an_effect_is_due_after_its_delay_and_not_while_its_provider_is_paused(nodes: Nodes) {
    let due = async || nodes.write(async |db| lock_due(db, 10).await).await.len();
    nodes.write(async |db| db.register_type("sms", "carrier", &Policy::default()).await).await;
    enqueue(&nodes, [sms("a").delay(HOUR), sms("b").not_before(std::time::SystemTime::now() + HOUR)]).await;
    let [(_, Pending, wait)] = nodes.read().await.next_due().await.unwrap()[..] else {
        panic!("not one pending type")
    };
    assert!(wait > HOUR / 2 && due().await == 0);

    nodes.write(async |db| db.reschedule(Reschedule::Delayed { kind: "sms" }).await).await;
    for (paused, expected) in [(true, 0), (false, 2)] {
        nodes.write(async |db| db.set_paused("carrier", paused).await).await;
        assert_eq!(
            (due().await, nodes.read().await.providers().await.unwrap()[0].paused),
            (expected, paused)
        );
    }
    nodes
        .write(async |db| db.reschedule(Reschedule::LeastTried { kind: "sms", despite_backoff: false }).await)
        .await;
    assert_eq!(nodes.write(async |db| claim(db, 1).await).await, ["b"]);
}

async fn a_success_is_recorded_only_under_its_own_claim(nodes: Nodes) {
    let policy = &Policy::default();
    enqueue(&nodes, ["held", "lost"].map(sms)).await;
    nodes.write(async |db| claim(db, 10).await).await;
    let mut claimed = Vec::new();
    for key in ["sms:held", "sms:lost"] {
        claimed.push(nodes.write(async |db| db.lock_effect(key).await).await);
    }
    change(&nodes, "sms:lost", policy, |progress| progress.token = Some(Token::random())).await;

    let reporting = async |db: &mut dyn Operations| {
        let claimed = claimed.iter().map(|effect| (effect.identity.id, (&effect.identity, &effect.progress)));
        let mut held = db.lock_effects(EffectSelection::Applied(BTreeMap::from_iter(claimed))).await?;
        let (mut effect, now) = (held.remove(0), db.now().await?);
        let call = crate::model::effect::Call { token: Token(0), attempt: 1, generation: 1, started_at: now };
        effect.progress.state = Succeeded;
        effect.attempts.push((call, Outcome::applied().response("done")));
        let identity = Arc::clone(&effect.identity);
        db.save_effects(&[(effect, policy)]).await.map(|_| (identity, held.len()))
    };
    let (identity, others) = nodes.write(reporting).await;
    assert_eq!((&*identity.event_id, others), ("held", 0));
    assert_eq!(listed(&nodes, Some(Sending), false).await, ["lost"]);
    assert_eq!(nodes.read().await.attempts(identity.id).await.unwrap()[0].outcome, "applied");
    assert_eq!(nodes.counter(SUCCEEDED, "sms").await, 1);
}

async fn closing_an_effect_wakes_the_next_in_order_and_enqueues_its_notice(nodes: Nodes) {
    let policy = &Policy { on_finish: Some("notice".to_owned()), ..Policy::default() };
    nodes.write(async |db| db.register_type("sms", "carrier", policy).await).await;
    enqueue(&nodes, ["a", "b"].map(|id| sms(id).ordering_key("ana"))).await;
    let due = nodes.write(async |db| lock_due(db, 10).await).await;
    assert!(due.len() == 2 && due.iter().all(|effect| effect.blocked == (effect.identity.event_id == "b")));

    change(&nodes, "sms:b", policy, |progress| progress.due_at = None).await;
    assert!(nodes.read().await.stranded_ordering_keys(10).await.unwrap().is_empty());
    assert_eq!(change(&nodes, "sms:a", policy, |progress| progress.state = Cancelled).await, ["sms"]);
    assert_eq!(listed(&nodes, Some(Pending), false).await, ["b", "sms:a~1.cancelled"]);
    assert_eq!(listed(&nodes, Some(Cancelled), true).await, ["a"]);

    // As if it had been put to wait just while the one before it closed.
    change(&nodes, "sms:b", policy, |progress| progress.due_at = None).await;
    let stranded = nodes.read().await.stranded_ordering_keys(10).await.unwrap();
    nodes.write(async |db| db.reschedule(Reschedule::FirstInOrder(&stranded)).await).await;
    assert_eq!(nodes.write(async |db| claim(db, 10).await).await, ["b"]);
}

async fn only_the_payloads_of_closed_effects_are_cleared(nodes: Nodes) {
    let policy = &Policy::default();
    enqueue(&nodes, ["open", "closed", "reopened"].map(sms)).await;
    for (key, state) in [("sms:closed", Succeeded), ("sms:reopened", Succeeded), ("sms:reopened", Pending)] {
        change(&nodes, key, policy, |progress| progress.state = state).await;
    }
    for (retention, cleared) in [(HOUR, 0), (Duration::ZERO, 1), (Duration::ZERO, 0)] {
        assert_eq!(nodes.read().await.types_to_clear(retention).await.unwrap().len(), cleared);
        assert_eq!(
            nodes.write(async |db| db.sweep(Sweep::Payloads { kind: "sms", retention }, 10).await).await,
            cleared
        );
    }
    for (key, has_payload) in [("sms:open", true), ("sms:closed", false), ("sms:reopened", true)] {
        assert_eq!(nodes.read().await.effect(key).await.unwrap().payload.is_some(), has_payload);
    }
    assert_eq!(enqueue(&nodes, ["closed", "new"].map(sms)).await, [Duplicate, Created]);
}

async fn a_type_stays_money_until_an_operator_clears_that(nodes: Nodes) {
    let is_money = async || nodes.read().await.policy("pay").await.unwrap().unwrap().money;
    for money in [true, false] {
        nodes
            .write(async |db| db.register_type("pay", "bank", &Policy { money, ..Policy::default() }).await)
            .await;
        assert!(is_money().await);
    }
    assert!(nodes.write(async |db| db.clear_money("pay").await).await && !is_money().await);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_plan_that_was_made_for_an_empty_queue_finds_an_effect_without_the_index_of_due_ones() {
    let place = Place::new(Some("ONCEWARD_TEST_POSTGRES")).await;
    let db = Database::connect(&place.url).await.unwrap();
    db.session(Purpose::Read).await.unwrap().sql().script("VACUUM ANALYZE").await.unwrap();
    let mut session = db.session(Purpose::Batch).await.unwrap();
    session.lock_effects(EffectSelection::Ids(vec![1])).await.unwrap();
    session.reschedule(Reschedule::FirstInOrder(&["ana".to_owned()])).await.unwrap();

    let connection: &mut sqlx::PgConnection =
        (session.operations_mut() as &mut dyn Any).downcast_mut().unwrap();
    let scans = "SELECT pg_stat_get_xact_numscans(name::regclass)
        FROM unnest('{onceward.effects_due, onceward.effect_queue_pkey}'::text[]) AS name";
    let scans: Vec<i64> = sqlx::query_scalar(scans).fetch_all(connection).await.unwrap();
    assert!(scans[0] == 0 && scans[1] > 0, "{scans:?}");
}

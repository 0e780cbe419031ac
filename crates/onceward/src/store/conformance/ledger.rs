//! The ledger.

use std::collections::HashMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::harness::{Nodes, on_databases};
use crate::error::ErrorKind;
use crate::model::ledger::Posted::{Conflict, Duplicate, Posted, Refused};
use crate::model::ledger::{self, Call, Entry, NewEntry, Recomputed, Reversed, Total};
use crate::store::engine::Purpose;
use crate::store::operations::IfMissing::Remember;

on_databases!(
    a_batch_ends_as_its_groups_would_have_one_at_a_time,
    a_refusal_outlasts_a_top_up_unless_it_was_of_a_group,
    a_stopped_group_creates_no_account,
    a_racing_debit_sees_the_balance_that_the_first_one_left,
    a_racing_entry_on_another_account_is_a_conflict,
    a_balance_never_overflows_even_within_a_batch,
    an_entry_may_allow_an_overdraft,
    racing_reversals_undo_an_entry_once,
    a_racing_recompute_starts_from_the_first_ones_total,
    a_search_keeps_its_limit_over_many_types,
);

fn entry(event_id: impl ToString, account: impl ToString, amount: i64) -> NewEntry {
    Entry::new("point", event_id.to_string()).amount(account.to_string(), amount).checked().unwrap()
}

async fn post(nodes: &Nodes, entry: NewEntry) -> ledger::Posted {
    nodes.write(async |db| db.post(&entry).await).await
}

async fn balance(nodes: &Nodes, account: &str) -> i64 {
    nodes.read().await.balance(account, "points").await.unwrap().whole().unwrap()
}

async fn an_entry_may_allow_an_overdraft(nodes: Nodes) {
    let refund = |amount| NewEntry { may_overdraw: true, ..entry("refund", "mina", amount) };
    for (entry, expected) in [
        (refund(-10), Posted),
        (refund(-10), Duplicate),
        (refund(-9), Conflict),
        (entry(1, "mina", -1), Refused),
    ] {
        assert_eq!(post(&nodes, entry).await, expected);
    }
    assert_eq!(balance(&nodes, "mina").await, -10);
}

/// The ledger as it is documented, with a copy of everything to undo a group.
#[derive(Clone, Default)]
struct Reference {
    balances: HashMap<String, i64>,
    entries: HashMap<String, (String, i64)>,
}

impl Reference {
    fn post(&mut self, group: &[NewEntry]) -> Vec<Option<ledger::Posted>> {
        let (before, mut results) = (self.clone(), Vec::new());
        for NewEntry { event_id, call, .. } in group {
            let Call::Post { account, amount } = call else { unreachable!() };
            let amount = amount.whole().unwrap();
            let new = (account.clone(), amount);
            let balance = self.balances.entry(account.clone()).or_default();
            let stop = match self.entries.get(event_id) {
                Some(first) if *first == new => {
                    results.push(Some(Duplicate));
                    continue;
                }
                Some(_) => Conflict,
                None if *balance + amount < 0 => Refused,
                None => {
                    *balance += amount;
                    self.entries.insert(event_id.clone(), new);
                    results.push(Some(Posted));
                    continue;
                }
            };
            *self = before;
            return (0..group.len()).map(|place| (place == results.len()).then_some(stop)).collect();
        }
        results
    }
}

async fn a_batch_ends_as_its_groups_would_have_one_at_a_time(nodes: Nodes) {
    let (mut random, mut reference, mut all) = (StdRng::seed_from_u64(16), Reference::default(), Vec::new());
    for round in 0..30 {
        // Half of a round's ids have come in the round before.
        let mut ids = round * 40..;
        let groups = Vec::from_iter((0..50).map(|_| {
            let size = random.random_range(0..4);
            let entries = ids
                .by_ref()
                .take(size)
                .map(|id| entry(id, random.random_range(0..3), random.random_range(-2..2)));
            Vec::from_iter(entries)
        }));
        let expected = Vec::from_iter(groups.iter().flat_map(|group| reference.post(group)));
        let groups = Vec::from_iter(groups.iter().map(Vec::as_slice));
        assert_eq!(nodes.write(async |db| db.post_groups(&groups).await).await, expected);
        all.extend(expected);
    }
    assert!(
        [None, Some(Posted), Some(Duplicate), Some(Conflict), Some(Refused)]
            .iter()
            .all(|result| all.contains(result))
    );
    let checks = nodes.read().await.balance_checks(None, 10).await.unwrap();
    assert_eq!(checks.len(), 3);
    for check in checks {
        assert_eq!([check.balance, check.sum], [reference.balances[&check.account]; 2]);
    }
}

async fn a_refusal_outlasts_a_top_up_unless_it_was_of_a_group(nodes: Nodes) {
    let (alone, in_group) = ([entry("alone", "ana", -5)], [entry("in a group", "ana", -5)]);
    assert_eq!(nodes.write(async |db| db.post(&alone[0]).await).await, Refused);
    let top_up = [entry("top-up", "ana", 20)];
    let results = nodes.write(async |db| db.post_groups(&[&in_group, &top_up, &alone]).await).await;
    assert_eq!(results, [Some(Refused), Some(Posted), Some(Refused)]);
    assert_eq!(nodes.read().await.entries("ana", "points", 0, 10).await.unwrap().len(), 1);
    assert_eq!(nodes.write(async |db| db.post(&in_group[0]).await).await, Posted);
}

async fn a_stopped_group_creates_no_account(nodes: Nodes) {
    let total = Total::new("dee", "leave", 1, 0);
    assert_eq!(nodes.write(async |db| db.recompute(&total).await).await, Recomputed::Unchanged);
    let stopped = [entry("a", "ana", 5), entry("b", "bo", 5), entry("c", "dee", 5), entry("d", "cy", -5)];
    let results = nodes.write(async |db| db.post_groups(&[&stopped, &[entry("e", "bo", 0)]]).await).await;
    assert_eq!(results, [None, None, None, Some(Refused), Some(Posted)]);
    let checks = nodes.read().await.balance_checks(None, 10).await.unwrap();
    assert_eq!(Vec::from_iter(checks.iter().map(|check| &*check.account)), ["bo", "dee"]);
}

async fn a_racing_debit_sees_the_balance_that_the_first_one_left(nodes: Nodes) {
    assert_eq!(post(&nodes, entry("top-up", "ana", 10)).await, Posted);
    let debits = nodes.race(
        async |db| db.post(&entry("a", "ana", -7)).await,
        async |db| db.post_groups(&[&[entry("b", "ana", -7)], &[entry("c", "ana", -2)]]).await,
    );
    assert_eq!(debits.await, (Posted, vec![Some(Refused), Some(Posted)]));
    assert_eq!(balance(&nodes, "ana").await, 1);
}

async fn a_racing_entry_on_another_account_is_a_conflict(nodes: Nodes) {
    let posts = nodes.race(
        async |db| db.post(&entry("a", "ana", 5)).await,
        async |db| db.post(&entry("a", "bo", 5)).await,
    );
    assert_eq!(posts.await, (Posted, Conflict));
    assert_eq!([balance(&nodes, "ana").await, balance(&nodes, "bo").await], [5, 0]);
}

async fn a_balance_never_overflows_even_within_a_batch(nodes: Nodes) {
    for expected in [Posted, Duplicate] {
        assert_eq!(post(&nodes, entry("a", "ana", i64::MAX)).await, expected);
    }
    let mut session = nodes.dbs[0].session(Purpose::Write).await.unwrap();
    let error = session.post_groups(&[&[entry("b", "ana", 1)], &[entry("c", "ana", -1)]]).await.unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::Invalid, "the balance would not fit in 64 bits")
    );
}

async fn racing_reversals_undo_an_entry_once(nodes: Nodes) {
    assert_eq!(
        [post(&nodes, entry("a", "ana", 5)).await, post(&nodes, entry("b", "ana", -9)).await],
        [Posted, Refused]
    );
    let reversals = nodes.race(
        async |db| db.reverse("point", "a", Remember).await,
        async |db| db.reverse("point", "a", Remember).await,
    );
    assert_eq!(reversals.await, (Reversed::Posted, Reversed::Duplicate));
    for missing in ["b", "c"] {
        assert_eq!(
            nodes.write(async |db| db.reverse("point", missing, Remember).await).await,
            Reversed::Missing
        );
    }
    assert_eq!(nodes.read().await.balances("ana", 10).await.unwrap()[0].balance, 0);
    assert_eq!(nodes.read().await.entries_of_event("a", 10).await.unwrap().len(), 2);
}

async fn a_search_keeps_its_limit_over_many_types(nodes: Nodes) {
    let posting = nodes.write(async |db| {
        for n in 1..=140 {
            assert_eq!(
                db.post(&Entry::new(format!("type-{n}"), "a").credit("ana", n).checked()?).await?,
                Posted
            );
        }
        Ok(())
    });
    posting.await;
    let mut session = nodes.read().await;
    assert_eq!(session.entries_of_event("a", 2).await.unwrap().len(), 2);
    assert_eq!(session.event_ids_between("", "z", 5).await.unwrap(), ["a"]);
}

async fn a_racing_recompute_starts_from_the_first_ones_total(nodes: Nodes) {
    let total = |run, total| Total::new("ana", "leave", run, total);
    let runs = nodes
        .race(async |db| db.recompute(&total(1, 10)).await, async |db| db.recompute(&total(2, 15)).await);
    assert_eq!(runs.await, (Recomputed::Posted, Recomputed::Posted));
    for (again, expected) in [
        (total(1, 3), Recomputed::Stale),
        (total(2, 3), Recomputed::Conflict),
        (total(3, 15), Recomputed::Unchanged),
    ] {
        assert_eq!(nodes.write(async |db| db.recompute(&again).await).await, expected);
    }
    assert_eq!(balance(&nodes, "ana").await, 15);
    assert_eq!(nodes.read().await.ledger_names(None, 10).await.unwrap().len(), 2);
}

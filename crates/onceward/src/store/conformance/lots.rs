//! Expiry, refunds, transfers and early reversals.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::harness::{Nodes, on_databases};
use super::points_model::{Call, Day, Model};
use crate::model::ledger::{Amount, Entry, NewEntry, Posted, Recomputed, Reversed, Total};
use crate::store::engine::Purpose;
use crate::store::operations::IfMissing::Remember;

on_databases!(
    random_calls_end_as_the_model_says,
    cancelling_a_promotion_and_what_it_bought_leaves_the_other_points_as_they_were,
    a_reversal_that_races_its_post_is_not_lost,
    a_debit_that_waits_for_the_lock_cannot_spend_what_expires_meanwhile,
    a_thousand_crossing_transfers_all_commit,
    a_lower_total_takes_from_lots_only_what_is_not_lasting,
    a_unit_has_its_decimal_places_in_every_call,
    a_change_that_fails_half_way_cannot_commit,
    a_check_notices_a_lot_that_was_changed_by_hand,
);

const DAY: Duration = Duration::from_hours(24);

/// Runs the one of two scripts that is for this database.
async fn by_hand(nodes: &Nodes, [with_schema, with_prefix]: [&'static str; 2]) {
    let has_schema = nodes.read().await.sql().script("SELECT 1 FROM onceward.lots").await.is_ok();
    nodes
        .write_pooled(async |db| db.sql().script(if has_schema { with_schema } else { with_prefix }).await)
        .await;
}

async fn post(nodes: &Nodes, entry: Entry) -> Posted {
    let entry = entry.checked().unwrap();
    nodes.write_pooled(async |db| db.post(&entry).await).await
}

async fn balance(nodes: &Nodes, account: &str) -> Amount {
    nodes.read().await.balance(account, "points").await.unwrap()
}

async fn is_sound(nodes: &Nodes) -> bool {
    nodes.read().await.balance_checks(None, 100).await.unwrap().iter().all(|check| check.is_sound())
}

async fn random_calls_end_as_the_model_says(nodes: Nodes) {
    let (mut random, mut model, mut results) = (StdRng::seed_from_u64(21), Model::default(), BTreeSet::new());
    // Noon of the model's yesterday.
    let origin = SystemTime::now() - DAY / 2;
    let mut made = BTreeMap::<u32, Call>::new();
    for step in 0..1200_u32 {
        // Ids come roughly in order, so some are repeats, and some come before the entry that they undo.
        let near = |random: &mut StdRng| (step + random.random_range(0..40)).saturating_sub(30);
        let (id, of, amount) = (near(&mut random), near(&mut random), random.random_range(1..12));
        let [account, other] = [0, random.random_range(1..3)].map({
            let first = random.random_range(0..3_usize);
            move |offset| (first + offset) % 3
        });
        let call = match random.random_range(0..20) {
            0 => {
                model.next_day();
                let shifts = [
                    "UPDATE onceward.balances SET next_expiry = next_expiry - 86400000; \
                     UPDATE onceward.lots SET expires_at = expires_at - 86400000, \
                     owed_until = CASE WHEN owed_until IN (0, 9223372036854775807) THEN owed_until ELSE owed_until - 86400000 END",
                    "UPDATE onceward_balances SET next_expiry = next_expiry - 86400000; \
                     UPDATE onceward_lots SET expires_at = expires_at - 86400000, \
                     owed_until = CASE WHEN owed_until IN (0, 9223372036854775807) THEN owed_until ELSE owed_until - 86400000 END",
                ];
                by_hand(&nodes, shifts).await;
                None
            }
            1 => nodes.write_pooled(async |db| db.expire_accounts(1).await.map(|_| None)).await,
            2..=3 if !model.is_refund(of) => {
                let result =
                    nodes.write_pooled(async |db| db.reverse("point", &of.to_string(), Remember).await).await;
                assert_eq!(result.to_string(), model.reverse(of), "step {step}");
                None
            }
            4..=5 => made.get(&id).copied(),
            6..=10 if of != id => Some(Call::Refund { of, amount: amount / 2 + 1 }),
            11..=12 => Some(Call::Transfer { from: account, to: other, amount }),
            13..=15 => Some(Call::Post { account, amount: -amount }),
            _ => Some(Call::Post { account, amount }),
        };
        if let Some(call) =
            call.filter(|call| !matches!(call, Call::Refund { of, .. } if model.is_refund(*of)))
        {
            let may_expire = matches!(call, Call::Post { amount: 0.., .. } | Call::Refund { .. });
            let days = Some(random.random_range(0..5_u32)).filter(|days| may_expire && *days < 4);
            let entry = [entry_for(id, call, days.map(|days| origin + DAY * days))];
            let mut after = model.clone();
            let expected = after.post(id, call, days.map(|days| model.today + Day::from(days)));
            // A group stores nothing unless it is done.
            let is_group = random.random_bool(0.3);
            let result = match is_group {
                true => nodes.write_pooled(async |db| db.post_groups(&[&entry]).await).await[0].unwrap(),
                false => nodes.write_pooled(async |db| db.post(&entry[0]).await).await,
            };
            assert_eq!(result, expected, "step {step}: {entry:?}");
            if result.is_done() || !is_group {
                model = after;
            }
            made.entry(id).or_insert(call);
            results.insert(result.to_string());
        }
        let mut db = nodes.read().await;
        let mut expiring = [(); 3].map(|()| BTreeMap::<Day, i64>::new());
        for lot in db.lots([None, None], None, 0, 1000).await.unwrap() {
            let days = (SystemTime::from(lot.expires_at) + DAY / 2).duration_since(origin).unwrap().as_secs()
                / DAY.as_secs();
            *expiring[lot.account.parse::<usize>().unwrap()].entry(model.today + days as Day).or_default() +=
                lot.remaining.whole().unwrap();
        }
        for (name, account) in model.accounts.iter().enumerate() {
            assert_eq!(
                db.balance(&name.to_string(), "points").await.unwrap(),
                account.balance(),
                "step {step}: {call:?}"
            );
            assert_eq!(expiring[name], account.expiring(), "step {step}: {call:?}");
        }
    }
    assert_eq!(results.len(), 6, "{results:?}");
    assert_eq!(nodes.read().await.early_reversals(0, 1000).await.unwrap().len(), model.early_reversals.len());
    assert!(is_sound(&nodes).await);
}

fn entry_for(id: u32, call: Call, expires_at: Option<SystemTime>) -> NewEntry {
    let entry = expires_at.into_iter().fold(Entry::new("point", id.to_string()), Entry::expires_at);
    let entry = match call {
        Call::Post { account, amount } => entry.amount(account.to_string(), amount),
        Call::Transfer { from, to, amount } => entry.transfer(from.to_string(), to.to_string(), amount),
        Call::Refund { of, amount } => entry.refund("point", of.to_string(), amount),
    };
    entry.checked().unwrap()
}

async fn cancelling_a_promotion_and_what_it_bought_leaves_the_other_points_as_they_were(nodes: Nodes) {
    let in_days = |days| SystemTime::now() + DAY * days;
    for (name, expiry) in [("ana", None), ("bo", Some(in_days(300)))] {
        let own = expiry.into_iter().fold(Entry::new("earn", name).credit(name, 100), Entry::expires_at);
        let promotion = Entry::new("promotion", name).credit(name, 100).expires_at(in_days(1));
        for entry in [own, promotion, Entry::new("spend", name).debit(name, 100)] {
            assert_eq!(post(&nodes, entry).await, Posted::Posted);
        }
        for kind in ["promotion", "spend"] {
            assert_eq!(
                nodes.write(async |db| db.reverse(kind, name, Remember).await).await,
                Reversed::Posted
            );
        }
        let lots = nodes.read().await.lots([Some(name), None], None, 0, 10).await.unwrap();
        assert_eq!(
            Vec::from_iter(lots.iter().map(|lot| lot.expires_at)),
            Vec::from_iter(expiry.map(crate::Time::from))
        );
        assert_eq!(balance(&nodes, name).await, 100);
    }
}

async fn a_reversal_that_races_its_post_is_not_lost(nodes: Nodes) {
    let credit = |id: &str| Entry::new("point", id).credit("ana", 5).checked().unwrap();
    let early = nodes
        .race(async |db| db.reverse("point", "a", Remember).await, async |db| db.post(&credit("a")).await);
    assert_eq!(early.await, (Reversed::Missing, Posted::Reversed));
    let late = nodes
        .race(async |db| db.post(&credit("b")).await, async |db| db.reverse("point", "b", Remember).await);
    assert_eq!(late.await, (Posted::Posted, Reversed::Posted));
    assert_eq!(balance(&nodes, "ana").await, 0);
}

async fn a_debit_that_waits_for_the_lock_cannot_spend_what_expires_meanwhile(nodes: Nodes) {
    let wait = Duration::from_secs(1);
    let _ =
        post(&nodes, Entry::new("point", "a").credit("ana", 5).expires_at(SystemTime::now() + wait)).await;
    let mut holder = nodes.dbs[1].session(Purpose::Write).await.unwrap();
    holder.expire_account("ana", "points").await.unwrap();
    let release = async {
        tokio::time::sleep(wait).await;
        holder.commit().await.unwrap();
    };
    assert_eq!(
        tokio::join!(post(&nodes, Entry::new("point", "b").debit("ana", 5)), release).0,
        Posted::Refused
    );
}

async fn a_thousand_crossing_transfers_all_commit(nodes: Nodes) {
    let names = ["ana", "bo", "Cy"];
    for name in names {
        let _ =
            post(&nodes, Entry::new("point", name).credit(name, 1000).expires_at(SystemTime::now() + DAY))
                .await;
    }
    let client = async |client: usize| {
        for n in (client..1000).step_by(16) {
            let gift = Entry::new("gift", n.to_string())
                .transfer(names[n % 3], names[(n + 1 + n / 3 % 2) % 3], 1)
                .checked()
                .unwrap();
            let mut session = nodes.dbs[client % 2].session(Purpose::Write).await.unwrap();
            assert_eq!(session.post(&gift).await.unwrap(), Posted::Posted);
            session.commit().await.unwrap();
        }
    };
    join_all((0..16).map(client)).await;
    let held = join_all(names.map(|name| balance(&nodes, name))).await;
    assert!(held[0] + held[1] + held[2] == 3000 && is_sound(&nodes).await);
}

async fn a_lower_total_takes_from_lots_only_what_is_not_lasting(nodes: Nodes) {
    let _ =
        post(&nodes, Entry::new("point", "a").credit("ana", 10).expires_at(SystemTime::now() + DAY)).await;
    let totals = [(1, 5), (2, 2), (3, -4)].map(|(run, total)| Total::new("ana", "leave", run, total));
    let changes = nodes.write(async |db| db.recompute_all(&Vec::from_iter(&totals)).await).await;
    assert_eq!(changes, [0, 5, 2].map(|before| (Recomputed::Posted, before.into())));
    assert_eq!(nodes.read().await.lots([None, None], None, 0, 10).await.unwrap()[0].remaining, 6);
    assert!(balance(&nodes, "ana").await == 6 && is_sound(&nodes).await);
}

async fn a_unit_has_its_decimal_places_in_every_call(nodes: Nodes) {
    let amount = |text: &str| text.parse::<Amount>().unwrap();
    for _ in 0..2 {
        nodes.write(async |db| db.declare_unit("points", 1).await).await;
    }
    let whole = [Entry::new("point", "a").credit("ana", 15).checked().unwrap()];
    assert_eq!(nodes.write(async |db| db.post_groups(&[&whole]).await).await, [Some(Posted::Posted)]);
    for entry in [
        Entry::new("point", "b").debit("ana", amount("1.5")),
        Entry::new("point", "c").refund("point", "b", amount("0.5")),
        Entry::new("point", "d").transfer("ana", "bo", amount("2.5")),
        Entry::new("point", "e").credit("cy", 1),
        Entry::new("point", "f").credit("cy", 1).unit("days"),
    ] {
        assert_eq!(post(&nodes, entry).await, Posted::Posted);
    }
    nodes.write(async |db| db.recompute_all(&[&Total::new("cy", "leave", 1, amount("0.5"))]).await).await;
    assert_eq!(
        join_all(["ana", "bo", "cy"].map(|name| balance(&nodes, name))).await,
        ["11.5", "2.5", "1.5"].map(amount)
    );

    let session = async || nodes.dbs[0].session(Purpose::Write).await.unwrap();
    let too_fine = Entry::new("point", "g").credit("ana", amount("0.25")).checked().unwrap();
    let error = session().await.post(&too_fine).await.unwrap_err().to_string();
    assert_eq!(error, "the amount is 0.25, but the decimal places of points are 1");
    for unit in ["points", "days"] {
        assert!(session().await.declare_unit(unit, 2).await.unwrap_err().to_string().contains("is in use"));
    }
}

async fn a_change_that_fails_half_way_cannot_commit(nodes: Nodes) {
    let _ = post(&nodes, Entry::new("point", "a").credit("ana", 5)).await;
    let _ = post(&nodes, Entry::new("point", "b").credit("bo", i64::MAX)).await;
    let mut session = nodes.dbs[0].session(Purpose::Write).await.unwrap();
    let overflowing = Entry::new("gift", "c").transfer("ana", "bo", 5).checked().unwrap();
    assert!(session.post(&overflowing).await.unwrap_err().to_string().contains("64 bits"));
    let _ = session.commit().await;
    assert_eq!(post(&nodes, Entry::new("point", "d").debit("ana", 5)).await, Posted::Posted);
}

async fn a_check_notices_a_lot_that_was_changed_by_hand(nodes: Nodes) {
    let _ =
        post(&nodes, Entry::new("point", "a").credit("ana", 10).expires_at(SystemTime::now() + DAY)).await;
    assert!(is_sound(&nodes).await);
    by_hand(&nodes, ["UPDATE onceward.lots SET remaining = 9", "UPDATE onceward_lots SET remaining = 9"])
        .await;
    assert!(!is_sound(&nodes).await);
}
